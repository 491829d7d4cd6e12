"""Stores a batch in one transaction. An event is stored once, however often and through whichever replica it comes."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from statusflow._util import wall_clock
from statusflow.engine.evaluate import recent_history
from statusflow.engine.state.rewinding import TOLERANCE_SECONDS
from statusflow.history.ingest import clocks, missing_roots, pending_entries, restarts
from statusflow.history.ingest.batch import Heard, HistoryBatch, ReadPosition
from statusflow.history.ingest.pending_entries import PendingEntry, storable
from statusflow.history.queries.selecting import chunks, latest_entry
from statusflow.history.storage import schema
from statusflow.history.storage.database import Database, OtherCopy, copy_of, insert, insert_new, insert_or_replace
from statusflow.history.storage.schema import EntryForm, entries, milliseconds, roots
from statusflow.model import wire
from statusflow.model.health import Health

_HEAD = (entries.c.time, entries.c.form, entries.c.sequence, entries.c.version, entries.c.body)

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Head:
    """The latest stored state of a root, among the entries that share one `first_seen`."""

    announced: int = 0
    """The sequence of its last event. An event at or below it is a repeat."""
    sequence: int = 0
    version: int = 0
    history: list[wire.HistoryEntry] = field(default_factory=list)
    time: int = 0


@dataclass(slots=True)
class _Root:
    row: dict[str, Any]
    stored: dict[str, Any] | None = None
    time: int = -1
    """The time of the root's latest entry that this writer knows."""
    heads: dict[int, _Head] = field(default_factory=dict)
    """By `first_seen`."""
    ends_unannounced: bool = False
    """The root's latest entry is not an event."""
    last_event: tuple[int, bytes] | None = None
    """The `first_seen` and the body of its last stored event, unless it has ended or the batch has added an event."""


def store(
    database: Database, batch: HistoryBatch, copy: str | None = None, *, may_use_reserve: bool = False
) -> float | None:
    """Stores the batch, and returns the earliest time that it affects, if any.

    `copy` names the copy of the database that holds all earlier batches.
    """
    events = _pending_entries(batch.events, pending_entries.of_event)
    revisions, records = (
        _pending_entries(batch.revisions, pending_entries.of_record),
        _pending_entries(batch.records, pending_entries.of_record),
    )
    with database.writing(may_use_reserve=may_use_reserve) as connection:
        if copy is not None and copy_of(connection) != copy:
            raise OtherCopy(f"{database.name} has restarted, failed over or been restored")
        writer = _Writer(connection, [*events, *revisions, *records])
        writer.write(events, revisions, records, follows_restart=batch.follows_restart)
        now = wall_clock.now() if batch.trusts_clock else None
        _note_heard(connection, [clocks.corrected(connection, heard, now) for heard in batch.heard], writer.spans)
        losses = [(milliseconds(since), milliseconds(until), reason) for since, until, reason in batch.losses]
        _widen(
            connection, schema.losses, [dict(zip(("since", "until", "reason"), loss, strict=True)) for loss in losses]
        )
        _note_places(connection, batch.places)
        insert_new(connection, schema.claims, [claim._asdict() for claim in batch.claims])
        if batch.presence:
            missing_roots.mark(connection, batch.presence)
        missing_roots.unmark(connection, batch.appeared)
        set_back = now and clocks.set_back(connection, milliseconds(now))
    times = [pending.time / 1000 for pending in (*events, *revisions, *records)] + [loss.since for loss in batch.losses]
    times += [*(batch.presence.last_heard.values() if batch.presence else ()), *([set_back / 1000] if set_back else ())]
    return min(times, default=None)


def _pending_entries(values: Sequence[bytes], read: Callable[[bytes], PendingEntry | None]) -> list[PendingEntry]:
    found = [pending for pending in map(read, values) if pending]
    if len(found) < len(values):
        log.warning("The history skipped %d messages that statusflow did not write", len(values) - len(found))
    return found


