"""Sends records a batch at a time, and knows that they arrived.

aiokafka's `send` costs a future, a partitioner call and several awaits for each record. Its batch interface costs that
once for each partition.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import lru_cache

from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.partitioner import murmur2
from aiokafka.producer.message_accumulator import BatchBuilder

from statusflow.kafka.connection import BrokerError, describe

DELIVERY_SECONDS = 120

Headers = Sequence[tuple[str, bytes]]
Record = tuple[bytes | None, bytes | None, Headers]
OnDelivery = Callable[[TopicPartition, int, int], None]
"""Told of each delivered batch: where, its first offset, and how many records."""


@lru_cache(maxsize=2**16)
def _hash(key: bytes) -> int:
    return int(murmur2(key)) & 0x7FFFFFFF


def partition_for(key: bytes, partitions: int) -> int:
    """Where Kafka's Java client would put this key. Cached, because the hash is pure Python."""
    return _hash(key) % partitions


class Parcel:
    """Records to be delivered together. Those of one partition keep their order."""

    def __init__(self) -> None:
        self.records: dict[tuple[str, int], list[Record]] = {}

    def add(self, topic: str, partition: int, key: bytes | None, value: bytes | None, headers: Headers = ()) -> None:
        try:
            self.records[topic, partition].append((key, value, headers))
        except KeyError:
            self.records[topic, partition] = [(key, value, headers)]


class Sender:
    def __init__(
        self,
        producer: AIOKafkaProducer,
        on_delivery: OnDelivery | None = None,
        patience: float | None = DELIVERY_SECONDS,
    ) -> None:
        self._producer = producer
        self._on_delivery = on_delivery
        self._patience = patience

    async def deliver(self, parcel: Parcel) -> None:
        """Returns once the brokers have acknowledged every record. After an error, any part may have arrived."""
        if not parcel.records:
            return
        sends = [self._deliver(TopicPartition(*where), records) for where, records in parcel.records.items()]
        try:
            async with asyncio.timeout(self._patience):
                await asyncio.gather(*sends)
        except TimeoutError:
            raise BrokerError(f"Kafka did not acknowledge a write within {self._patience} s") from None

    async def _deliver(self, where: TopicPartition, records: list[Record]) -> None:
        now = int(time.time() * 1000)
        batch = self._producer.create_batch()
        for key, value, headers in records:
            if batch.append(timestamp=now, key=key, value=value, headers=list(headers)) is None:
                await self._send(where, batch)
                batch = self._producer.create_batch()
                batch.append(timestamp=now, key=key, value=value, headers=list(headers))
        await self._send(where, batch)

    async def _send(self, where: TopicPartition, batch: BatchBuilder) -> None:
        try:
            while True:
                try:
                    delivery = await self._producer.send_batch(batch, where.topic, partition=where.partition)
                    break
                except errors.KafkaTimeoutError:
                    continue  # not queued yet: an earlier batch still waits for a broker
            metadata = await delivery
        except errors.KafkaError as error:
            raise BrokerError(f"cannot write to {where.topic}: {describe(error)}") from error
        if self._on_delivery:
            self._on_delivery(where, metadata.offset, batch.record_count())
