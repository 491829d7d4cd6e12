"""Prepares rows for a generation whose facts start again at offset 0."""

from collections.abc import Iterable, Iterator

from statusflow.engine.state import keys
from statusflow.engine.state.rows import Checkpoint, ObjectRow, Row, ShardRow, StatusRow


def rebased(rows: Iterable[Row], end: int) -> Iterator[ShardRow]:
    """Changes the rows in place. Arrivals keep their order, and come before any in the new generation."""
    for row in rows:
        row.offset = -1
        if isinstance(row, ObjectRow):
            row.arrival -= end
        elif isinstance(row, StatusRow):
            row.asked = {action: (round, arrival - end) for action, (round, arrival) in row.asked.items()}
        if not isinstance(row, Checkpoint):
            yield row


def shard_of_row(row: ShardRow) -> str:
    return keys.shard_of(row.fact.address if isinstance(row, ObjectRow) else row.address)