class _Writer:
    def __init__(self, connection: Connection, concerned: Sequence[PendingEntry]) -> None:
        self.rows: list[dict[str, Any]] = []
        self.spans: dict[str, tuple[int, int]] = {}
        """The earliest and the latest time of the rows, by cluster."""
        self._connection = connection
        self._label_sets: dict[int, str] = {}
        self._roots: dict[int, _Root] = {}
        # A root that was quiet when the history began has a revision only.
        head = sql.func.coalesce(latest_entry(forms=[EntryForm.EVENT]), latest_entry(forms=[EntryForm.REVISION]))
        columns = entries.c.first_seen, entries.c.number == latest_entry(), *_HEAD
        query = sql.select(*columns, roots).select_from(roots.join(entries, entries.c.number == head))
        names = roots.c.keys()
        for numbers in chunks({pending.root for pending in concerned}):
            for first_seen, is_latest, *rest in connection.execute(query.where(roots.c.number.in_(numbers))).all():
                stored, last = dict(zip(names, rest[len(_HEAD) :], strict=True)), _head_of(*rest[: len(_HEAD)])
                root = self._roots[stored["number"]] = _Root(dict(stored), stored, max(last.time, stored["ended"] or 0))
                root.heads[first_seen], root.ends_unannounced = last, not (last.announced and is_latest)
                root.last_event = (first_seen, rest[len(_HEAD) - 1]) if stored["ended"] is None else None

    def write(
        self,
        events: Sequence[PendingEntry],
        revisions: Sequence[PendingEntry],
        records: Sequence[PendingEntry],
        *,
        follows_restart: bool,
    ) -> None:
        announced = {(pending.root, pending.first_seen, pending.snapshot.version) for pending in events}
        unannounced = [
            pending
            for pending in records
            if pending.snapshot.version > self._head(pending).version
            and (pending.root, pending.first_seen, pending.snapshot.version) not in announced
        ]
        versions: defaultdict[tuple[int, int], list[PendingEntry]] = defaultdict(list)
        for pending in (*revisions, *records):
            versions[pending.root, pending.first_seen].append(pending)
        for pending in events:
            head, sequence = self._head(pending), pending.snapshot.sequence
            if sequence > head.announced:
                head.history = pending.history_after(head.history if head.sequence < sequence else [])
                head.history = self._with_deleted_pods(
                    pending, head.history, versions[pending.root, pending.first_seen]
                )
                head.announced = head.sequence = sequence
                # An entry that was set back has only an estimated time, and its successor must not come before it.
                if 0 < head.time - pending.time <= milliseconds(TOLERANCE_SECONDS):
                    pending.time = head.time
                head.time = pending.time
                self._add(self._continued(pending, head.history) if follows_restart else pending, head.history)
        self._drop_early_revisions()
        for pending in (*revisions, *unannounced):
            if (pending.root, pending.first_seen, pending.snapshot.version) not in announced:
                self._add(pending, [])  # the index drops its repeats
        self._insert()

    def _with_deleted_pods(
        self, event: PendingEntry, history: list[wire.HistoryEntry], versions: Sequence[PendingEntry]
    ) -> list[wire.HistoryEntry]:
        """Notes in the history which crashed Pods were gone by the time of the event. Only a record shows that."""
        if not any(entry.crash and entry.cause and not entry.cause.gone for entry in history):
            return history
        if earlier := [one for one in versions if one.snapshot.version <= event.snapshot.version]:
            known = max(earlier, key=lambda one: one.snapshot.version).own_history()
        elif self._root(event).ends_unannounced:
            known = self._stored_history(event)
        else:
            return history
        noted = recent_history.without_pods(history, [entry.cause.name for entry in history if entry.cause])
        return [gone if gone in known else entry for entry, gone in zip(history, noted, strict=True)]

    def _stored_history(self, event: PendingEntry) -> list[wire.HistoryEntry]:
        """Returns the history in the last stored entry before the event."""
        entry = entries.c
        before = entry.root == event.root, entry.first_seen == event.first_seen, entry.version <= event.snapshot.version
        query = sql.select(entry.body).where(*before, entry.form != EntryForm.VANISHED)
        body = self._connection.scalar(query.order_by(*(column.desc() for column in schema.ROOT_ORDER)).limit(1))
        return pending_entries.history_in(body) if body else []

    def _continued(self, pending: PendingEntry, history: list[wire.HistoryEntry]) -> PendingEntry:
        root = self._root(pending)
        if not root.last_event or root.last_event[0] == pending.first_seen:
            return pending
        if restarts.is_repeat(pending, known := pending_entries.snapshot_in(root.last_event[1])):
            return restarts.as_revision(pending, history)
        root.last_event = None
        return restarts.as_change(pending, known)

    def _drop_early_revisions(self) -> None:
        """A record that was read before its event has been stored as a revision, which the event replaces."""
        if events := [row for row in self.rows if row["type"] and self._roots[row["root"]].ends_unannounced]:
            same = (entries.c[name] == sql.bindparam(name) for name in ("root", "time", "first_seen", "version"))
            self._connection.execute(entries.delete().where(*same, entries.c.form == EntryForm.REVISION), events)

    def _root(self, pending: PendingEntry) -> _Root:
        if not (root := self._roots.get(pending.root)):
            root = self._roots[pending.root] = _Root({"began": pending.time, "ended": None})
        return root

    def _head(self, pending: PendingEntry) -> _Head:
        root = self._root(pending)
        if pending.first_seen not in root.heads:
            found = None
            # After a restart that found a root unchanged, its entries since that first sight are all revisions.
            if root.stored and (pending.time <= root.time or (root.ends_unannounced and pending.snapshot.version > 1)):
                entry = entries.c
                same = (
                    entry.root == pending.root,
                    entry.first_seen == pending.first_seen,
                    entry.form != EntryForm.VANISHED,
                )
                last_event_first = entry.form, entry.sequence.desc(), entry.version.desc()
                earlier = sql.select(*_HEAD).where(*same).order_by(*last_event_first).limit(1)
                found = self._connection.execute(earlier).first()
            root.heads[pending.first_seen] = _head_of(*found) if found else _Head()
        return root.heads[pending.first_seen]

    def _add(self, pending: PendingEntry, history: list[wire.HistoryEntry]) -> None:
        self.rows.append(pending.entry_row(history))
        self._label_sets.update([pending.label_set()])
        root, time, is_deleted = self._root(pending), pending.time, pending.snapshot.health is Health.DELETED
        row = root.row
        # A revision can be of the same moment as the deletion that followed it.
        if time > root.time or (time == root.time and (pending.event or is_deleted or row["ended"] is None)):
            if pending.may_differ_from(row):
                row.update(pending.root_row())
            root.time, row["ended"] = time, (row["ended"] or time) if is_deleted else None
        row["began"] = min(row["began"], time)
        if time:  # a file may hold no times at all
            since, until = self.spans.get(row["cluster"], (time, time))
            self.spans[row["cluster"]] = min(since, time), max(until, time)

    def _insert(self) -> None:
        if not self.rows:
            return
        connection = self._connection
        insert_new(connection, entries, self.rows)
        label_sets = [{"number": number, "labels": labels} for number, labels in self._label_sets.items()]
        insert_new(connection, schema.label_sets, label_sets)
        changed = [root.row for root in self._roots.values() if root.time >= 0 and root.row != root.stored]
        insert_or_replace(connection, roots, changed)


