"""Tells readers how old their data is.

The time at which this worker last heard a cluster is published only once the whole group has routed and resolved all
input from before that time. So a worker that is stopped or behind holds back the freshness of every cluster, whichever
partitions it owns.
"""

from collections.abc import Iterable, Sequence

from aiokafka import TopicPartition

from statusflow._util import wall_clock
from statusflow.ingest.events import Heartbeat
from statusflow.kafka.offsets import Offsets
from statusflow.model import wire
from statusflow.model.times import format_time
from statusflow.records.freshness import freshness_of
from statusflow.worker.changelog.commit import Committer
from statusflow.worker.changelog.turn import Turn
from statusflow.worker.flow import FlowControl


class FreshnessReporter:
    def __init__(
        self, inputs: Sequence[TopicPartition], flow: FlowControl, offsets: Offsets, committer: Committer
    ) -> None:
        self._inputs, self._flow, self._offsets, self._committer = inputs, flow, offsets, committer
        self._facts = [TopicPartition(committer.layout.topics.facts, n) for n in range(committer.layout.partitions)]
        self._unreported: dict[tuple[str | None, float | None], Heartbeat] = {}

    def note(self, beats: Iterable[Heartbeat]) -> None:
        for beat in beats:
            held = self._unreported.get(key := (beat.cluster, beat.watching_since))
            if not held or (beat.time or 0) >= (held.time or 0):
                self._unreported[key] = beat

    async def report(self) -> None:
        if not self._flow.is_open:
            return
        now, beats = wall_clock.now(), dict(self._unreported)
        await self._offsets.passed(self._inputs)
        await self._offsets.passed(self._facts)
        own = wire.Freshness(cluster=None, heard=format_time(now))
        await self._committer.commit(Turn(freshness=[*map(freshness_of, beats.values()), own]))
        self._unreported = {key: beat for key, beat in self._unreported.items() if beats.get(key) is not beat}
