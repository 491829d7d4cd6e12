"""Sends records a batch at a time, and knows that they arrived.

aiokafka's `send` costs a future, a partitioner call and several awaits for each record. Its batch interface costs that
once for each partition.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.partitioner import murmur2
from aiokafka.producer.message_accumulator import BatchBuilder

from statusflow.errors import BrokerError
from statusflow.kafka.connection import describe

DELIVERY_SECONDS = 120

Headers = Sequence[tuple[str, bytes]]
_Unsent = tuple[bytes | None, bytes | None, Headers]
OnDelivery = Callable[[TopicPartition, int, int], None]
"""Told of each delivered batch: where, its first offset, and how many records."""


@lru_cache(maxsize=2**16)
def _hash(key: bytes) -> int:
    return int(murmur2(key)) & 0x7FFFFFFF


def partition_for(key: bytes, partitions: int) -> int:
    """Where Kafka's Java client would put this key. Cached, because the hash is pure Python."""
    return _hash(key) % partitions


class Outgoing:
    """Records to be delivered together. Those of one partition keep their order."""

    def __init__(self) -> None:
        self.records: dict[tuple[str, int], list[_Unsent]] = {}

    def add(self, topic: str, partition: int, key: bytes | None, value: bytes | None, headers: Headers = ()) -> None:
        try:
            self.records[topic, partition].append((key, value, headers))
        except KeyError:
            self.records[topic, partition] = [(key, value, headers)]


class Sender:
    def __init__(self, producer: AIOKafkaProducer, patience: float | None = DELIVERY_SECONDS) -> None:
        self.on_delivery: OnDelivery | None = None
        self._producer = producer
        self._patience = patience

    async def deliver(self, outgoing: Outgoing) -> None:
        """Returns once the brokers have acknowledged every record. After an error, any part may have arrived."""
        if not outgoing.records:
            return
        topic = ""
        try:
            async with asyncio.timeout(self._patience):
                # All is queued before anything is awaited, so that one request to each broker can carry it.
                queued = []
                for (topic, partition), records in outgoing.records.items():
                    for batch in self._batches(records):
                        queued.append((topic, await self._queue(batch, topic, partition), batch.record_count()))
                results = await asyncio.gather(*(delivery for _, delivery, _ in queued), return_exceptions=True)
            for (topic, _, count), result in zip(queued, results, strict=True):  # noqa: B007
                if isinstance(result, BaseException):
                    raise result
                if self.on_delivery:
                    self.on_delivery(result.topic_partition, result.offset, count)
        except TimeoutError:
            names = ", ".join(sorted({name for name, _ in outgoing.records}))
            raise BrokerError(f"Kafka did not acknowledge a write to {names} within {self._patience} s") from None
        except errors.KafkaError as error:
            raise BrokerError(f"cannot write to {topic}: {describe(error)}") from error

    def _batches(self, records: list[_Unsent]) -> Iterator[BatchBuilder]:
        now = int(time.time() * 1000)
        batch = self._producer.create_batch()
        for key, value, headers in records:
            if batch.append(timestamp=now, key=key, value=value, headers=list(headers)) is None:
                yield batch
                batch = self._producer.create_batch()
                batch.append(timestamp=now, key=key, value=value, headers=list(headers))
        yield batch

    async def _queue(self, batch: BatchBuilder, topic: str, partition: int) -> Any:
        """The future of the batch's delivery."""
        while True:
            # Not queued: an earlier batch still waits for a broker, or none has yet told us where the topic is.
            with suppress(errors.KafkaTimeoutError, errors.UnknownTopicOrPartitionError):
                return await self._producer.send_batch(batch, topic, partition=partition)
