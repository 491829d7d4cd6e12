"""Removes old entries. Each root keeps its last one before the horizon, which is its state at the start of the rest."""

import math

import sqlalchemy as sql
from sqlalchemy import Connection

from statusflow._util import wall_clock
from statusflow.history.coverage import EXPIRED
from statusflow.history.ingest.batch import HistoryBatch, LostSpan
from statusflow.history.ingest.writing import store
from statusflow.history.queries.selecting import chunks, latest_entry
from statusflow.history.storage import schema
from statusflow.history.storage.database import Database
from statusflow.history.storage.schema import EntryForm, entries, milliseconds, roots

MOST_IN_MEMORY = 100_000
_STEPS = 100


def expire(database: Database, retention: float) -> None:
    """Counts back from the newest entry, so that the history of an old recording stays whole."""
    with database.reading() as connection:
        horizon = _horizon(connection, retention, MOST_IN_MEMORY if database.is_in_memory else None)
        old = connection.scalars(sql.select(roots.c.number).where(roots.c.began < horizon)).all()
    if not old:
        return
    # First, so that nobody takes what is half removed for the whole.
    store(database, HistoryBatch(losses=[LostSpan(0, horizon / 1000, EXPIRED)]))
    for numbers in chunks(old):
        with database.writing() as connection:
            _remove(connection, numbers, horizon)
    with database.writing() as connection:
        _remove_spans(connection, horizon)
        used = sql.select(entries.c.label_set).distinct()
        connection.execute(schema.label_sets.delete().where(schema.label_sets.c.number.not_in(used)))


def _horizon(connection: Connection, retention: float, most: int | None) -> int:
    newest = connection.scalar(sql.select(sql.func.max(entries.c.time))) or 0
    horizon = min(newest, milliseconds(wall_clock.now()))
    # A leap of the clock looks like a long silence, and must not age the history. So a silence counts as one step.
    for _ in range(_STEPS):
        horizon = _last_known(connection, horizon - math.ceil(milliseconds(retention) / _STEPS))
    if most:
        times = sql.select(entries.c.time).order_by(entries.c.time.desc())
        horizon = max(horizon, connection.scalar(times.offset(most).limit(1)) or 0)
    return int(horizon)


def _last_known(connection: Connection, moment: int) -> int:
    """Returns the moment itself if a cluster was being watched then.

    Otherwise it returns the last earlier time at which one was watched or something happened.
    """
    watches = schema.watches.c
    watched = connection.scalar(sql.select(sql.func.max(watches.until)).where(watches.since <= moment)) or 0
    if watched >= moment:
        return moment
    return max(
        watched, connection.scalar(sql.select(sql.func.max(entries.c.time)).where(entries.c.time <= moment)) or 0
    )


def _remove(connection: Connection, numbers: list[int], horizon: int) -> None:
    chosen = roots.c.number.in_(numbers)
    gone = sql.select(roots.c.number).where(chosen, roots.c.ended < horizon)
    connection.execute(entries.delete().where(entries.c.root.in_(gone)))
    connection.execute(roots.delete().where(chosen, roots.c.ended < horizon))
    # The last event stays too, as that by which its repeats are known.
    last = sql.select(latest_entry(before=horizon), latest_entry(before=horizon, forms=[EntryForm.EVENT])).select_from(
        roots
    )
    kept = {number for pair in connection.execute(last.where(chosen)) for number in pair if number}
    older = entries.c.root.in_(numbers), entries.c.time < horizon, entries.c.number.not_in(kept)
    connection.execute(entries.delete().where(*older))


def _remove_spans(connection: Connection, horizon: int) -> None:
    """Removes old spans. The last watch before the horizon stays, because a gap across the horizon is known by it."""
    watches, later = schema.watches.c, schema.watches.alias().c
    is_followed = sql.exists().where(
        later.cluster == watches.cluster, later.until > watches.until, later.since <= horizon
    )
    connection.execute(schema.watches.delete().where(watches.until < horizon, is_followed))
    connection.execute(schema.losses.delete().where(schema.losses.c.until < horizon))
