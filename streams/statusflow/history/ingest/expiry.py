"""Removes old entries. Each root keeps its last one before the horizon, which is its state at the start of the rest."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial

import sqlalchemy as sql
from sqlalchemy import Connection

from statusflow._util import wall_clock
from statusflow.history.coverage import EXPIRED, StoredCoverage
from statusflow.history.ingest.batch import HistoryBatch, LostSpan
from statusflow.history.ingest.writing import store
from statusflow.history.queries.selecting import chunks, latest_entry
from statusflow.history.storage import schema
from statusflow.history.storage.database import Database, NoRoom
from statusflow.history.storage.schema import EntryForm, entries, milliseconds, roots
from statusflow.model.times import format_time

MOST_IN_MEMORY = 100_000
_STEPS = 100
_ROWS_AT_ONCE = 1000
_PARTS = 20
"""A history that lacks room expires its entries in steps, each of which takes 1 / `_PARTS` of them."""
_SLACK_BYTES = 64 * 1024
"""Even the smallest write may need a new page in each table and index."""

log = logging.getLogger(__name__)


def expire(database: Database, retention: float) -> None:
    """Removes what is older than the retention. Age counts from the newest entry, so an old recording stays whole."""
    with database.reading() as connection:
        horizon = _horizon(connection, retention, MOST_IN_MEMORY if database.is_in_memory else None)
    _expire_before(database, horizon)


def make_room(database: Database, needed: int) -> bool:
    """Expires the oldest entries of a SQLite file early, until that many bytes fit. Tells whether it removed any.

    A history that has outgrown its volume must lose either its oldest entries or all new ones. But if other files fill
    the volume, the room may well come back, and so nothing is given up.
    """
    database.checkpoint()
    has_removed = False
    while (volume := database.volume()) and volume.is_mostly_history:
        if database.spare_bytes(volume) >= needed + _SLACK_BYTES or not (horizon := _early_horizon(database)):
            break
        log.warning(
            "The history has filled its volume, so what happened before %s expires early. To keep all of "
            "--history-retention, give %s a larger volume",
            format_time(horizon / 1000),
            database.name,
        )
        _expire_before(database, horizon)
        has_removed = True
    return has_removed


def _early_horizon(database: Database) -> int | None:
    """Returns the time just after the oldest part of the entries, or None if all have expired."""
    with database.reading() as connection:
        expired = StoredCoverage(connection).expired
        left = entries.c.time >= expired, entries.c.time < milliseconds(wall_clock.now())
        count = connection.scalar(sql.select(sql.func.count()).where(*left)) or 0
        times = sql.select(entries.c.time + 1).where(*left).order_by(entries.c.time)
        horizon: int | None = connection.scalar(times.offset(count // _PARTS).limit(1))
    return horizon


def _expire_before(database: Database, horizon: int) -> None:
    with database.reading() as connection:
        old = connection.scalars(sql.select(roots.c.number).where(roots.c.began < horizon)).all()
    if not old:
        return
    database.checkpoint()
    # The horizon is stored first, so that no reader takes a partly removed range for a complete one.
    store(database, HistoryBatch(losses=[LostSpan(0, horizon / 1000, EXPIRED)]), may_use_reserve=True)
    for numbers in chunks(old):
        with database.reading() as connection:
            outdated = _outdated(connection, numbers, horizon)
        _in_pieces(database, outdated, partial(_remove_entries, horizon=horizon))
        _in_pieces(database, numbers, partial(_remove_ended, horizon=horizon))
    with database.writing(may_use_reserve=True) as connection:
        _remove_spans(connection, horizon)
        used = sql.select(entries.c.label_set).distinct()
        connection.execute(schema.label_sets.delete().where(schema.label_sets.c.number.not_in(used)))


def _in_pieces(database: Database, numbers: Sequence[int], remove: Callable[[Connection, Sequence[int]], None]) -> None:
    """Removes rows in transactions that get smaller until they fit, since each needs room for all that it changes."""
    done, size = 0, _ROWS_AT_ONCE
    while piece := numbers[done : done + size]:
        try:
            with database.writing(may_use_reserve=True) as connection:
                remove(connection, piece)
            done += len(piece)
        except NoRoom:
            if size == 1:
                raise
            size //= 2
        if size < _ROWS_AT_ONCE:
            database.checkpoint()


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


def _outdated(connection: Connection, numbers: list[int], horizon: int) -> list[int]:
    """Finds the entries of these roots that are not needed for their state at the horizon."""
    # The last event is kept too, because the writer recognises repeats by it.
    last = sql.select(latest_entry(before=horizon), latest_entry(before=horizon, forms=[EntryForm.EVENT])).select_from(
        roots
    )
    kept = {number for pair in connection.execute(last.where(roots.c.number.in_(numbers))) for number in pair}
    older = sql.select(entries.c.number).where(entries.c.root.in_(numbers), entries.c.time < horizon)
    return sorted(set(connection.scalars(older)) - kept)


def _remove_entries(connection: Connection, numbers: Sequence[int], horizon: int) -> None:
    # An entry may have got another time since it was chosen.
    connection.execute(entries.delete().where(entries.c.number.in_(numbers), entries.c.time < horizon))


def _remove_ended(connection: Connection, numbers: Sequence[int], horizon: int) -> None:
    ended = roots.c.number.in_(numbers), roots.c.ended < horizon
    connection.execute(entries.delete().where(entries.c.root.in_(sql.select(roots.c.number).where(*ended))))
    connection.execute(roots.delete().where(*ended))


def _remove_spans(connection: Connection, horizon: int) -> None:
    """Removes old spans. The last watch before the horizon stays, because a gap across the horizon is known by it."""
    watches, later = schema.watches.c, schema.watches.alias().c
    is_followed = sql.exists().where(
        later.cluster == watches.cluster, later.until > watches.until, later.since <= horizon
    )
    connection.execute(schema.watches.delete().where(watches.until < horizon, is_followed))
    connection.execute(schema.losses.delete().where(schema.losses.c.until < horizon))
