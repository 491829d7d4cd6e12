"""Decodes an event or a record, and builds the rows that store it."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from statusflow.diagnosis.catalogue import fault_of
from statusflow.engine.evaluate import recent_history
from statusflow.engine.state import keys
from statusflow.history.storage import compression
from statusflow.history.storage.schema import EntryForm, milliseconds, number_of
from statusflow.incidents import groupings
from statusflow.model import event_types, messages, wire
from statusflow.model.reasons import Fault
from statusflow.model.times import parse_time
from statusflow.records.entries import id_of
from statusflow.records.events import AnyEventData

_LARGEST = 2**62
_RECORD_FIELDS = frozenset(messages.Snapshot.model_fields)


class _Data(AnyEventData, frozen=True):
    initial: bool = False
    cause: wire.Cause | None = None


class _Envelope(msgspec.Struct, gc=False):
    """An event of any type, so that a type which a later release adds is stored too."""

    type: str
    data: msgspec.Raw


class _Event(NamedTuple):
    type: str
    data: _Data
    data_json: msgspec.Raw


class _Past(msgspec.Struct, gc=False):
    history: list[wire.HistoryEntry]


_envelope, _data = msgspec.json.Decoder(_Envelope).decode, msgspec.json.Decoder(_Data).decode
_fields, _past = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode, msgspec.json.Decoder(_Past).decode


@dataclass(slots=True)
class PendingEntry:
    value: bytes
    snapshot: wire.Snapshot
    event: _Event | None
    id: str
    root: int
    time: int
    first_seen: int

    def may_differ_from(self, row: dict[str, Any]) -> bool:
        """Tells whether the root's row needs an update. The fields that are not compared are part of its id."""
        resource = self.snapshot.resource
        known = row.get("name"), row.get("is_part"), row.get("created") is None
        return known != (resource.name, resource.part_of is not None, resource.created is None)

    def root_row(self) -> dict[str, Any]:
        resource, created = self.snapshot.resource, parse_time(self.snapshot.resource.created or "")
        names = {name: storable(getattr(resource, name)) for name in ("cluster", "kind", "namespace", "name", "uid")}
        return {
            "number": self.root,
            "id": self.id,
            "api_group": storable(resource.group),
            **names,
            "is_part": resource.part_of is not None,
            "created": None if created is None else milliseconds(created),
        }

    def label_set(self) -> tuple[int, str]:
        return _label_set(tuple(self.snapshot.resource.labels.items()))

    def own_history(self) -> list[wire.HistoryEntry]:
        """Returns the `history` of a record. An event has none."""
        return self.snapshot.history if isinstance(self.snapshot, wire.Record) else []

    def history_after(self, history: list[wire.HistoryEntry]) -> list[wire.HistoryEntry]:
        """Returns the record's `history` after this event.

        An event does not carry the history, but shows what was added.
        """
        if not self.event:
            return history
        type, data, _ = self.event
        if type == event_types.CHANGED:
            return recent_history.after_change(history, data.updated, data)
        if type == event_types.CONTAINER_FAILED and data.cause:
            return recent_history.after_crash(history, data.updated, data.cause)
        return history

    def record(self, history: list[wire.HistoryEntry]) -> bytes:
        """Returns the record as it was after the event. A message that is a record already is returned as it came."""
        if not self.event:
            return self.value
        record: dict[str, Any] = _fields(self.event.data_json)
        for name in record.keys() - _RECORD_FIELDS:
            del record[name]
        record["history"] = history
        return wire.encode_json(record)

    def entry_row(self, history: list[wire.HistoryEntry]) -> dict[str, Any]:
        """Returns the row of the `entries` table. `history` is used only for an event."""
        data, event = self.snapshot, self.event
        cause = data.causes[0] if data.causes else None
        body = compression.pack(self.record(history), self.value if event else b"")
        return {
            "root": self.root,
            "time": self.time,
            "first_seen": self.first_seen,
            "sequence": data.sequence,
            "version": data.version,
            "form": int(EntryForm.EVENT if event else EntryForm.REVISION),
            "type": event and storable(event.type),
            "initial": bool(event and event.data.initial),
            "health": data.health.value,
            "previous_health": event.data.previous.health.value if event and event.data.previous else None,
            "status": storable(data.status),
            "reason": storable(data.reason),
            "available": data.available,
            "gpus": min(max(data.gpus or 0, 0), _LARGEST),
            "stuck": data.stuck,
            "flapping": data.flapping,
            "cause": cause and storable(cause.reason),
            "cause_kind": cause and storable(cause.kind),
            "node": cause and cause.node and storable(cause.node),
            "infrastructure": bool(cause and fault_of(cause) is Fault.INFRASTRUCTURE),
            "label_set": self.label_set()[0],
            "body": body,
            "stands_alone": _stands_alone(data),
            "crashed": data.recent_crash is not None,
        }


def of_event(value: bytes) -> PendingEntry | None:
    """Returns None if the message is no event."""
    try:
        # The value is decoded as text first, because msgspec does not check that the fields it skips are UTF-8.
        envelope = _envelope(value.decode())
        data = _data(envelope.data)
        return _pending_entry(value, data, _Event(envelope.type, data, envelope.data))
    except (ValueError, RecursionError):
        return None


def of_record(value: bytes) -> PendingEntry | None:
    """Returns None if the message is no record."""
    try:
        return _pending_entry(value, wire.decode_record(value.decode()), None)
    except (ValueError, RecursionError):
        return None


def history_in(body: bytes) -> list[wire.HistoryEntry]:
    return _past(compression.unpack(body).record).history


def snapshot_in(body: bytes) -> wire.Snapshot:
    return wire.decode_record(compression.unpack(body).record)


def storable(text: str) -> str:
    """Makes a text fit for a column.

    PostgreSQL refuses a NUL, and a key that is too long for its index. The entry's body keeps the whole text.
    """
    return text[:500].replace("\0", "\ufffd")


def _stands_alone(record: wire.Snapshot) -> bool:
    episode, resource = record.episode, record.resource
    if not episode or episode.ended or episode.origin:
        return False
    owner_kind = resource.owner.kind if resource.owner else ""
    return groupings.shares_only_by_origin((resource.group, resource.kind), owner_kind)


def _pending_entry(value: bytes, snapshot: wire.Snapshot, event: _Event | None) -> PendingEntry | None:
    time, first_seen = parse_time(snapshot.updated), parse_time(snapshot.first_seen)
    if time is None or first_seen is None or not (0 < snapshot.sequence < _LARGEST and 0 < snapshot.version < _LARGEST):
        return None
    id = id_of(keys.record_key(snapshot.resource))
    return PendingEntry(value, snapshot, event, id, number_of(id), milliseconds(time), milliseconds(first_seen))


@lru_cache(maxsize=4096)
def _label_set(labels: tuple[tuple[str, str], ...]) -> tuple[int, str]:
    text = wire.encode_json({storable(name): storable(value) for name, value in sorted(labels)})
    return number_of(hashlib.blake2b(text).hexdigest()), text.decode()
