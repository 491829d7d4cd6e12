"""Questions about offsets and the workers' group, asked beside its consumer so that they never hold it up."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar

from aiokafka import AIOKafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient

from statusflow._util import retries
from statusflow.kafka import connection, topics
from statusflow.kafka.reading import Stalled
from statusflow.settings import Settings

_ANSWER_SECONDS = 10

T = TypeVar("T")

log = logging.getLogger(__name__)


class LogStart(NamedTuple):
    """A partition's first record. aiokafka knows no topic ids, so this stands in."""

    offset: int
    timestamp: int
    """In an empty partition, the time of asking."""
    end: int

    def can_follow(self, earlier: "LogStart") -> bool:
        """Retention and compaction move it on. A new leader may have removed less, but then shows an older record."""
        if self.offset == earlier.offset:
            return earlier.offset == earlier.end or (self.offset < self.end and self.timestamp == earlier.timestamp)
        return self.offset > earlier.offset or (self.end >= earlier.offset and self.timestamp <= earlier.timestamp)


class Offsets:
    def __init__(self, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer, group: str) -> None:
        self._admin, self._consumer, self._group = admin, consumer, group

    @classmethod
    @asynccontextmanager
    async def connect(cls, settings: Settings) -> AsyncIterator["Offsets"]:
        async with connection.admin(settings) as admin, connection.consumer(settings) as consumer:
            yield cls(admin, consumer, settings.prefix)

    async def ends(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        """Open transactions included."""
        return (
            await asyncio.wait_for(self._consumer.end_offsets(list(partitions)), _ANSWER_SECONDS) if partitions else {}
        )

    async def beginnings(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        if not partitions:
            return {}
        return dict(await asyncio.wait_for(self._consumer.beginning_offsets(list(partitions)), _ANSWER_SECONDS))

    async def log_starts(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, LogStart]:
        # The ends first: a record may come in between.
        if not (ends := await self.ends(partitions)):
            return {}
        firsts = await asyncio.wait_for(self._consumer.offsets_for_times(dict.fromkeys(ends, 0)), _ANSWER_SECONDS)
        now = int(time.time() * 1000)
        starts = ((where, *(firsts[where] or (end, now)), end) for where, end in ends.items())
        return {
            where: LogStart(offset, timestamp, max(end, offset + 1) if firsts[where] else end)
            for where, offset, timestamp, end in starts
        }

    async def count_since(self, where: TopicPartition, since: float) -> int:
        found = await asyncio.wait_for(self._consumer.offsets_for_times({where: int(since * 1000)}), _ANSWER_SECONDS)
        return (await self.ends([where]))[where] - int(found[where].offset) if found[where] else 0

    async def committed(self) -> dict[TopicPartition, int]:
        return {where: commit.offset for where, commit in (await self.commits()).items()}

    async def commits(self) -> dict[TopicPartition, OffsetAndMetadata]:
        found = await asyncio.wait_for(self._admin.list_consumer_group_offsets(self._group), _ANSWER_SECONDS)
        return {where: commit for where, commit in found.items() if commit.offset >= 0}

    async def passed(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        """Waits until the group has committed all that these hold now, and gives their ends."""
        ends = await self.ends(partitions)
        while True:
            committed = await self.committed()
            if all(committed.get(where, 0) >= end for where, end in ends.items()):
                return ends
            await asyncio.sleep(0.25)

    async def members(self) -> int:
        (answer,) = await asyncio.wait_for(self._admin.describe_consumer_groups([self._group]), _ANSWER_SECONDS)
        ((code, _, _, _, _, members, *_),) = answer.groups
        if code:
            raise errors.for_code(code)(self._group)
        return len(members)

    async def partition_counts(self, *names: str) -> dict[str, int]:
        found = await asyncio.wait_for(topics.partitions_of(self._admin, names), _ANSWER_SECONDS)
        return {name: len(partitions) for name, partitions in found.items()}


async def attempt(job: Callable[[], Awaitable[object]]) -> bool:
    """False if it met trouble that a later try may outlast."""
    try:
        with connection.noticing_breaks():
            await job()
    except Exception as error:
        if not _is_passing(error):
            raise
        log.debug("Kafka did not answer: %r", error)
        return False
    return True


async def retrying(job: Callable[[], Awaitable[T]]) -> T:
    async def run() -> T:
        with connection.noticing_breaks():
            return await job()

    return await retries.until_done(run, outlast=_is_passing, pause=0.5)


def _is_passing(error: BaseException) -> bool:
    """A broker is away, or a leader is moving."""
    return isinstance(error, errors.KafkaError | OSError | Stalled) and not connection.is_refusal(error)
