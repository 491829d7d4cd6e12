"""Reads topics. Everything but the worker's Faust consumer reads Kafka through a `Follower`.

A follower hands over batches. A batch is the records of one fetch. It may span partitions, and the records of each
partition lie together and in order. There are three ways to ask for batches:

- `catch_up` reads from the follower's position to the present end. When it returns, the follower has caught up.
- `read_ranges` reads between given offsets.
- `follow` reads on from the follower's position for ever.

A Kafka client hides two kinds of trouble from a reader that keeps running. It reconnects quietly, so a dead broker
looks like a quiet topic. It also carries its offsets over to a new topic of the same name, and so skips records.
`Follower.watching` opens a follower that notices both. `Follower.open` is cheaper, and is for a read that ends soon
or whose process has a `TopicWatch` already.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, OffsetAndTimestamp, TopicPartition

from statusflow.kafka import connection, topics
from statusflow.kafka.offsets import Offsets, Stalled, retrying
from statusflow.kafka.topic_watch import LOOK_SECONDS, LogStart, TopicWatch
from statusflow.settings import Settings

STALL_SECONDS = 30
BATCH_SIZE = 2000
"""Without a limit, all that was fetched is unpacked at once, which takes tens of megabytes."""
NO_ANSWER = "Kafka does not answer"

Records = list[ConsumerRecord]


def fail_on_silence(is_silent: bool) -> None:
    if is_silent:
        raise Stalled(NO_ANSWER)


def outlast_silence(is_silent: bool) -> None:
    """Lets the follower wait until Kafka answers again."""


@dataclass(frozen=True)
class WatchPolicy:
    """How a follower keeps watch over its topics and brokers."""

    look_seconds: float = LOOK_SECONDS
    """The time between two looks at the topics."""
    silence_seconds: float = 10
    """How long Kafka may take to answer before it counts as silent."""
    on_silence: Callable[[bool], None] = fail_on_silence
    """It is called after each request, with whether Kafka was silent. Unless it raises, the follower asks again."""


_USUAL = WatchPolicy()


class Follower:
    """It belongs to one task at a time. Errors of Kafka leave its `async with` block as `BrokerError`."""

    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        partitions: Collection[TopicPartition],
        watch: TopicWatch | None = None,
        policy: WatchPolicy = _USUAL,
        batch_size: int = BATCH_SIZE,
    ) -> None:
        self.consumer = consumer
        """A member of a group commits through it. Fetching and seeking are left to the follower."""
        self.partitions = sorted(partitions)
        """All partitions of its topics. In a group it reads only those that the group gives it."""
        self._watch, self._policy, self._batch_size = watch, policy, batch_size
        self._look_at = 0.0
        self._fetched: dict[TopicPartition, Records] = {}
        """The records that are held back until the watch has confirmed their partitions."""

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings, *names: str) -> AsyncIterator["Follower"]:
        """Starts at the beginning of these topics, and raises `MissingTopic` unless they exist.

        A follower without topics can still `read_ranges`.
        """
        partitions = _partitions(await topics.partition_counts(settings, *names)) if names else []
        async with connection.consumer(settings, auto_offset_reset="earliest") as consumer:
            if partitions:
                consumer.assign(partitions)
            yield cls(consumer, partitions)

    @classmethod
    @asynccontextmanager
    async def watching(
        cls, settings: Settings, *names: str, policy: WatchPolicy = _USUAL, batch_size: int = BATCH_SIZE, **options: Any
    ) -> AsyncIterator["Follower"]:
        """As `open`, but reading raises `TopicChanged` once a topic is deleted, replaced or given more partitions.

        No record of a replacement is ever handed over: the caller must open a new follower to read those.
        `options` are those of aiokafka's consumer. With a `group_id`, nothing is read before `join_group`.
        """
        counts = await topics.partition_counts(settings, *names)
        options = {"auto_offset_reset": "earliest", **options}
        async with Offsets.connect(settings) as offsets, connection.consumer(settings, **options) as consumer:
            follower = cls(consumer, _partitions(counts), TopicWatch(offsets, counts, read=names), policy, batch_size)
            await follower.confirm(follower.partitions)
            if not options.get("group_id"):
                consumer.assign(follower.partitions)
            yield follower

    def join_group(self, listener: ConsumerRebalanceListener) -> None:
        self.consumer.subscribe(sorted({where.topic for where in self.partitions}), listener=listener)

    def seek(self, where: TopicPartition, offset: int) -> None:
        """A rebalance listener may call this during a read. What was fetched from the old position is dropped."""
        self._fetched.pop(where, None)
        self.consumer.seek(where, offset)

    async def beginnings(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        return dict(await self.consumer.beginning_offsets(list(partitions)))

    async def ends(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        return dict(await self.consumer.end_offsets(list(partitions)))

    async def first_since(
        self, partitions: Collection[TopicPartition], since: float
    ) -> dict[TopicPartition, OffsetAndTimestamp]:
        """Finds each partition's first record from that time on. A partition that has none is left out."""
        found = await self.consumer.offsets_for_times(dict.fromkeys(partitions, int(since * 1000)))
        return {where: first for where, first in found.items() if first}

    async def catch_up(self, partitions: Collection[TopicPartition] | None = None) -> AsyncIterator[Records]:
        """Reads at least all that these partitions, or all of them, hold now. Raises `Stalled` if it gets nowhere."""
        async for batch in self._read_to(await self.ends(self.partitions if partitions is None else partitions)):
            yield batch

    async def read_ranges(self, ranges: Mapping[TopicPartition, tuple[int, int]]) -> AsyncIterator[Records]:
        """Reads from each start up to, but not including, its end. Raises `Stalled` if it gets nowhere.

        The ranges may lie in any topic. Afterwards the follower has no partitions, and can only read more ranges.
        """
        ends = {where: end for where, (start, end) in ranges.items() if start < end}
        if not ends:
            return
        self.consumer.assign(list(ends))
        try:
            for where in ends:
                self.seek(where, ranges[where][0])
            async for batch in self._read_to(ends):
                yield [record for record in batch if record.offset < ends[record.topic, record.partition]]
        finally:
            self.consumer.unsubscribe()  # or it would go on fetching beyond the ends

    async def follow(self) -> AsyncGenerator[Records, None]:
        """Reads for ever. While nothing comes it yields an empty batch each second, so the caller can do other work."""
        while True:
            yield await self._fetch((), wait_seconds=1)

    async def confirm(self, partitions: Collection[TopicPartition]) -> None:
        """Raises `TopicChanged` unless these partitions are still the logs that they were. Each fetch ends with it."""
        if not (watch := self._watch):
            return
        while True:
            if time.monotonic() >= self._look_at:
                # A look needs every partition's leader. If one is away, the records of the others can still go on.
                await self._is_answered(watch.look)
                self._look_at = time.monotonic() + self._policy.look_seconds
            if not partitions or await self._is_answered(partial(watch.check, partitions)):
                return

    def replaced_since(self, earlier: Mapping[TopicPartition, LogStart]) -> set[TopicPartition]:
        """Finds the partitions that a watching follower can tell were replaced before it was opened."""
        return self._watch.replaced_since(earlier) if self._watch else set()

    async def _read_to(self, ends: Mapping[TopicPartition, int]) -> AsyncIterator[Records]:
        while True:
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    batch: Records = []
                    while not batch:
                        # Compaction may have removed the last offset. The position passes it, but no record has it.
                        ends = {where: end for where, end in ends.items() if await self.consumer.position(where) < end}
                        if not ends:
                            return
                        batch = await self._fetch(ends, wait_seconds=0.2)
            except TimeoutError:
                raise Stalled(f"Kafka sent nothing of {min(ends).topic} for {STALL_SECONDS} s") from None
            yield batch

    async def _fetch(self, partitions: Collection[TopicPartition], wait_seconds: float) -> Records:
        self._fetched = await self.consumer.getmany(
            *partitions, timeout_ms=wait_seconds * 1000, max_records=self._batch_size
        )
        await self.confirm(list(self._fetched))
        fetched, self._fetched = self._fetched, {}
        return [record for records in fetched.values() for record in records]

    async def _is_answered(self, question: Callable[[], Awaitable[None]]) -> bool:
        is_silent = False
        try:
            async with asyncio.timeout(self._policy.silence_seconds):
                await retrying(question)
        except TimeoutError:
            is_silent = True
        self._policy.on_silence(is_silent)
        return not is_silent


def _partitions(counts: Mapping[str, int]) -> list[TopicPartition]:
    return [TopicPartition(name, number) for name, count in counts.items() for number in range(count)]


async def latest_values(settings: Settings, topic: str) -> dict[bytes, bytes]:
    """Reads what a compacted topic holds now, by key."""
    latest = {}
    async with Follower.open(settings, topic) as follower:
        async for batch in follower.catch_up():
            for record in batch:
                if record.key and record.value:
                    latest[record.key] = record.value
                else:
                    latest.pop(record.key, None)
    return latest
