"""The route agent's work: decode, route, commit. After a crash it repeats itself, and the table drops the repeats."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from statusflow.engine.intake import INTERNAL_ERROR, Intake, Rules
from statusflow.engine.routing import Receipt, Routed, origin_of
from statusflow.envelopes.decode import MAX_CLUSTER_LENGTH, abridged, decode
from statusflow.envelopes.events import Decoded, Heartbeat, Rejected, Skipped, WatchEvent
from statusflow.kafka.reading import Batch
from statusflow.model import wire
from statusflow.model.times import format_time
from statusflow.monitoring.worker import WorkerMetrics
from statusflow.settings import Settings
from statusflow.table.commit import Committer
from statusflow.table.turn import Turn
from statusflow.worker.fetching import MAX_BATCH_BYTES, UNREADABLE
from statusflow.worker.mistakes import Mistakes

_LOG_APPEND_TIME = 1
_RECORDS_AT_ONCE = 500
_FROM_A_CLUSTER = (WatchEvent, Heartbeat)

log = logging.getLogger(__name__)


@dataclass
class _Progress:
    turn: Turn
    outcomes: Counter[str] = field(default_factory=Counter)
    rejections: Counter[str] = field(default_factory=Counter)
    heard: dict[str, float] = field(default_factory=dict)
    """By cluster, when its latest event was received."""
    happened: dict[str, float] = field(default_factory=dict)
    """The same by the events' own times."""
    beats: list[Heartbeat] = field(default_factory=list)

    def note(self, item: Decoded, taken: list[Routed] | Skipped | Rejected, receipt: Receipt) -> None:
        if isinstance(taken, list):
            self.outcomes["routed"] += 1
            self.turn.facts += taken
        elif isinstance(taken, Rejected):
            self.outcomes["rejected"] += 1
            self.rejections[taken.reason] += 1
        else:
            self.outcomes["skipped"] += 1
        if not isinstance(item, _FROM_A_CLUSTER):
            return
        cluster, received = item.cluster or receipt.cluster, receipt.received
        happened = item.time if item.time and item.time < received else received
        if isinstance(item, Heartbeat):
            self.beats.append(replace(item, cluster=cluster, time=happened))
            return
        if received > self.heard.get(cluster, 0):
            self.heard[cluster] = received
        if happened > self.happened.get(cluster, 0):
            self.happened[cluster] = happened


class Routing:
    def __init__(
        self,
        settings: Settings,
        rules: Rules,
        committer: Committer,
        metrics: WorkerMetrics,
        on_heard: Callable[[Iterable[Heartbeat]], None],
    ) -> None:
        self._on_heard = on_heard
        self._intake = Intake(settings.policy(), rules)
        self._registry, self._blocks = rules.registry, rules.blocks
        self._settings = settings
        self._mistakes = Mistakes(settings.max_internal_errors)
        self._committer = committer
        self._metrics = metrics

    async def handle(self, batches: list[Batch]) -> None:
        progress = _Progress(Turn(positions={batch.where: batch.end for batch in batches}))
        for batch in batches:
            for start in range(0, len(batch.records), _RECORDS_AT_ONCE):
                records = batch.records[start : start + _RECORDS_AT_ONCE]
                if self._blocks:
                    await asyncio.to_thread(self._route, records, progress)
                else:
                    self._route(records, progress)
                    if len(records) > 100:
                        await asyncio.sleep(0)  # a backlog must not keep scrapes and probes waiting
        await self._committer.commit(progress.turn)
        self._metrics.routed(progress.outcomes, progress.rejections, progress.heard)
        self._on_heard([*(Heartbeat(cluster=name, time=at) for name, at in progress.happened.items()), *progress.beats])
        if progress.rejections:
            topic = self._committer.layout.topics.dead_letters
            log.warning("Rejected input, see %s: %s", topic, dict(progress.rejections))

    def _route(self, records: list[ConsumerRecord], progress: _Progress) -> None:
        """`records` are of one partition."""
        topic, partition, now = records[0].topic, records[0].partition, time.time()
        origin = origin_of(topic, partition)
        default_cluster = self._settings.inputs.get(topic) or self._settings.cluster

        for record in records:
            received = record.timestamp / 1000
            if record.timestamp_type != _LOG_APPEND_TIME and not 0 < received <= now:
                received = now  # the producer's clock, which may be anything
            cluster, items = _decoded(record)
            receipt = Receipt(cluster or default_cluster, received, origin, record.offset)
            rejections: list[Rejected] = []
            for item in self._registry.children_first(items):
                taken = self._intake.take(item, receipt)
                progress.note(item, taken, receipt)
                if isinstance(taken, Rejected):
                    rejections.append(taken)
                    if taken.reason == INTERNAL_ERROR and isinstance(item, WatchEvent):
                        self._mistakes.note(item, taken, now)
            if rejections:
                progress.turn.dead_letters += (_dead_letter(record, received, one) for one in abridged(rejections))


def _decoded(record: ConsumerRecord) -> tuple[str | None, list[Decoded]]:
    """The cluster that a header names, and what the record holds."""
    if record.value is None:
        return None, [Skipped("tombstone")]
    if not record.headers:
        return None, decode(record.value)
    headers = {name.lower(): (value or b"").decode(errors="replace") for name, value in record.headers}
    if UNREADABLE in headers:
        size = f"{MAX_BATCH_BYTES >> 20} MiB"
        return None, [Rejected("TooLarge", f"the batch that ends here is damaged, or unpacks to more than {size}")]
    if len(headers.get("cluster", "")) > MAX_CLUSTER_LENGTH:
        return None, [Rejected("InvalidField", f"the header `cluster` is longer than {MAX_CLUSTER_LENGTH} characters")]
    return headers.get("cluster"), decode(record.value, headers)


def _dead_letter(record: ConsumerRecord, received: float, rejected: Rejected) -> wire.DeadLetter:
    return wire.DeadLetter(
        topic=record.topic,
        partition=record.partition,
        offset=record.offset,
        time=format_time(received),
        reason=rejected.reason,
        message=rejected.message,
    )
