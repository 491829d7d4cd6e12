"""Notices that a topic was deleted, made again or given more partitions, which clients pass over in silence."""

import asyncio
import time
from collections.abc import Collection, Mapping

from aiokafka import TopicPartition

from statusflow.errors import BrokerError
from statusflow.kafka.offsets import LogStart, Offsets, attempt

LOOK_SECONDS = 3
MISSING_SECONDS = 10
"""How long a topic may be missing: whoever deleted it may be about to make it again, with settings of their own."""


class TopicChanged(BrokerError):
    """All that a process knows of the topic is outdated. It must start again."""

    def __init__(self, topic: str, what: str, *, is_new: bool = True) -> None:
        super().__init__(f"{topic} {what}")
        self.topic, self.is_new = topic, is_new


class TopicWatch:
    def __init__(self, offsets: Offsets, counts: Mapping[str, int], read: Collection[str]) -> None:
        """`counts` are the partitions that the topics had. Those that are only written may grow, or start anew."""
        self.missing: str | None = None
        self._offsets, self._counts, self._read = offsets, counts, read
        self._starts: dict[TopicPartition, LogStart] = {}
        self._whole_at = time.monotonic()

    async def keep_looking(self) -> None:
        """Until it raises `TopicChanged`."""
        while True:
            await attempt(self.look)
            await asyncio.sleep(LOOK_SECONDS)

    async def look(self) -> None:
        """Raises `TopicChanged`."""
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
            if counts[name] > count and name in self._read:
                raise TopicChanged(name, f"has {counts[name]} partitions now", is_new=False)
        await self.check([TopicPartition(name, n) for name in self._read for n in range(counts[name])])

    async def check(self, partitions: Collection[TopicPartition]) -> None:
        """Raises `TopicChanged` unless these are the logs that they were."""
        known = dict(self._starts)  # a check that overtakes this one must not make its answer look like a step back
        starts = await self._offsets.log_starts(partitions)
        for where, start in starts.items():
            if where in known and not start.can_follow(known[where]):
                raise TopicChanged(where.topic, "was deleted and made again")
        self._starts.update(starts)
