"""The table's rows, a shard for each owned partition, and how they are restored from the changelog."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping

from aiokafka import ConsumerRecord

from statusflow.engine import formats
from statusflow.engine.row import Row
from statusflow.engine.schedule import Schedule
from statusflow.engine.stepping import Stepper
from statusflow.kafka.sending import Headers
from statusflow.monitoring.fleet import Tally
from statusflow.monitoring.labels import Labeller
from statusflow.worker.batches import Batch

_OFFSET_HEADER = "offset"


def tombstone_headers(offset: int) -> Headers:
    """A tombstone has no value to hold its offset, and needs one to be ranked against rows."""
    return [(_OFFSET_HEADER, str(offset).encode())]


def stored_offset(record: ConsumerRecord) -> int:
    """How far the row, or the deletion, in a changelog record had come in the facts topic."""
    try:
        if record.value is not None:
            return formats.row_offset(record.value)
        stated = dict(record.headers).get(_OFFSET_HEADER, b"")
        # A tombstone without one was written by hand, to be rid of a row whatever its age.
        return int(stated) if stated and stated.isdigit() else 2**63
    except formats.FormatError as error:
        raise formats.FormatError(f"{record.topic}[{record.partition}] at offset {record.offset}: {error}") from None


class Shard:
    def __init__(self, number: int, stepper: Stepper, labeller: Labeller) -> None:
        self.number = number
        self.rows: dict[str, Row] = {}
        self.tally = Tally(labeller)
        self.schedule = Schedule()
        self.emptied: set[str] = set()
        """Rows that wait for their tombstone."""
        self.restored = 0
        """All of the changelog below this offset is in `rows`."""
        self.outdated: dict[str, int] = {}
        """Keys whose last changelog record is not their newest, with the newest's offset. Compaction would lose it."""
        self.audited: dict[str, int] = {}
        """For the changelog and `current`: below this offset, no stale write is left unrepaired."""
        self._stepper = stepper
        self._found: dict[str, tuple[int, bytes | None]] = {}

    def note(self, key: str, row: Row) -> None:
        """To be called after every step."""
        self.schedule.note(key, self._stepper.due(row))
        if row.is_empty:
            self.emptied.add(key)

    def restore(self, batch: Batch) -> None:
        """The highest offset wins, not the last write: nothing stops a frozen worker from writing when it wakes."""
        for record in batch.records:
            if record.offset < self.restored or record.key is None:
                continue
            key, offset = record.key.decode(errors="replace"), stored_offset(record)
            held = self._found[key][0] if key in self._found else self.rows[key].offset if key in self.rows else -1
            if offset < held:
                self.outdated[key] = held
                continue
            self.outdated.pop(key, None)
            # At an equal offset the rows are equal, but an outbox in memory is known to be delivered or still wanted.
            if offset > held or record.value is None:
                self._found[key] = (held if offset == 2**63 else offset), record.value
        self.restored = max(self.restored, batch.end)

    async def finish_restoring(self, committed: int) -> None:
        """Decodes each key's newest row. It can be broken off and taken up again."""
        while self._found:
            key, (_, stored) = self._found.popitem()
            try:
                row = formats.decode_row(stored) if stored else None
            except formats.FormatError as error:
                raise formats.FormatError(f"the row {key}: {error}") from None
            before = self.rows.pop(key, None)
            self.tally.replace(before.record if before else None, row.record if row else None)
            if row:
                if row.offset < committed:
                    row.outbox = []  # delivered for certain, so not worth its memory
                self.rows[key] = row
                self.note(key, row)
            if len(self._found) % 1000 == 0:
                await asyncio.sleep(0)  # probes must be answered meanwhile


class Rows(Mapping[str, Row]):
    """All shards as one mapping: the contents of the Faust table."""

    def __init__(self, stepper: Stepper, labeller: Labeller) -> None:
        self.shards: dict[int, Shard] = {}
        self._stepper = stepper
        self._labeller = labeller

    def assign(self, partitions: Iterable[int], *, keep: bool) -> None:
        """`keep` the shards that stay, if no other worker can have owned them in between."""
        kept = self.shards if keep else {}
        self.shards = {n: kept.get(n) or Shard(n, self._stepper, self._labeller) for n in sorted(partitions)}

    def __getitem__(self, key: str) -> Row:
        for shard in self.shards.values():
            if key in shard.rows:
                return shard.rows[key]
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return (key for shard in self.shards.values() for key in shard.rows)

    def __len__(self) -> int:
        return sum(len(shard.rows) for shard in self.shards.values())
