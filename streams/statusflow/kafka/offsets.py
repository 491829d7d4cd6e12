"""Asks Kafka about offsets and the workers' group, on connections of its own so that no consumer is held up."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from typing import TypeVar

from aiokafka import AIOKafkaConsumer, OffsetAndMetadata, OffsetAndTimestamp, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient

from statusflow._util import retries
from statusflow.errors import BrokerError
from statusflow.kafka import connection, topics
from statusflow.settings import Settings

_ANSWER_SECONDS = 10

T = TypeVar("T")

log = logging.getLogger(__name__)


class Stalled(BrokerError):
    """Kafka has not answered, or a read has got nowhere, for too long. A later try may succeed."""


class Offsets:
    def __init__(self, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer, group: str) -> None:
        self._admin, self._consumer, self._group = admin, consumer, group

    @classmethod
    @asynccontextmanager
    async def connect(cls, settings: Settings) -> AsyncIterator["Offsets"]:
        async with connection.admin(settings) as admin, connection.consumer(settings) as consumer:
            yield cls(admin, consumer, settings.prefix)

    async def ends(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        """The ends include the records of open transactions."""
        return await _answer(self._consumer.end_offsets(list(partitions))) if partitions else {}

    async def beginnings(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        if not partitions:
            return {}
        return dict(await _answer(self._consumer.beginning_offsets(list(partitions))))

    async def first_records(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, OffsetAndTimestamp]:
        """An empty partition is left out."""
        if not partitions:
            return {}
        found = await _answer(self._consumer.offsets_for_times(dict.fromkeys(partitions, 0)))
        return {where: first for where, first in found.items() if first}

    async def count_since(self, where: TopicPartition, since: float) -> int:
        found = await _answer(self._consumer.offsets_for_times({where: int(since * 1000)}))
        return (await self.ends([where]))[where] - int(found[where].offset) if found[where] else 0

    async def committed(self) -> dict[TopicPartition, int]:
        return {where: commit.offset for where, commit in (await self.commits()).items()}

    async def commits(self) -> dict[TopicPartition, OffsetAndMetadata]:
        found = await _answer(self._admin.list_consumer_group_offsets(self._group))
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
        (answer,) = await _answer(self._admin.describe_consumer_groups([self._group]))
        ((code, _, _, _, _, members, *_),) = answer.groups
        if code:
            raise errors.for_code(code)(self._group)
        return len(members)

    async def partition_counts(self, *names: str) -> dict[str, int]:
        found = await _answer(topics.partitions_of(self._admin, names))
        return {name: len(partitions) for name, partitions in found.items()}


async def _answer(question: Awaitable[T]) -> T:
    # In Python 3.11 `asyncio.wait_for` swallows a cancellation that comes together with the answer.
    async with asyncio.timeout(_ANSWER_SECONDS):
        return await question


async def attempt(job: Callable[[], Awaitable[object]]) -> bool:
    """Runs the job once. Gives False if it failed for a reason that may pass, and raises any other error."""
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
    """Runs the job again for as long as it fails for a reason that may pass."""

    async def run() -> T:
        with connection.noticing_breaks():
            return await job()

    return await retries.until_done(run, outlast=_is_passing, pause=0.5)


def _is_passing(error: BaseException) -> bool:
    """A broker is away, or a leader is moving."""
    return isinstance(error, errors.KafkaError | OSError | Stalled) and not connection.is_refusal(error)
