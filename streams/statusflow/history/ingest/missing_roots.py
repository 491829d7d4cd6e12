"""Roots that the source no longer has, although it never reported them deleted."""

from collections.abc import Iterable

import sqlalchemy as sql
from sqlalchemy import Connection

from statusflow.engine.evaluate.recent_history import HISTORY_LENGTH
from statusflow.history.ingest.batch import PresenceCheck
from statusflow.history.queries.selecting import chunks, latest_entry
from statusflow.history.storage.database import insert
from statusflow.history.storage.schema import EntryForm, entries, milliseconds, number_of, roots
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.model.times import format_time
from statusflow.model.wire import encode_json
from statusflow.records.lossless import Lossless

_STATUS, _REASON = "Deleted", "Vanished"
_VANISHED = {
    "form": int(EntryForm.VANISHED),
    "health": Health.DELETED.value,
    "status": _STATUS,
    "reason": _REASON,
    "gpus": 0,
    **dict.fromkeys(("type", "previous_health", "available", "cause", "cause_kind", "node")),
    **dict.fromkeys(("initial", "stuck", "flapping", "infrastructure", "stands_alone", "crashed"), False),
}


def mark(connection: Connection, presence: PresenceCheck) -> None:
    columns = [column for column in entries.c if column.name not in ("number", "body")]
    marks = []
    for cluster, heard in presence.last_heard.items():
        known = [roots.c.cluster == cluster, roots.c.ended.is_(None), roots.c.began <= milliseconds(heard)]
        alive = connection.execute(sql.select(roots).where(*known))
        absent = (root for root in alive if root.id not in presence.present)
        gone = [root.number for root in absent if presence.covers((root.api_group, root.kind), root.namespace)]
        for numbers in chunks(gone):
            last = sql.select(*columns).select_from(roots.join(entries, entries.c.number == latest_entry()))
            for entry in connection.execute(last.where(roots.c.number.in_(numbers))).mappings():
                marks.append({**entry, **_VANISHED, "time": max(entry["time"], milliseconds(heard))})
    if marks:
        connection.execute(insert(connection, entries).on_conflict_do_nothing(), marks)
        ending = roots.update().where(roots.c.number == sql.bindparam("root")).values(ended=sql.bindparam("time"))
        connection.execute(ending, [{"root": mark["root"], "time": mark["time"]} for mark in marks])


def record_after(last: bytes, time: int) -> bytes:
    """Builds the record of a root that vanished at `time` from its last record.

    It looks like that of any deleted root.
    """
    record, when = Lossless.decode(last, wire.Record), format_time(time / 1000)
    end = wire.HistoryEntry(status=_STATUS, health=Health.DELETED, reason=_REASON, time=when)
    history = [*map(record.part, record.value.history), Lossless.of(end)]
    ended = record.replace(
        status=end.status,
        health=end.health,
        reason=end.reason,
        message="It was gone after a gap, and its deletion was not seen.",
        details={},
        causes=[],
        causes_total=0,
        unlisted_causes=None,
        recent_crash=None,
        chain=[],
        available=None,
        gpus=0,
        history=history[-HISTORY_LENGTH:],
        version=record.value.version + 1,
        stuck=False,
        flapping=False,
        truncated=False,
        since=when,
        health_since=when,
        updated=when,
    )
    return encode_json(ended.fields)


def unmark(connection: Connection, ids: Iterable[str]) -> None:
    """Takes back the marks of roots that have returned unchanged.

    They only seemed gone while `current` was rewritten.
    """
    last = sql.select(entries.c.number, entries.c.root).select_from(
        roots.join(entries, entries.c.number == latest_entry())
    )
    for numbers in chunks(map(number_of, ids)):
        ended = last.where(
            roots.c.number.in_(numbers), roots.c.ended.is_not(None), entries.c.form == EntryForm.VANISHED
        )
        if marks := connection.execute(ended).all():
            connection.execute(entries.delete().where(entries.c.number.in_([one.number for one in marks])))
            connection.execute(roots.update().where(roots.c.number.in_([one.root for one in marks])).values(ended=None))
