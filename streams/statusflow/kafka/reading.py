"""Reads topics without a consumer group."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from statusflow.errors import BrokerError
from statusflow.kafka import connection, topics
from statusflow.settings import Settings

STALL_SECONDS = 30
SILENCE_SECONDS = 10
_RECORDS_AT_ONCE = 2000
"""Else all that was fetched is unpacked at once, which takes tens of megabytes."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive records of one partition. There may be none: transaction markers also move the position."""

    where: TopicPartition
    records: list[ConsumerRecord]
    end: int
    """The offset to go on from."""
    drained_at: float = 0
    """When the broker last said that it had nothing beyond `end`. 0 if it has more, or has not said."""


def place_of(record: ConsumerRecord) -> str:
    return f"{record.topic}[{record.partition}] at offset {record.offset}"


class Stalled(BrokerError):
    """A read got nowhere for too long."""


@asynccontextmanager
async def reader(settings: Settings, *names: str, from_start: bool = True) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer of every partition of these topics, which must exist."""
    counts = await topics.partition_counts(settings, *names)
    partitions = [TopicPartition(name, number) for name, count in counts.items() for number in range(count)]
    async with connection.consumer(settings, auto_offset_reset="earliest") as consumer:
        consumer.assign(partitions)
        if not from_start:
            await consumer.seek_to_end()
        yield consumer


async def read_until(
    consumer: AIOKafkaConsumer, ends: Mapping[TopicPartition, int] | None = None
) -> AsyncIterator[list[ConsumerRecord]]:
    """Batches, each of one partition, from the consumer's position to at least `ends` (by default, the end now)."""
    loop = asyncio.get_running_loop()
    left = dict(ends if ends is not None else await consumer.end_offsets(list(consumer.assignment())))
    deadline = loop.time() + STALL_SECONDS
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                # The position passes what compaction removed, where waiting for the last offset would never end.
                left = {where: end for where, end in left.items() if await consumer.position(where) < end}
                if not left:
                    return
                batches = await consumer.getmany(*left, timeout_ms=200, max_records=_RECORDS_AT_ONCE)
        except TimeoutError:
            raise Stalled(f"Kafka sent nothing of {min(left).topic} for {STALL_SECONDS} s") from None
        for batch in batches.values():
            yield batch
            deadline = loop.time() + STALL_SECONDS


async def latest_values(settings: Settings, topic: str) -> dict[bytes, bytes]:
    """What a compacted topic holds now, by key."""
    latest = {}
    async with reader(settings, topic) as consumer:
        async for batch in read_until(consumer):
            for record in batch:
                if record.key and record.value:
                    latest[record.key] = record.value
                else:
                    latest.pop(record.key, None)
    return latest


async def read_ranges(
    consumer: AIOKafkaConsumer, ranges: Mapping[TopicPartition, tuple[int, int]]
) -> AsyncIterator[list[ConsumerRecord]]:
    """Batches from each start up to exactly its end. The consumer must be free, and is so again afterwards."""
    ends = {where: end for where, (start, end) in ranges.items() if start < end}
    if not ends:
        return
    consumer.assign(list(ends))
    try:
        for where in ends:
            consumer.seek(where, ranges[where][0])
        async for batch in read_until(consumer, ends):
            end = ends[TopicPartition(batch[0].topic, batch[0].partition)]
            yield [record for record in batch if record.offset < end]
    finally:
        consumer.unsubscribe()


async def silence(consumer: AIOKafkaConsumer, seconds: float = SILENCE_SECONDS) -> str | None:
    """Why Kafka is silent, if it is. A consumer reconnects quietly, so a dead broker looks like a quiet fleet."""
    try:
        async with asyncio.timeout(seconds):
            await consumer.end_offsets(list(consumer.assignment()))
    except TimeoutError:
        return "Kafka does not answer"
    except errors.KafkaError as error:
        return f"Kafka: {connection.describe(error)}"
    return None
