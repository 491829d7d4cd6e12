"""Counts the records that Kafka removed before they were read. A consumer skips them without any error."""

import logging
from collections.abc import Callable, Iterable, Mapping

from aiokafka import TopicPartition

from statusflow.kafka.batches import PartitionBatch
from statusflow.kafka.offsets import Offsets

log = logging.getLogger(__name__)


class ExpiredRecords:
    def __init__(self, offsets: Offsets, count: Callable[[str, int], None]) -> None:
        self._offsets, self._count = offsets, count
        self._next: dict[TopicPartition, int] = {}
        self._jumps: list[tuple[TopicPartition, range]] = []

    def resume(self, positions: Mapping[TopicPartition, int]) -> None:
        """Sets the offsets from which reading resumes. In a partition without one, removed records are not a loss."""
        self._next = dict(positions)

    def note(self, batches: Iterable[PartitionBatch]) -> None:
        for batch in batches:
            first = batch.records[0].offset if batch.records else batch.end
            if (expected := self._next.get(batch.where, first)) < first:
                self._jumps.append((batch.where, range(expected, first)))
            self._next[batch.where] = batch.end

    async def report(self) -> None:
        """Reports the gaps below a log's beginning. Gaps above it come from transactions and compaction."""
        jumps = list(self._jumps)
        beginnings = await self._offsets.beginnings({where for where, _ in jumps})
        del self._jumps[: len(jumps)]
        for where, jump in jumps:
            if (gone := min(beginnings[where], jump.stop) - jump.start) > 0:
                log.error("%s[%d]: up to %d records expired unread. Feed or list everything again", *where, gone)
                self._count(where.topic, gone)
