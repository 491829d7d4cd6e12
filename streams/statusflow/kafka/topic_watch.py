"""Notices that a topic was deleted, replaced or given more partitions. A Kafka client reports none of these.

Deletion and growth show in the topic's metadata. A replacement has the same name and may have as many partitions, and
aiokafka does not know topic ids. So statusflow remembers how each partition's log began, and `LogStart.can_follow`
decides whether a later beginning can belong to the same log.
"""

import asyncio
import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

from aiokafka import TopicPartition

from statusflow.errors import BrokerError
from statusflow.kafka.offsets import Offsets, attempt

LOOK_SECONDS = 3
MISSING_SECONDS = 10
"""How long a topic may be missing: whoever deleted it may be about to make it again, with settings of their own."""


class TopicChanged(BrokerError):
    """What the reader knows of the topic is outdated, so it must start again."""

    def __init__(self, topic: str, what: str, *, is_new: bool = True) -> None:
        super().__init__(f"{topic} {what}")
        self.topic = topic
        self.is_new = is_new
        """The old records and offsets are gone. It is false if the topic has only been given more partitions."""


class LogStart(NamedTuple):
    """How a partition's log began when somebody looked at it."""

    offset: int
    """The offset of its first record, or its end if it is empty."""
    timestamp: int
    """The time of its first record in milliseconds, or the time of looking if it is empty."""
    end: int

    @classmethod
    def after_reading(cls, next_offset: int, newest_timestamp: int) -> "LogStart":
        """Stands for a log of which only a reader's position was kept: it is that log without the records read."""
        return cls(next_offset, newest_timestamp, next_offset)

    def can_follow(self, earlier: "LogStart") -> bool:
        """Tells whether this can be a later state of the same log.

        Retention and compaction move the start forward. It moves back only under a new leader that has removed less,
        and the first record is then an older one. A replacement starts again at offset 0, with a newer record.
        """
        if self.offset == earlier.offset:
            return earlier.offset == earlier.end or (self.offset < self.end and self.timestamp == earlier.timestamp)
        return self.offset > earlier.offset or (self.end >= earlier.offset and self.timestamp <= earlier.timestamp)


async def log_starts(offsets: Offsets, partitions: Collection[TopicPartition]) -> dict[TopicPartition, LogStart]:
    # The ends are asked for first, because a record may arrive between the two questions.
    ends, firsts = await offsets.ends(partitions), await offsets.first_records(partitions)
    now = int(time.time() * 1000)
    return {
        where: LogStart(first.offset, first.timestamp, max(end, first.offset + 1))
        if (first := firsts.get(where))
        else LogStart(end, now, end)
        for where, end in ends.items()
    }


class TopicWatch:
    def __init__(self, offsets: Offsets, counts: Mapping[str, int], read: Collection[str]) -> None:
        """Watches the topics in `counts`, which gives their numbers of partitions.

        `read` names those that the process reads. The others are only written, so they may grow or be replaced.
        """
        self.missing: str | None = None
        """A topic that the last look did not find."""
        self._offsets, self._counts, self._read = offsets, counts, read
        self._starts: dict[TopicPartition, LogStart] = {}
        self._whole_at = time.monotonic()

    async def keep_looking(self) -> None:
        """Runs until it raises `TopicChanged`, and waits out brokers that are away."""
        while True:
            await attempt(self.look)
            await asyncio.sleep(LOOK_SECONDS)

    async def look(self) -> None:
        """Looks at all the topics once, and raises `TopicChanged` if one has changed."""
        counts = await self._offsets.partition_counts(*self._counts)
        if not self.missing:
            self._whole_at = time.monotonic()
        self.missing = next((name for name in self._counts if name not in counts), None)
        if self.missing:
            if time.monotonic() - self._whole_at > MISSING_SECONDS:
                raise TopicChanged(self.missing, "was deleted")
            return
        for name, count in self._counts.items():
            if counts[name] < count:
                raise TopicChanged(name, f"was made again, with {counts[name]} partitions")
        # Before growth is reported: a replacement may have more partitions too, and its offsets are of no use.
        await self.check([TopicPartition(name, n) for name in self._read for n in range(self._counts[name])])
        for name in self._read:
            if counts[name] > self._counts[name]:
                raise TopicChanged(name, f"has {counts[name]} partitions now", is_new=False)

    async def check(self, partitions: Collection[TopicPartition]) -> None:
        """Raises `TopicChanged` unless these partitions are still the logs that they were."""
        known = dict(self._starts)  # a check that overtakes this one must not make its answer look like a step back
        starts = await log_starts(self._offsets, partitions)
        if replaced := _replaced(known, starts):
            raise TopicChanged(min(replaced).topic, "was deleted and made again")
        self._starts.update(starts)

    def replaced_since(self, earlier: Mapping[TopicPartition, LogStart]) -> set[TopicPartition]:
        """Finds the partitions that were replaced between an earlier run and the last look."""
        return _replaced(earlier, self._starts)


def _replaced(
    earlier: Mapping[TopicPartition, LogStart], later: Mapping[TopicPartition, LogStart]
) -> set[TopicPartition]:
    return {where for where, start in later.items() if where in earlier and not start.can_follow(earlier[where])}
