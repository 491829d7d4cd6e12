"""Recognises each sender's envelope, and takes the objects out of it."""

import base64
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from statusflow._util.decoding import NOT_TEXT, text_of
from statusflow.ingest.envelopes import cloudpods
from statusflow.ingest.events import NULL, Decoded, Heartbeat, Metadata, Rejected, Skipped, WatchEvent, group_of
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.ingest.masking.patterns import mask
from statusflow.model.times import parse_time
from statusflow.model.wire import Watches

MAX_OBJECT_BYTES = 16 * 2**20
MAX_CLUSTER_LENGTH = 253
MAX_PROBLEM_LENGTH = 500
MAX_WATCHES_BYTES = 256 * 1024
MAX_REJECTIONS = 10
"""This many rejections of one record or document are reported separately."""
_SMALLEST_ENTRY = 64
"""In bytes. No object with a name and a uid is shorter."""
_FEW_ENTRIES = 1000

_TYPES = {
    **dict.fromkeys(("ADDED", "ADD", "CREATE"), "ADDED"),
    **dict.fromkeys(("MODIFIED", "UPDATE"), "MODIFIED"),
    **dict.fromkeys(("DELETED", "DELETE"), "DELETED"),
}
_KNATIVE = "dev.knative.apiserver."
_KUBEWATCH = "KUBERNETES_TOPOLOGY_CHANGE"


class _Envelope(msgspec.Struct, gc=False):
    """The fields that tell the forms apart. Each is loosely typed, since a bare object may use the same name."""

    type: Any = None
    object: msgspec.Raw = NULL
    cluster: Any = None
    time: Any = None
    epoch: Any = None
    watching_since: Any = None  # a heartbeat
    problem: Any = None
    watches: msgspec.Raw = NULL
    raw_object: msgspec.Raw = NULL  # the Python client, whose `object` is snake_case
    resource: Any = None  # Cloudpods
    event_type: Any = None
    kind: Any = None  # a bare object or a list
    api_version: Any = msgspec.field(default=None, name="apiVersion")
    items: msgspec.Raw | msgspec.UnsetType = msgspec.UNSET
    involved_object: msgspec.Raw = msgspec.field(default=NULL, name="involvedObject")
    cluster_name: Any = msgspec.field(default=None, name="clusterName")
    specversion: Any = None  # a structured CloudEvent
    data: msgspec.Raw = NULL
    data_base64: Any = None


class _Payload(Fields):
    """The `data` of Argo Events (type, body) and of kubewatch (the rest)."""

    type: Any = None
    body: msgspec.Raw = NULL
    operation: Any = None
    kind: Any = None
    api_version: Any = None
    obj: msgspec.Raw = NULL


class _Parts(Fields):
    api_version: Any = None
    kind: Any = None
    metadata: Metadata | None = None
    spec: msgspec.Raw = NULL
    status: msgspec.Raw = NULL
    final_state: msgspec.Raw = msgspec.field(default=NULL, name="Obj")  # client-go's wrapper for a missed delete


class _OddParts(_Parts):
    """The parts of an object whose metadata holds a value of the wrong type."""

    metadata: Any = None


