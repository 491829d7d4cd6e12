"""Inspects what the topics of a generation hold. This is needed only when there are no markers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from aiokafka import ConsumerRecord, TopicPartition

from statusflow.engine.state import formats
from statusflow.engine.state.rows import CHECKPOINT_KEY
from statusflow.kafka import connection
from statusflow.kafka.batches import place_of
from statusflow.kafka.follower import Follower
from statusflow.kafka.topics import Topics
from statusflow.settings import Settings
from statusflow.worker.changelog.recovery import stored_offset

FIRST_MARKED_FORMAT = 2
"""The format of release 0.2. Format 1 is only found in the topics without a number."""


@dataclass
class Contents:
    format: int | None = None
    """None if there is neither a row nor a fact."""
    is_half_converted: bool = False
    """It has converted rows, but neither the checkpoint with which a conversion ends nor a row of a worker."""
    is_sealed: bool = False


def format_of(stored: bytes) -> int:
    """Returns the format of a row or fact. An unknown format counts as the current one, whose reader reports it."""
    return stored[0] if stored and FIRST_MARKED_FORMAT <= stored[0] < formats.FORMAT else formats.FORMAT


def row_offset(stored: bytes) -> int:
    """Returns the offset of a row in any format that a numbered generation can have."""
    return formats.row_offset(stored, format_of(stored))


async def not_empty(settings: Settings, names: Iterable[str], existing: Mapping[str, int]) -> set[str]:
    """Returns the names of those topics that have ever been written to."""
    partitions = [TopicPartition(name, number) for name in names for number in range(existing.get(name, 0))]
    if not partitions:
        return set()
    async with connection.consumer(settings) as consumer:
        return {where.topic for where, end in (await consumer.end_offsets(partitions)).items() if end}


async def read(settings: Settings, names: Topics, written: set[str]) -> Contents:
    """Reads a generation. `written` names the topics that are not empty. Raises `FormatError` for a later format."""
    found, is_whole = Contents(), False
    if names.changelog in written:
        async with Follower.open(settings, names.changelog) as follower:
            async for batch in follower.catch_up():
                for record in batch:
                    if record.value == formats.SEAL:
                        found.is_sealed = True
                        continue
                    is_whole |= stored_offset(record, row_offset) >= 0 or record.key == CHECKPOINT_KEY.encode()
                    if record.value:
                        found.format = format_of(record.value)
    found.is_half_converted = found.format is not None and not is_whole
    if found.format is None and names.facts in written:
        async with Follower.open(settings, names.facts) as follower:
            async for batch in follower.catch_up():
                for record in batch:
                    found.format = _format_of_fact(record)
    return found


def _format_of_fact(record: ConsumerRecord) -> int:
    stored = record.value or b""
    try:
        formats.unpack_fact(stored, format_of(stored), bytes)
    except formats.FormatError as error:
        raise formats.FormatError(f"{place_of(record)}: {error}") from None
    return format_of(stored)
