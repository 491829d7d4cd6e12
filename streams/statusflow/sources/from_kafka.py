"""Kafka as a source: the records, changes and freshness that the workers have published."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Never

from statusflow._util import retries
from statusflow._util.tasks import together
from statusflow.errors import may_pass
from statusflow.kafka import connection
from statusflow.kafka.topics import MissingTopic
from statusflow.records.filters import Filter
from statusflow.records.patterns import Values
from statusflow.records.read_model import ReadModel
from statusflow.settings import Settings
from statusflow.sources import kafka_topics
from statusflow.sources.interface import AwaitedRoots, ChangeListener, DataAge, Query, Reading
from statusflow.sources.kafka_topics import Timing
from statusflow.sources.passed_over import PassedOver

if TYPE_CHECKING:
    from statusflow.history.ingest.recorder import Recorder

log = logging.getLogger(__name__)


class KafkaSource:
    """A `LiveSource`."""

    lists_cluster = False

    def __init__(self, settings: Settings, timing: Timing | None = None) -> None:
        self._settings, self._timing = settings, timing or Timing()

    @property
    def now(self) -> float:
        return time.time()

    def read(self, query: Query) -> Reading:
        passed_over = PassedOver(query.next_name) if query.next_name else None
        keep = passed_over.keep if passed_over else None
        return Reading(
            asyncio.run(kafka_topics.read(self._settings, query.wanted, query.on_progress, keep)), passed_over
        )

    def age_of(self, reading: Reading, clusters: Sequence[str]) -> DataAge:
        ages = reading.model.freshness.ages(reading.model.roots(), self.now, self._settings.stale_after)
        return DataAge([age for age in ages if Values.of(clusters).allow(age.cluster)])

    async def check_reachable(self) -> None:
        await connection.check_reachable(self._settings)

    async def follow(self, model: ReadModel) -> None:
        # Freshness is read first, because otherwise old records could look fresh for a moment.
        await self._keep_trying(model, lambda: kafka_topics.read_freshness(self._settings, model))
        if model.freshness.unknown:
            log.warning("%s. Nobody will be told if a cluster or the workers fall silent", model.freshness.unknown)
        await together(
            self._keep_trying(model, lambda: kafka_topics.follow(self._settings, model, Filter(), self._timing)),
            kafka_topics.follow_freshness(self._settings, model, self._timing),
        )

    async def follow_everything(self, model: ReadModel, changes: ChangeListener, recorder: "Recorder") -> None:
        from statusflow.history.ingest import from_kafka as history  # slow to import, and only `serve` needs it

        await together(
            self._keep_trying(model, lambda: self._follow_with_changes(model, changes)),
            kafka_topics.follow_freshness(self._settings, model, self._timing),
            history.follow(self._settings, recorder),
            recorder.keep_expiring(),
        )

    def metrics(self) -> Sequence[Never]:
        return ()

    async def follow_roots(self, model: ReadModel, roots: AwaitedRoots) -> None:
        await kafka_topics.follow(self._settings, model, roots.wanted, self._timing, with_freshness=True)

    async def take_in_evidence(self) -> None:
        """There is nothing to wait for, because only the collector knows what it is looking up."""

    def outage(self, model: ReadModel) -> str | None:
        return model.stale

    async def kept_records(self, wanted: Filter) -> ReadModel:
        return await kafka_topics.read(self._settings, wanted)

    async def _keep_trying(self, model: ReadModel, follow: Callable[[], Awaitable[None]]) -> None:
        """While Kafka is away, the model keeps what it has and says why nothing is new."""

        def tell(error: object) -> None:
            kafka_topics.report(model, str(error))

        await retries.until_done(follow, outlast=may_pass, tell=tell, pause=self._timing.retry)

    async def _follow_with_changes(self, model: ReadModel, listener: ChangeListener) -> None:
        from statusflow.kafka import changes

        held: deque[bytes] = deque()
        try:
            # The changes are read first, so that none is missed while `current` is being read.
            starts = await changes.earlier(self._settings, held.append, last=listener.earlier)
        except MissingTopic:
            model.drop_roots()
            raise
        if model.caught_up:
            listener.on_gap()
        while held:
            listener.on_change(held.popleft())

        async def follow_changes() -> None:
            async with aclosing(changes.follow(self._settings, starts=starts)) as events:
                async for event in events:
                    listener.on_change(event)

        await together(follow_changes(), kafka_topics.follow(self._settings, model, Filter(), self._timing))