def _head_of(time: int, form: int, sequence: int, version: int, body: bytes) -> _Head:
    return _Head(sequence if form == EntryForm.EVENT else 0, sequence, version, pending_entries.history_in(body), time)


def _note_heard(connection: Connection, heard: Iterable[Heard], spans: dict[str, tuple[int, int]]) -> None:
    watches: dict[tuple[str, int], int] = {}
    for one in heard:
        cluster, since, until = (
            storable(one.cluster),
            milliseconds(one.watching_since or one.until),
            milliseconds(one.until),
        )
        known = spans.get(cluster, (since, until))
        spans[cluster] = min(known[0], since), max(known[1], until)
        if one.watching_since:
            watches[cluster, since] = max(until, watches.get((cluster, since), 0))
    rows = [{"cluster": cluster, "since": since, "until": until} for cluster, (since, until) in spans.items()]
    _widen(connection, schema.clusters, rows)
    rows = [{"cluster": cluster, "since": since, "until": until} for (cluster, since), until in watches.items()]
    _widen(connection, schema.watches, rows)


def _note_places(connection: Connection, places: dict[tuple[str, int], ReadPosition]) -> None:
    """Stores the read positions.

    Any replica's position is safe, even an earlier one, because all below it is stored.
    """
    rows = [
        {"topic": topic, "partition": partition, **place._asdict(), "read_up_to": milliseconds(place.read_up_to)}
        for (topic, partition), place in places.items()
    ]
    insert_or_replace(connection, schema.positions, rows)


def _widen(connection: Connection, table: sql.Table, spans: Sequence[dict[str, Any]]) -> None:
    if spans:
        new, old = insert(connection, table), table.c
        values = {
            "since": sql.case((new.excluded.since < old.since, new.excluded.since), else_=old.since),
            "until": sql.case((new.excluded.until > old.until, new.excluded.until), else_=old.until),
        }
        connection.execute(new.on_conflict_do_update(index_elements=table.primary_key, set_=values), spans)
