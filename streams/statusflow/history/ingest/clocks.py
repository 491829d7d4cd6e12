"""Corrects the times that were stored while a clock ran ahead.

An entry that is dated in the future would remain the latest of its root until that date, and the time up to it would
count as observed or as a gap. But a right history also seems to lie in the future when the present clock is behind.
Moving an entry cannot be undone, so nothing is moved unless the history itself shows that a clock was ahead.

Only the columns of an entry change. Its body keeps the event as it came.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from statusflow.engine.state.rewinding import TOLERANCE_SECONDS
from statusflow.history.ingest.batch import Heard
from statusflow.history.ingest.pending_entries import storable
from statusflow.history.queries.selecting import chunks
from statusflow.history.storage.schema import clusters, entries, losses, milliseconds, roots, watches
from statusflow.model.health import Health

_TOLERANCE = milliseconds(TOLERANCE_SECONDS)
_LONGEST_FAULT = milliseconds(7 * 86400)
"""A clock is not expected to run ahead for longer than this."""
_FAR_AHEAD = milliseconds(30 * 86400)
"""A time that is nearer than this may well be right, and the present clock behind."""
_VERSION = ("first_seen", "sequence", "version", "form")

log = logging.getLogger(__name__)


class Stretch(NamedTuple):
    """The first and the last of the stored times that lie in the future, in milliseconds."""

    since: int
    until: int


def corrected(connection: Connection, heard: Heard, now: float | None) -> Heard:
    """Returns the heartbeat with times that can be stored. `now` is None if this process's clock is not trusted.

    A heartbeat from the far future is dated `now`, unless it continues a watch that is already stored as going on
    after `now`. A watch that claims to have begun after its own heartbeat gets an earlier start.
    """
    until, same_cluster = heard.until, watches.c.cluster == storable(heard.cluster)
    if now and milliseconds(until - now) > _FAR_AHEAD:
        goes_on = sql.exists().where(same_cluster, watches.c.until > milliseconds(now) + _TOLERANCE)
        until = until if connection.scalar(sql.select(goes_on)) else now
    if not heard.watching_since or heard.watching_since <= until:
        return heard._replace(until=until)
    # The real start of the watch is unknown. If another heartbeat came a moment ago, this one continues its watch.
    time = milliseconds(until)
    recent = same_cluster, watches.c.since <= time, watches.c.until >= time - _TOLERANCE
    since = connection.scalar(sql.select(sql.func.max(watches.c.since)).where(*recent))
    return Heard(heard.cluster, until, since / 1000 if since else until)


def set_back(connection: Connection, now: int) -> int | None:
    """Moves what was stored under a clock that ran ahead to `now` or before it.

    Returns the earliest time at which the state of a root may have changed, or None if nothing was moved.
    """
    if not (stretch := stretch_ahead(connection, now)):
        return None
    earliest = _set_entries_back(connection, now, stretch.until - now)
    _set_spans_back(connection, now)
    return earliest


def stretch_ahead(connection: Connection, now: int) -> Stretch | None:
    """Returns the part of the history that lies after `now`, if it was stored under a clock that ran ahead.

    Returns None if there is no such part, or if a present clock that is behind would explain it as well.
    """
    limit = now + _TOLERANCE
    times = entries.c.time, watches.c.since, watches.c.until, clusters.c.since, clusters.c.until
    # A loss counts only when nothing else is in the future, because expiry dates one a whole retention earlier.
    stretch = _stretch_after(connection, limit, times) or _stretch_after(connection, limit, [losses.c.until])
    if not stretch:
        return None
    # A leap of the clock breaks every watch. So if one runs on through the present, this time has already passed.
    if connection.scalar(sql.select(sql.exists().where(watches.c.since <= limit, watches.c.until > limit))):
        return None
    length = stretch.until - stretch.since
    if length >= min(_LONGEST_FAULT, _age_of_earlier_history(connection, now)):
        return None
    return stretch if stretch.since - now > _FAR_AHEAD or _fills_last_break(connection, now, length) else None


def _stretch_after(connection: Connection, limit: int, columns: Iterable[sql.Column[int]]) -> Stretch | None:
    # Each is a subquery of its own, since SQLite answers only a lone minimum or maximum from the index.
    ends = (
        sql.select(end(column)).where(column > limit).scalar_subquery()
        for column in columns
        for end in (sql.func.min, sql.func.max)
    )
    times = [time for time in connection.execute(sql.select(*ends)).one() if time is not None]
    return Stretch(min(times), max(times)) if times else None


def _age_of_earlier_history(connection: Connection, now: int) -> int:
    """Returns how long before `now` the history began.

    Entries that were stored after the last one in the future do not count, since a slow clock may have dated them.
    """
    oldest = sql.select(entries.c.time).where(entries.c.time <= now).order_by(entries.c.time).limit(1)
    if last := connection.scalar(sql.select(sql.func.max(entries.c.number)).where(entries.c.time > now + _TOLERANCE)):
        oldest = oldest.where(entries.c.number < last)
    return now - (connection.scalar(oldest) or now)


def _fills_last_break(connection: Connection, now: int, length: int) -> bool:
    """Tells whether every cluster with a watch in the future is watched now, after a break of the given length.

    A clock that leaps ahead and returns leaves just such a break, because it dates that time in the future.
    """
    limit, watch = now + _TOLERANCE, watches.c

    def fills(cluster: str) -> bool:
        past = sql.select(watches).where(watch.cluster == cluster, watch.since <= limit)
        match connection.execute(past.order_by(watch.since.desc()).limit(2)).all():
            case [present, before] if present.until >= now - _TOLERANCE:
                return bool(abs(present.since - before.until - length) <= _TOLERANCE)
            case _:
                return False

    ahead = set(connection.scalars(sql.select(watch.cluster).where(watch.since > limit)))
    # A stretch within the tolerance would match the break of any quick restart.
    return length > _TOLERANCE and bool(ahead) and all(map(fills, ahead))


def _set_entries_back(connection: Connection, now: int, lead: int) -> int:
    """Moves the entries in the future back by about `lead`. Returns the earliest new time, or `now` if none moved."""
    limit, entry, earliest = now + _TOLERANCE, entries.c, now
    columns = sql.select(entry.number, entry.root, entry.time, entry.health, *(entry[name] for name in _VERSION))
    for numbers in chunks(set(connection.scalars(sql.select(entry.root).where(entry.time > limit)))):
        found = connection.execute(columns.where(entry.root.in_(numbers)).order_by(entry.root, entry.number)).all()
        repeats: set[int] = set()
        moves, lives = [], []
        for root, group in groupby(found, key=lambda row: row.root):
            rows = list(group)
            ordered = _in_true_order(rows, limit)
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


def _in_true_order(rows: Iterable[sql.Row[Any]], limit: int) -> list[sql.Row[Any]]:
    """Takes one root's entries in the order in which they were stored, and sorts them in the order they happened.

    An event that was set back can be delivered again with its wrong time. That second copy is left out.
    """
    sights: dict[int, int] = {}
    kept: dict[tuple[int, ...], list[sql.Row[Any]]] = {}
    for row in rows:
        place = sights.setdefault(row.first_seen, len(sights)), row.sequence, row.version, row.form
        if row.time <= limit or place not in kept:
            kept.setdefault(place, []).append(row)
    return [row for place in sorted(kept) for row in kept[place]]


def _times(ordered: Sequence[sql.Row[Any]], now: int, lead: int) -> list[int]:
    """Returns a time for each of one root's entries, which are given in the order in which they happened.

    An entry that is not in the future keeps its time. From the others `lead` is subtracted, which is how far the clock
    was ahead. Each result is then adjusted so that the entry stays between the one before it and the one after it.
    """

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
    """Ends at `now` every span that reaches into the future, and deletes the watches and losses that begin there.

    Nothing tells when such a watch really ran, so that time becomes a gap.
    """
    limit = now + _TOLERANCE
    connection.execute(watches.delete().where(watches.c.since > limit))
    connection.execute(losses.delete().where(losses.c.since > limit))
    connection.execute(clusters.update().where(clusters.c.since > limit).values(since=now))
    # What was removed or left out lies before the first watch that is still known, or within it.
    first_end = sql.select(sql.func.coalesce(sql.func.min(watches.c.until), now)).scalar_subquery()
    connection.execute(losses.update().where(losses.c.since == 0, losses.c.until > limit).values(until=first_end))
    for table in (watches, losses, clusters):
        connection.execute(table.update().where(table.c.until > limit).values(until=now))
