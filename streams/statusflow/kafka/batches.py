"""Records as a worker handles them: one partition at a time."""

from dataclasses import dataclass

from aiokafka import ConsumerRecord, TopicPartition


@dataclass(frozen=True, slots=True)
class PartitionBatch:
    """Consecutive records of one partition. There may be none, because transaction markers also move the position."""

    where: TopicPartition
    records: list[ConsumerRecord]
    end: int
    """The offset from which reading continues."""
    drained_at: float = 0
    """When the broker last said that it had nothing beyond `end`. It is 0 if the broker has more, or has not said."""


def place_of(record: ConsumerRecord) -> str:
    """Names a record in an error message."""
    return f"{record.topic}[{record.partition}] at offset {record.offset}"