class _WatchEvent(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The usual form, as the API server and `collect` send it. It is read together with its object, in one pass."""

    type: Literal["ADDED", "MODIFIED", "DELETED"]
    object: _Parts
    cluster: Any = None
    time: Any = None
    epoch: Any = None


class _Unread(msgspec.Struct, gc=False):
    """Matches any object and keeps nothing of it, so that entries can be counted in little memory."""


_envelope = msgspec.json.Decoder(_Envelope).decode
_watch_event = msgspec.json.Decoder(_WatchEvent).decode
_payload = msgspec.json.Decoder(_Payload).decode
_parts = msgspec.json.Decoder(_Parts).decode
_odd_parts = msgspec.json.Decoder(_OddParts, float_hook=float).decode
_raw_entries = msgspec.json.Decoder(list[msgspec.Raw] | None).decode
_unread_entries = msgspec.json.Decoder(list[_Unread | int | float | str | bool | None] | None).decode
_metadata = Reader(Metadata)


def decode(
    value: bytes | msgspec.Raw, headers: Mapping[str, str] | None = None, few: int = _FEW_ENTRIES
) -> list[Decoded]:
    """Decodes everything in one record or document. It never raises, and rejects only the bad items of a list.

    A list with up to `few` entries is never refused for having entries that are too short.
    """
    try:
        if headers and "ce_type" in headers and "cloudevents" not in headers.get("content-type", "").lower():
            found = [_cloud_event(headers["ce_type"], msgspec.Raw(value))]
            return _stamped(found, None, headers.get("ce_time"))
        if usual := _decode_usual(value):
            return usual
        try:
            envelope = _envelope(value)
        except msgspec.DecodeError:
            return _decode_unusual(bytes(value))
        return _stamped(_unwrap(envelope, value, few), envelope.cluster, envelope.time, envelope.epoch)
    except (Rejected, ValueError, RecursionError) as error:
        return [rejection(error).with_traceback(None)]  # a traceback would keep its frames, and all that they hold


def rejection(error: Exception) -> Rejected:
    """Turns an error from reading JSON into a rejection that the sender can understand."""
    if isinstance(error, Rejected):
        return error
    if isinstance(error, RecursionError):
        return Rejected("TooDeep", "the JSON is nested too deeply")
    if isinstance(error, UnicodeError) or "UTF-8" in str(error):
        return Rejected("Malformed", NOT_TEXT)
    if isinstance(error, msgspec.ValidationError):
        return Rejected("UnknownForm", f"not a watch event: {error}")
    return Rejected("Malformed", f"not JSON: {str(error).removeprefix('JSON is malformed: ')}")


def _decode_usual(value: bytes | msgspec.Raw) -> list[Decoded] | None:
    """The fast path. It gives None for another form or a flawed event, so that the general path names the flaw."""
    try:
        event = _watch_event(value)
    except (ValueError, RecursionError):
        return None
    if len(value) > MAX_OBJECT_BYTES or event.object.final_state is not NULL:
        return None
    found = _of_parts(event.type, event.object, msgspec.Raw(value))
    if isinstance(found, WatchEvent):
        found.is_wrapped = True
    return _stamped([found], event.cluster, event.time, event.epoch)


def _decode_unusual(value: bytes) -> list[Decoded]:
    """Decodes a record that has a byte order mark, is in UTF-16, or is an array of events. Raises for anything else."""
    text = text_of(value).encode().strip()
    if not text:
        raise Rejected("Malformed", "the record is empty")
    if text.startswith(b"["):
        return [item for entry in _entries(text, _FEW_ENTRIES) for item in _decode_entry(entry)]
    envelope = _envelope(text)
    return _stamped(_unwrap(envelope, text, _FEW_ENTRIES), envelope.cluster, envelope.time, envelope.epoch)


def _entries(array: bytes | msgspec.Raw, few: int) -> list[msgspec.Raw]:
    """Splits an array. Each entry costs hundreds of bytes, so it counts them first and refuses too many short ones."""

    def check(count: int) -> None:
        if count > max(few, len(array) // _SMALLEST_ENTRY):
            raise Rejected("UnknownForm", f"a list of {count:,} entries, which are too short to be objects")

    try:
        check(len(_unread_entries(array) or ()))
    except msgspec.ValidationError:  # an array among them, or a number out of range
        check(bytes(array).count(b",") - bytes(array).count(b":"))
    check(len(entries := _raw_entries(array) or []))
    return entries


def abridged(rejections: list[Rejected]) -> list[Rejected]:
    """Keeps the first rejections of one record or document, and replaces the rest with one summary."""
    if len(rest := rejections[MAX_REJECTIONS:]) < 2:
        return rejections
    summary = Rejected(rest[0].reason, f"{len(rest):,} more entries are rejected; the first of them: {rest[0].message}")
    return [*rejections[:MAX_REJECTIONS], summary]


def _decode_entry(entry: msgspec.Raw) -> list[Decoded]:
    if not _is_object(entry):
        return [Rejected("UnknownForm", "an array entry is not a JSON object")]
    return decode(entry, few=1)  # the array has had the allowance for the whole record


def _unwrap(envelope: _Envelope, value: bytes | msgspec.Raw, few: int) -> list[Decoded]:
    if envelope.specversion is not None:
        return [_cloud_event(envelope.type, _data(envelope))]
    if isinstance(envelope.kind, str):
        if envelope.kind.endswith("List") and envelope.items is not msgspec.UNSET:
            kind = envelope.kind.removesuffix("List")
            return [decode_item(item, envelope.api_version, kind) for item in _entries(envelope.items, few)]
        # Beside `kind` these are the object's own fields, not an envelope's.
        envelope.cluster = envelope.time = envelope.epoch = None
        return [_object("MODIFIED", msgspec.Raw(value))]
    if envelope.event_type is not None:
        return [cloudpods.event(envelope.resource, _type(envelope.event_type), _checked(envelope.object))]
    if envelope.type == "BOOKMARK":
        return [_heartbeat(envelope)]
    if envelope.type == "ERROR":
        return [Skipped("error")]
    if envelope.involved_object != NULL:
        envelope.cluster, envelope.time, envelope.epoch = envelope.cluster_name, None, None
        return [_object("MODIFIED", msgspec.Raw(value), "v1", "Event")]  # kubernetes-event-exporter leaves its kind out
    if envelope.type is None and envelope.object == NULL:
        raise Rejected("UnknownForm", "neither a watch event (type, object) nor an object (apiVersion, kind)")
    return [_object(_type(envelope.type), envelope.object if envelope.raw_object is NULL else envelope.raw_object)]


def _heartbeat(envelope: _Envelope) -> Heartbeat:
    return Heartbeat(
        cluster=envelope.cluster or None,  # checked with the other stamps
        time=_seconds("time", envelope.time),
        watching_since=_seconds("watching_since", envelope.watching_since),
        problem=mask(envelope.problem)[:MAX_PROBLEM_LENGTH] if isinstance(envelope.problem, str) else None,
        watches=_watches(envelope.watches),
    )


def _watches(value: msgspec.Raw) -> list[Watches] | None:
    if len(value) > MAX_WATCHES_BYTES:  # a worker passes it on, to a topic that takes only small messages
        raise Rejected("TooLarge", f"`watches` takes more than {MAX_WATCHES_BYTES >> 10} KiB")
    try:
        return None if value == NULL else msgspec.json.decode(value, type=list[Watches])
    except msgspec.ValidationError:
        raise Rejected("InvalidField", "`watches` must be a list of {namespaces, selector, current, behind}") from None


def _stamped(found: list[Decoded], cluster: object, time: object, epoch: object = None) -> list[Decoded]:
    if cluster is None and time is None and epoch is None:
        return found
    if not (cluster is None or (isinstance(cluster, str) and len(cluster) <= MAX_CLUSTER_LENGTH)):
        raise Rejected("InvalidField", f"`cluster` must be text of at most {MAX_CLUSTER_LENGTH} characters")
    stamps = cluster or None, _seconds("time", time), _seconds("epoch", epoch)
    for item in found:
        if isinstance(item, WatchEvent):
            item.cluster, item.time, item.epoch = stamps
    return found


def _seconds(field: str, value: object) -> float | None:
    seconds = parse_time(value) if isinstance(value, str) else None
    if seconds is None and value not in (None, ""):
        raise Rejected("InvalidField", f"`{field}` must be an RFC 3339 time, such as 2026-03-02T09:00:00Z")
    return seconds


def _data(envelope: _Envelope) -> msgspec.Raw:
    if not isinstance(envelope.data_base64, str):
        return envelope.data
    try:
        return msgspec.Raw(base64.b64decode(envelope.data_base64, validate=True))
    except ValueError:
        raise Rejected("Malformed", "`data_base64` is not base64") from None


def _cloud_event(event_type: object, data: msgspec.Raw) -> Decoded:
    if isinstance(event_type, str) and event_type.startswith(_KNATIVE):
        mode, _, operation = event_type.removeprefix(_KNATIVE).partition(".")
        if mode != "resource":
            raise Rejected("NoStatus", "a Knative reference has no status: set `mode: Resource` on the ApiServerSource")
        return _object(_type(operation), data)
    if event_type == _KUBEWATCH:
        payload = _payload(data)
        if payload.obj == NULL:
            raise Rejected("MissingField", "this kubewatch event has no `obj`, as after a delete that it missed")
        return _object(_type(payload.operation), payload.obj, payload.api_version, payload.kind)
    if event_type == "resource":
        payload = _payload(data)
        return _object(_type(payload.type), payload.body)
    raise Rejected("UnknownForm", "a CloudEvent, but not from Knative's ApiServerSource, Argo Events or kubewatch")


def _type(word: object) -> str:
    if isinstance(word, str) and (known := _TYPES.get(word.upper())):
        return known
    raise Rejected("InvalidField", "the event's type must be ADDED, MODIFIED or DELETED")


def _is_object(raw: msgspec.Raw) -> bool:
    return bytes(memoryview(raw)[:64]).lstrip()[:1] == b"{"


def _too_large() -> Rejected:
    return Rejected("TooLarge", f"the object is larger than {MAX_OBJECT_BYTES >> 20} MiB")


def _checked(raw: msgspec.Raw) -> msgspec.Raw:
    if len(raw) > MAX_OBJECT_BYTES:
        raise _too_large()
    if not _is_object(raw):
        raise Rejected("MissingField", "the event has no `object`, or it is not a JSON object")
    return raw


def decode_item(raw: msgspec.Raw, api_version: object, kind: str) -> Decoded:
    """Decodes one item of a list as an ADDED event. An item may lack its kind, which is then that of the list."""
    try:
        item = _object("ADDED", raw, api_version, kind)
    except (Rejected, ValueError, RecursionError) as error:
        return rejection(error)
    if isinstance(item, WatchEvent):
        item.listed = True
    return item


def _object(event_type: str, raw: msgspec.Raw, api_version: object = None, kind: object = None) -> Decoded:
    """`api_version` and `kind` stand in where the sender leaves them out of the object."""
    parts = _parts_of(raw)
    if parts.final_state is not NULL and parts.kind is None:
        return _object(event_type, parts.final_state, api_version, kind)
    parts.api_version, parts.kind = parts.api_version or api_version, parts.kind or kind
    return _of_parts(event_type, parts, raw)


def _of_parts(event_type: str, parts: _Parts, raw: msgspec.Raw) -> Decoded:
    api_version, kind = parts.api_version, parts.kind
    if not (kind and api_version and isinstance(kind, str) and isinstance(api_version, str)):
        raise Rejected("MissingField", "the object has no `apiVersion` or no `kind`")
    group = group_of(api_version)
    if group == "meta.k8s.io":
        raise Rejected(
            "NoStatus",
            "a Table or PartialObjectMetadata has no status and no true kind: watch with `Accept: application/json`",
        )
    if kind == "Status" and not group:
        return Skipped("error")
    metadata = parts.metadata or Metadata()
    return WatchEvent(event_type, api_version, (group, kind), metadata, parts.spec, parts.status, raw)


def _parts_of(raw: msgspec.Raw) -> _Parts:
    if len(raw) > MAX_OBJECT_BYTES:
        raise _too_large()
    try:
        return _parts(raw)
    except msgspec.DecodeError:
        parts = _odd_parts(_checked(raw))
        parts.metadata = _metadata.convert(parts.metadata)
        return parts
