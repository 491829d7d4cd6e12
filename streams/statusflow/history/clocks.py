"""Sets back what was stored under a clock that ran ahead.

Such entries would stay their roots' latest until their time came, and the time up to them would count as observed or
as a gap. Only the columns change: a body keeps the event as it came.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from statusflow.history.batch import Heard
from statusflow.history.drafts import storable
from statusflow.history.schema import clusters, entries, losses, milliseconds, roots, watches
from statusflow.history.selecting import chunks
from statusflow.model.health import Health

TOLERANCE_SECONDS = 60
"""Clocks may differ by this much, and none is taken for wrong."""

_TOLERANCE = milliseconds(TOLERANCE_SECONDS)
_LONGEST_FAULT = milliseconds(7 * 86400)
_VERSION = ("first_seen", "sequence", "version", "form")

log = logging.getLogger(__name__)


def corrected(connection: Connection, heard: Heard, now: float | None) -> Heard:
    """A heartbeat that has just come is no later than `now`, and its watch did not begin after it."""
    until = now if now and heard.until > now + TOLERANCE_SECONDS else heard.until
    if not heard.watching_since or heard.watching_since <= until:
        return heard._replace(until=until)
    # When the watch began is unknown. It has held since the heartbeat before, if that came a moment ago.
    time = milliseconds(until)
    recent = watches.c.cluster == storable(heard.cluster), watches.c.since <= time, watches.c.until >= time - _TOLERANCE
    since = connection.scalar(sql.select(sql.func.max(watches.c.since)).where(*recent))
    return Heard(heard.cluster, until, since / 1000 if since else until)


def set_back(connection: Connection, now: int) -> int | None:
    """Moves all that is dated after `now` to before it. Gives the earliest time whose state has changed, if any."""
    limit, earliest = now + _TOLERANCE, None
    # One at a time, since SQLite answers only a lone minimum or maximum from the index.
    if first := connection.scalar(sql.select(sql.func.min(entries.c.time)).where(entries.c.time > limit)):
        last = connection.execute(sql.select(sql.func.max(entries.c.time))).scalar_one()
        if not _was_ahead(connection, first, last, now):
            return None
        earliest = _set_entries_back(connection, now, last - now)
    _set_spans_back(connection, now)
    return earliest


def _was_ahead(connection: Connection, first: int, last: int, now: int) -> bool:
    """Whether the entries from `first` to `last` are wrong. Otherwise it is the present clock that is behind.

    A clock that ran ahead leaves a short stretch of history far from the rest. One that is behind finds the history
    going on right after it, or finds most of the history still to come.
    """
    around = sql.select(sql.func.max(watches.c.until)).where(watches.c.since <= last, watches.c.until >= last)
    length = (connection.scalar(around) or last) - first
    began = connection.scalar(sql.select(sql.func.min(clusters.c.since))) or now
    return bool(length < min(first - now, now - began, _LONGEST_FAULT))


def _set_entries_back(connection: Connection, now: int, lead: int) -> int:
    limit, entry, earliest = now + _TOLERANCE, entries.c, now
    columns = sql.select(entry.number, entry.root, entry.time, entry.health, *(entry[name] for name in _VERSION))
    for numbers in chunks(set(connection.scalars(sql.select(entry.root).where(entry.time > limit)))):
        found = connection.execute(columns.where(entry.root.in_(numbers)).order_by(entry.root, entry.number)).all()
        repeats: set[int] = set()
        moves, lives = [], []
        for root, group in groupby(found, key=lambda row: row.root):
            rows = list(group)
            ordered = _as_they_came_about(rows, limit)
            times = _times(ordered, now, lead)
            repeats |= {row.number for row in rows} - {row.number for row in ordered}
            moves += [
                {"key": row.number, "time": time} for row, time in zip(ordered, times, strict=True) if time != row.time
            ]
            deleted = len([*takewhile(lambda row: row.health == Health.DELETED, reversed(ordered))])
            lives.append({"key": root, "began": min(times), "ended": times[-deleted] if deleted else None})
        for some in chunks(repeats):
            connection.execute(entries.delete().where(entry.number.in_(some)))
        if moves:
            connection.execute(entries.update().where(entry.number == sql.bindparam("key")), moves)
            earliest = min(earliest, *(move["time"] for move in moves))
            log.warning("The history has set back %d entries that were dated %d s ahead", len(moves), lead / 1000)
        connection.execute(roots.update().where(roots.c.number == sql.bindparam("key")), lives)
    return earliest


def _as_they_came_about(rows: Iterable[sql.Row[Any]], limit: int) -> list[sql.Row[Any]]:
    """One root's entries, which are given in the order of storing. One that was set back and came again is left out."""
    sights: dict[int, int] = {}
    kept: dict[tuple[int, ...], list[sql.Row[Any]]] = {}
    for row in rows:
        place = sights.setdefault(row.first_seen, len(sights)), row.sequence, row.version, row.form
        if row.time <= limit or place not in kept:
            kept.setdefault(place, []).append(row)
    return [row for place in sorted(kept) for row in kept[place]]


def _times(ordered: Sequence[sql.Row[Any]], now: int, lead: int) -> list[int]:
    """Each wrong time less the clock's `lead`, but between the entries before and after it."""

    def backwards() -> Iterator[int]:
        ceiling = now
        for row in reversed(ordered):
            time = min(row.time - lead, ceiling) if row.time > now + _TOLERANCE else row.time
            yield time
            ceiling = time - 1  # at the same time they would be ordered by `first_seen`, which may be wrong too

    times: list[int] = []
    for row, time in zip(ordered, reversed([*backwards()]), strict=True):
        times.append(max(time, times[-1]) if times and time != row.time else time)
    return times


def _set_spans_back(connection: Connection, now: int) -> None:
    """When a watch with a wrong start really ran is unknown, so its time becomes a gap."""
    limit = now + _TOLERANCE
    connection.execute(watches.delete().where(watches.c.since > limit))
    connection.execute(losses.delete().where(losses.c.since > limit))
    connection.execute(clusters.update().where(clusters.c.since > limit).values(since=now))
    # What was removed or left out lies before the first watch that is still known, or within it.
    first_end = sql.select(sql.func.coalesce(sql.func.min(watches.c.until), now)).scalar_subquery()
    connection.execute(losses.update().where(losses.c.since == 0, losses.c.until > limit).values(until=first_end))
    for table in (watches, losses, clusters):
        connection.execute(table.update().where(table.c.until > limit).values(until=now))
