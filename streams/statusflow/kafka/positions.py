"""A reader's place in a partition, with enough to notice that the log is no longer the one that it read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from statusflow.errors import BrokerError


class Replaced(BrokerError):
    """A topic was deleted and made again, or its brokers lost their disks."""


@dataclass(frozen=True, slots=True)
class Position:
    offset: int = 0
    """The next to read."""
    newest: int = 0
    """The highest timestamp before it, in milliseconds."""

    def after(self, records: Iterable[ConsumerRecord]) -> "Position":
        offset, newest = self.offset, self.newest
        for record in records:
            offset, newest = record.offset + 1, max(newest, record.timestamp)
        return Position(offset, newest)


async def replaced(consumer: AIOKafkaConsumer, positions: Mapping[TopicPartition, Position]) -> set[TopicPartition]:
    """A new log may have grown past the old position. But then it begins with a record newer than all those read."""
    read = {where: position for where, position in positions.items() if position.newest}
    if not read:
        return set()
    ends, firsts = await consumer.end_offsets(list(read)), await consumer.offsets_for_times(dict.fromkeys(read, 0))
    return {
        where
        for where, position in read.items()
        if ends[where] < position.offset
        or ((first := firsts[where]) and first.offset < position.offset and first.timestamp > position.newest)
    }
