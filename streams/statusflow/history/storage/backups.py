"""Backs a history up into one SQLite file, and restores it from there into either kind of database."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import sqlalchemy as sql

from statusflow.errors import UsageError
from statusflow.history.storage import schema
from statusflow.history.storage.database import Database, columns_in, insert_new

_ROWS_AT_ONCE = 5000

Progress = Callable[[int], None]


def back_up(source: Database, file: Path, on_progress: Progress) -> int:
    """Returns the number of entries. The file appears only once it is whole. The source may be written meanwhile."""
    if file.exists():
        raise UsageError(f"{file} exists already. A backup replaces nothing")
    try:
        with tempfile.TemporaryDirectory(prefix=f".{file.name}.", dir=file.parent) as folder:
            partial = Path(folder, "partial.db")
            # SQLite does not report a lack of room when it moves its log into the file, and only the file is kept.
            with closing(Database.open(str(partial), create=True)) as target, target.without_log():
                count = _copy(source, target, on_progress)
            partial.rename(file)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    return count


def restore(file: Path, place: str, on_progress: Progress) -> int:
    """Returns the number of entries. It stores all of them or none."""
    with closing(Database.open(str(file))) as source, closing(Database.open(place, create=True)) as target:
        return _copy(source, target, on_progress)


def _copy(source: Database, target: Database, on_progress: Progress) -> int:
    with source.reading() as reading, target.writing() as writing:
        tables = schema.metadata.tables.values()
        if any(writing.execute(table.select().limit(1)).first() for table in tables):
            raise UsageError(
                f"{target.name} holds a history already. Stop what writes to it, and restore into a new one"
            )
        present = sql.inspect(reading).get_table_names()  # an earlier format has fewer
        for table in (table for table in tables if table.name in present):
            # The target numbers the entries itself, or PostgreSQL's sequence would give the same numbers again.
            stored = columns_in(reading, table)
            columns = [column for column in table.c if column.name in stored and column is not schema.entries.c.number]
            query = sql.select(*columns).order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
            for rows in reading.execute(query).partitions():
                insert_new(writing, table, [row._asdict() for row in rows])
                on_progress(len(rows))
        return writing.execute(sql.select(sql.func.count()).select_from(schema.entries)).scalar_one()
