"""Where each of the worker's records goes, and the one producer that takes them there."""

import zlib
from collections.abc import Mapping

from aiokafka import AIOKafkaProducer, TopicPartition

from statusflow.engine import formats
from statusflow.engine.outputs import encode_json
from statusflow.engine.row import Message, Record, Row, Topic
from statusflow.kafka.sending import Parcel, Sender, partition_for
from statusflow.kafka.topics import Topics
from statusflow.model.event_types import CONTENT_TYPE
from statusflow.worker.tables import Rows, Shard, tombstone_headers

_CLOUD_EVENT = [("content-type", CONTENT_TYPE.encode())]


class Delivery:
    def __init__(self, producer: AIOKafkaProducer, topics: Topics, partitions: Mapping[str, int], rows: Rows) -> None:
        self.topics = topics
        self.partitions = partitions
        self._rows = rows
        self._sender = Sender(producer, self._delivered)

    async def send(self, parcel: Parcel) -> None:
        """An error must end the process: nothing after it may be committed."""
        await self._sender.deliver(parcel)

    def add_fact(self, parcel: Parcel, key: str, fact: bytes | None) -> None:
        # CRC-32 is 100 times cheaper in Python than Kafka's usual hash. Rows hold offsets, so it can never change.
        encoded = key.encode()
        parcel.add(self.topics.facts, zlib.crc32(encoded) % self.partitions[self.topics.facts], encoded, fact)

    def add_row(self, parcel: Parcel, shard: Shard, key: str, row: Row) -> None:
        parcel.add(self.topics.changelog, shard.number, key.encode(), formats.encode_row(row))

    def add_row_tombstone(self, parcel: Parcel, shard: Shard, key: str, offset: int) -> None:
        parcel.add(self.topics.changelog, shard.number, key.encode(), None, tombstone_headers(offset))

    def add_record(self, parcel: Parcel, shard: Shard, record: Record) -> None:
        """To the row's own partition number, so that its owner can watch over it."""
        parcel.add(self.topics.current, shard.number, record.resource.record_key().encode(), encode_json(record))

    def add_message(self, parcel: Parcel, shard: Shard, message: Message) -> None:
        if message.topic is Topic.FACTS:
            self.add_fact(parcel, message.key, message.value)
        elif message.topic is Topic.CURRENT:
            parcel.add(self.topics.current, shard.number, message.key.encode(), message.value)
        else:
            topic, key = (
                self.topics.changes if message.topic is Topic.CHANGES else self.topics.actions,
                message.key.encode(),
            )
            parcel.add(topic, partition_for(key, self.partitions[topic]), key, message.value, _CLOUD_EVENT)

    def add_dead_letter(self, parcel: Parcel, letter: bytes) -> None:
        parcel.add(self.topics.dead_letters, 0, None, letter)

    def add_counts(self, parcel: Parcel, shard: Shard, counts: bytes) -> None:
        key = str(shard.number).encode()
        parcel.add(self.topics.metrics, partition_for(key, self.partitions[self.topics.metrics]), key, counts)

    def _delivered(self, where: TopicPartition, offset: int, count: int) -> None:
        """A batch that lands right after the last one proves that nobody else wrote in between: no need to read it."""
        if shard := self._rows.shards.get(where.partition):
            if where.topic == self.topics.changelog and offset == shard.restored:
                shard.restored += count
            if shard.audited.get(where.topic) == offset:
                shard.audited[where.topic] += count
