"""Reads many rows quickly.

A driver makes an object of every value while it holds Python's lock. Here the database writes all the rows of a query
as one JSON text instead. It needs no lock for that, so it can write the next text while Python works on the last.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

_Query = sql.Select[*tuple[Any, ...]]

_PIECE_BYTES = 4 * 2**20
_FIRST_KEYS, _MOST_KEYS = 100, 5000


def as_json(connection: Connection, query: _Query) -> str:
    """Returns the rows in their order, as an array of arrays. SQLite writes a Boolean as 0 or 1."""
    columns = query.subquery().c
    if connection.dialect.name == "sqlite":
        rows = sql.func.json_group_array(sql.func.json_array(*columns))
    else:
        rows = sql.func.json_agg(sql.func.json_build_array(*columns))
    return connection.scalar(sql.select(sql.cast(rows, sql.Text))) or "[]"


def in_pieces(connection: Connection, query: _Query, column: ColumnElement[int], keys: Sequence[int]) -> Iterator[str]:
    """Yields the rows that have one of these keys in that column, as JSON texts of a few megabytes.

    Another thread reads each text while the caller works on the one before, so leave the connection alone meanwhile.
    """

    def pieces() -> Iterator[str]:
        done, count = 0, _FIRST_KEYS
        while some := keys[done : done + count]:
            yield (text := as_json(connection, query.where(column.in_(some))))
            done += count
            count = min(1 + count * _PIECE_BYTES // len(text), 4 * count, _MOST_KEYS)

    texts = pieces()
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, texts, "")
        while text := coming.result():
            coming = thread.submit(next, texts, "")
            yield text
