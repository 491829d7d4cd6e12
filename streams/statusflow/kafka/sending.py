"""Sends records in batches, and waits until Kafka has acknowledged them.

aiokafka's `send` costs a future, a partitioner call and several awaits for each record. Its batch interface has that
cost only once for each partition.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.partitioner import murmur2
from aiokafka.producer.message_accumulator import BatchBuilder

from statusflow._util import wall_clock
from statusflow.errors import BrokerError
from statusflow.kafka import connection
from statusflow.settings import Settings

DELIVERY_SECONDS = 120
RECORDS_PER_PRODUCER = 2**30
"""After 2^31 records in one partition, aiokafka's sequence number turns negative, which a broker refuses."""
_FORGOTTEN = (errors.UnknownProducerId, errors.OutOfOrderSequenceNumber, errors.ProducerFenced)
"""The errors of a broker that has forgotten the producer, for example after expiry. The batch was not written."""
_PRODUCERS_TRIED = 3

Headers = Sequence[tuple[str, bytes]]
_Unsent = tuple[bytes | None, bytes | None, Headers]
_ByPartition = dict[tuple[str, int], list[_Unsent]]
OnDelivery = Callable[[TopicPartition, int, int], None]
"""It is called for each delivered batch, with its partition, its first offset and its number of records."""


@lru_cache(maxsize=2**14)
def _hash(key: bytes) -> int:
    return int(murmur2(key)) & 0x7FFFFFFF


def partition_for(key: bytes, partitions: int) -> int:
    """Returns the partition that Kafka's Java client would choose. The hash is cached, because it is pure Python."""
    return _hash(key) % partitions


class Outgoing:
    """Records to be delivered together. Those of one partition keep their order."""

    def __init__(self) -> None:
        self.records: _ByPartition = {}

    def add(self, topic: str, partition: int, key: bytes | None, value: bytes | None, headers: Headers = ()) -> None:
        try:
            self.records[topic, partition].append((key, value, headers))
        except KeyError:
            self.records[topic, partition] = [(key, value, headers)]


@dataclass(eq=False)
class _Producer:
    """One producer id. It is closed once it has been replaced and its last delivery has ended."""

    client: AIOKafkaProducer
    close: Callable[[], Awaitable[None]]
    records_left: int
    users: int = 0


class Sender:
    """Delivers records, and switches to a new producer id where aiokafka would fail permanently.

    `RECORDS_PER_PRODUCER` and `_FORGOTTEN` describe the two cases.
    """

    def __init__(self, settings: Settings, limit: int, patience: float | None, records_per_producer: int) -> None:
        self.on_delivery: list[OnDelivery] = []
        self._settings, self._limit, self._patience = settings, limit, patience
        self._records_per_producer = records_per_producer
        self._producer: _Producer | None = None
        self._renewing = asyncio.Lock()

    async def deliver(self, outgoing: Outgoing) -> None:
        """Returns once the brokers have acknowledged every record. After an error, any part may have arrived."""
        records = outgoing.records
        try:
            async with asyncio.timeout(self._patience if records else None):
                for tries_left in reversed(range(_PRODUCERS_TRIED)):
                    if records:
                        async with self.producer() as producer:
                            records = await self._send(producer, records, may_retry=bool(tries_left))
        except TimeoutError:
            names = ", ".join(sorted({name for name, _ in records}))
            raise BrokerError(f"Kafka did not acknowledge a write to {names} within {self._patience} s") from None

    @asynccontextmanager
    async def producer(self) -> AsyncIterator[_Producer]:
        async with self._renewing:
            if not self._producer or self._producer.records_left <= 0:
                stack, spent = AsyncExitStack(), self._producer
                client = await stack.enter_async_context(connection.producer(self._settings, self._limit))
                self._producer = _Producer(client, stack.aclose, self._records_per_producer)
                if spent and not spent.users:
                    await spent.close()
            producer = self._producer
        producer.users += 1
        try:
            yield producer
        finally:
            producer.users -= 1
            if producer is not self._producer and not producer.users:
                await producer.close()

    async def aclose(self) -> None:
        if self._producer:
            await self._producer.close()

    async def _send(self, producer: _Producer, records: _ByPartition, *, may_retry: bool) -> _ByPartition:
        """Sends the records.

        Returns those that a new producer must send again, from each partition's first failure on.
        """
        # Everything is queued before any delivery is awaited, so that one request to each broker can carry it.
        queued = []
        for where, unsent in records.items():
            producer.records_left -= len(unsent)
            start = 0
            for batch in _batches(producer.client, unsent):
                queued.append((where, start, batch.record_count(), await _queue(producer.client, batch, *where)))
                start += batch.record_count()
        results = await asyncio.gather(*(delivery for *_, delivery in queued), return_exceptions=True)

        again: _ByPartition = {}
        for (where, start, count, _), result in zip(queued, results, strict=True):
            if isinstance(result, _FORGOTTEN) and may_retry:
                producer.records_left = 0
                again.setdefault(where, records[where][start:])
            elif isinstance(result, errors.KafkaError):
                raise _refusal(where[0], result) from result
            elif isinstance(result, BaseException):
                raise result
            else:
                for tell in self.on_delivery:
                    tell(result.topic_partition, result.offset, count)
        return again


@asynccontextmanager
async def sender(
    settings: Settings,
    limit: int = connection.MAX_RECORD_BYTES,
    patience: float | None = DELIVERY_SECONDS,
    records_per_producer: int = RECORDS_PER_PRODUCER,
) -> AsyncIterator[Sender]:
    """Opens a sender. `limit` is the lowest max.message.bytes among the topics that it will write to."""
    async with aclosing(Sender(settings, limit, patience, records_per_producer)) as made:
        async with made.producer():
            pass  # connects now, so that a broker's refusal is reported at the start
        yield made


def _batches(client: AIOKafkaProducer, records: list[_Unsent]) -> Iterator[BatchBuilder]:
    now = int(wall_clock.now() * 1000)
    batch = client.create_batch()
    for key, value, headers in records:
        if batch.append(timestamp=now, key=key, value=value, headers=list(headers)) is None:
            yield batch
            batch = client.create_batch()
            batch.append(timestamp=now, key=key, value=value, headers=list(headers))
    yield batch


async def _queue(client: AIOKafkaProducer, batch: BatchBuilder, topic: str, partition: int) -> Any:
    """Queues a batch, and returns the future of its delivery."""
    while True:
        try:
            return await client.send_batch(batch, topic, partition=partition)
        except (errors.KafkaTimeoutError, errors.UnknownTopicOrPartitionError):
            pass  # an earlier batch still waits for a broker, or the topic's location is not known yet
        except errors.KafkaError as error:
            raise _refusal(topic, error) from error


def _refusal(topic: str, error: Exception) -> BrokerError:
    return BrokerError(f"cannot write to {topic}: {connection.describe(error)}")
