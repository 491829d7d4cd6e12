"""Rebuilds a partition's rows from the changelog.

The row with the highest offset wins, and not the last write, because a frozen worker can still write when it wakes up.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping

from aiokafka import ConsumerRecord

from statusflow.engine.state import formats
from statusflow.engine.state.rows import Row, StatusRow
from statusflow.kafka.batches import place_of
from statusflow.kafka.sending import Headers

_OFFSET_HEADER = "offset"
_BY_HAND = 2**63


def tombstone_headers(offset: int) -> Headers:
    """Returns the headers that carry a tombstone's offset, which is needed to rank it against rows."""
    return [(_OFFSET_HEADER, str(offset).encode())]


def stored_offset(record: ConsumerRecord, row_offset: Callable[[bytes], int] = formats.row_offset) -> int:
    """Returns the offset in the facts topic that a changelog record's row or deletion had reached."""
    try:
        if record.value is not None:
            return row_offset(record.value)
    except formats.FormatError as error:
        raise formats.FormatError(f"{place_of(record)}: {error}") from None
    stated = dict(record.headers).get(_OFFSET_HEADER) or b""
    # A tombstone without an offset was written by an operator, and removes the row whatever its offset.
    return int(stated) if stated.removeprefix(b"-").isdigit() else _BY_HAND


class Recovery:
    def __init__(self, row_offset: Callable[[bytes], int] = formats.row_offset) -> None:
        """A conversion gives the `row_offset` of an earlier format."""
        self.found: dict[str, bytes | int] = {}
        """Each key's newest row, or the offset of its tombstone.

        Rows stay encoded, because later ones may replace them.
        """
        self.overwritten: dict[str, int] = {}
        """The keys whose last record is not their newest, with the newest offset.

        Compaction would keep the wrong one.
        """
        self._row_offset = row_offset

    def read(self, records: Iterable[ConsumerRecord], held: Mapping[str, Row]) -> None:
        """Takes in changelog records. `held` are the rows that are already in memory."""
        for record in records:
            if record.key is None:
                continue
            key, offset = record.key.decode(errors="replace"), stored_offset(record, self._row_offset)
            row = held.get(key) if held else None
            newest = self.offset_of(key) if key in self.found else row.offset if row else -1
            if offset < newest:
                self.overwritten[key] = newest
                continue
            self.overwritten.pop(key, None)
            if not (row and row.offset == offset):  # else it is our own write
                self.found[key] = record.value or (newest if offset == _BY_HAND else offset)

    def offset_of(self, key: str) -> int:
        found = self.found[key]
        return found if isinstance(found, int) else self._row_offset(found)

    def rows(self, committed: int, decode: Callable[[bytes], Row] = formats.decode_row) -> Iterator[Row]:
        """Decodes and yields the rows. It empties `found` as it goes, to save memory."""
        while self.found:
            key, stored = self.found.popitem()
            if isinstance(stored, int):
                continue
            try:
                row = decode(stored)
            except formats.FormatError as error:
                raise formats.FormatError(f"the row {key}: {error}") from None
            if isinstance(row, StatusRow) and row.offset < committed:
                row.outbox = []  # it was certainly delivered, so it need not take up memory
            yield row
        self.found = {}  # a dictionary keeps its size when it is emptied
