"""Questions to the brokers about offsets, asked beside the group's consumer so that they never hold it up."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient

from statusflow.kafka.reading import Stalled

_ANSWER_SECONDS = 10

log = logging.getLogger(__name__)


class Offsets:
    def __init__(self, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer, group: str) -> None:
        self._admin, self._consumer, self._group = admin, consumer, group

    async def ends(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        """Open transactions included."""
        return (
            await asyncio.wait_for(self._consumer.end_offsets(list(partitions)), _ANSWER_SECONDS) if partitions else {}
        )

    async def beginnings(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        if not partitions:
            return {}
        return dict(await asyncio.wait_for(self._consumer.beginning_offsets(list(partitions)), _ANSWER_SECONDS))

    async def committed(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        """The group's commits, for those of `partitions` that have one."""
        found = await asyncio.wait_for(self._admin.list_consumer_group_offsets(self._group), _ANSWER_SECONDS)
        return {where: found[where].offset for where in partitions if where in found and found[where].offset >= 0}


async def attempt(job: Callable[[], Awaitable[None]]) -> bool:
    """False if a broker is away or a leader is moving, which a later try may outlast. A refusal is raised."""
    try:
        await job()
    except (errors.KafkaError, TimeoutError, OSError, Stalled) as error:
        if "Authorization" in type(error).__name__:
            raise
        log.debug("Kafka did not answer: %r", error)
        return False
    return True


async def retrying(job: Callable[[], Awaitable[None]]) -> None:
    while not await attempt(job):
        await asyncio.sleep(0.5)
