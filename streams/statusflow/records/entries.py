"""A record or an event as a reader keeps it: the JSON as it came, and the few fields that filters and order need."""

import hashlib
import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import attrgetter

import msgspec

from statusflow.diagnosis.catalogue import fault_of, reason_of
from statusflow.kinds.declaration import NODE
from statusflow.model import wire
from statusflow.model.health import WORST_FIRST, Health
from statusflow.records import overview
from statusflow.records.derived_fields import is_down, recent_crash
from statusflow.records.events import AnyEventData
from statusflow.records.lossless import Lossless
from statusflow.records.text import wording

Order = tuple[int, bool, str, str, str, str, str]
"""The sort key of a root: its harm from the worst, stuck ones first, then kind, cluster, namespace, name and id."""

ID_PATTERN = "^[0-9a-f]{20}$"

by_order = attrgetter("order")

_unwell = re.compile(rb'"health":\s*"(?:Degraded|Failed)"').search
_RANKS = {health: rank for rank, health in enumerate(WORST_FIRST)}


class _Event(msgspec.Struct, gc=False):
    """An event of any type, so that a type which a later release adds is read too."""

    data: AnyEventData


_snapshot, _event = msgspec.json.Decoder(wire.Snapshot).decode, msgspec.json.Decoder(_Event).decode


class Entry(msgspec.Struct, frozen=True, gc=False):
    json: bytes
    """The message as it came, with any fields that this release does not know."""
    id: str
    """The root's id. It is empty for an event."""
    order: Order
    recency: wire.Recency
    cluster: str
    group: str
    kind: str
    namespace: str
    name: str
    uid: str
    health: Health
    status: str
    since: str
    health_since: str
    stuck: bool
    flapping: bool
    crashed: bool
    """One of its containers has crashed within the last hour, whatever its health is now."""
    serving: str
    """What a list says of whether it serves. It is empty where a list says nothing."""
    gpus: int
    labels: tuple[str, ...]
    nodes: tuple[str, ...]
    """The Nodes that its causes name, listed or not. A Node lists itself."""
    fault: str
    """Whose fault its first cause is. It is empty if there is no cause."""
    reasons: tuple[str, ...]
    """The word and the code of its first cause, or its own reason if there is no cause."""
    is_part: bool
    was_troubled: bool
    """It is a top that is in trouble, or whose history may say that it was."""
    minor: bool
    """An overview leaves it out."""
    text: str
    """The text that a search looks through. It holds every word that a list shows of the root, except its age."""

    def snapshot(self) -> wire.Snapshot:
        """Decodes the record without its history, which is quicker."""
        return _snapshot(self.json)

    def record(self) -> wire.Record:
        return wire.decode_record(self.json)

    def lossless(self) -> Lossless[wire.Record]:
        """Decodes the record for a reader that will pass it on."""
        return Lossless.decode(self.json, wire.Record)


def id_of(key: str) -> str:
    """Returns the id of the root that has this key in the `current` topic."""
    return hashlib.blake2b(key.encode(errors="replace"), digest_size=10).hexdigest()


def is_id(text: str) -> bool:
    return bool(re.fullmatch(ID_PATTERN, text))


def as_json(name: str) -> bytes:
    """Returns the name as a JSON string. Searching records for these bytes is much quicker than decoding them all."""
    return msgspec.json.encode(name.encode(errors="replace").decode())


def of_record(id: str, value: bytes) -> Entry | None:
    """Returns None if the message is no record."""
    try:
        # The value is decoded as text first, because msgspec does not check that the fields it skips are UTF-8.
        return of_snapshot(_snapshot(value.decode()), value, id)
    except (ValueError, RecursionError):
        return None


def of_event(value: bytes) -> Entry | None:
    """Returns None if the message is no event."""
    try:
        data = _event(value.decode()).data
        return of_snapshot(data, value, "", data.previous.health if data.previous else None)
    except (ValueError, RecursionError):
        return None


def _was_troubled(snapshot: wire.Snapshot, json: bytes) -> bool:
    # Releases before 0.3 published no episode.
    return bool(snapshot.episode or snapshot.stuck or snapshot.flapping or _unwell(json))


def _harm_rank(snapshot: wire.Snapshot) -> int:
    """Ranks a root by its health. A root that is down comes first, unless an annotation lowers its severity."""
    rank, muting = _RANKS[snapshot.health], snapshot.resource.muting
    return rank - len(_RANKS) if is_down(snapshot) and not (muting and muting.severity) else rank


def fault_and_reasons(causes: Sequence[wire.Cause], own_reason: str) -> tuple[str, tuple[str, ...]]:
    """Returns an entry's `fault` and `reasons`."""
    if not causes:
        return "", _shared(own_reason)
    first = causes[0]
    return fault_of(first), _shared(first.reason, first.code or reason_of(first).code)


@lru_cache(maxsize=1024)
def _shared(*reasons: str) -> tuple[str, ...]:
    """A fleet has few different reasons, so its entries need not hold a tuple each."""
    return tuple(dict.fromkeys(reasons))


def _words_of_trouble(snapshot: wire.Snapshot, crash: wire.Cause | None) -> Iterator[str]:
    yield from wording.flags_of(snapshot)
    for cause in (*snapshot.causes, crash) if crash else snapshot.causes:
        yield from (
            wording.culprit_of(cause),
            cause.reason,
            cause.message,
            cause.signature or "",
            cause.exception or "",
        )
    if (more := wording.causes_total(snapshot) - 1) > 0:
        yield f"+{more:,} more"
    for code, pods in (snapshot.unlisted_causes or {}).items():
        yield from (code, *pods)


def _nodes_of_causes(snapshot: wire.Snapshot) -> Iterator[str]:
    yield from (cause.node or "" for cause in snapshot.causes)
    for pods in (snapshot.unlisted_causes or {}).values():
        yield from pods.values()


def of_snapshot(snapshot: wire.Snapshot, json: bytes, id: str, previous_health: Health | None = None) -> Entry:
    resource = snapshot.resource
    cluster, kind, namespace = sys.intern(resource.cluster), sys.intern(resource.kind), sys.intern(resource.namespace)
    # Lists are quicker than generators here. This runs for every message, and most have neither labels nor causes.
    labels = tuple([f"{name}={value}" for name, value in resource.labels.items()]) if resource.labels else ()
    path = f"{cluster}/{namespace}/{resource.name}" if namespace else f"{cluster}/{resource.name}"
    words = [path, kind, snapshot.health, snapshot.status, snapshot.reason, snapshot.message, *labels]
    nodes: tuple[str, ...] = (resource.name,) if (resource.group, kind) == NODE else ()
    crash, serving = recent_crash(snapshot), wording.serving(snapshot)
    if has_news := bool(
        snapshot.causes or crash or serving or snapshot.stuck or snapshot.flapping or snapshot.truncated
    ):
        words += _words_of_trouble(snapshot, crash)
        nodes = tuple(filter(None, dict.fromkeys((*nodes, *_nodes_of_causes(snapshot)))))
    words += nodes
    is_part = resource.part_of is not None
    fault, reasons = fault_and_reasons(snapshot.causes, snapshot.reason)
    return Entry(
        json=json,
        id=id,
        order=(_harm_rank(snapshot), not snapshot.stuck, kind, cluster, namespace, resource.name, id),
        recency=wire.recency(snapshot),
        cluster=cluster,
        group=sys.intern(resource.group),
        kind=kind,
        namespace=namespace,
        name=resource.name,
        uid=resource.uid,
        health=snapshot.health,
        status=snapshot.status,
        since=snapshot.since,
        health_since=snapshot.health_since or snapshot.since,
        stuck=snapshot.stuck,
        flapping=snapshot.flapping,
        crashed=crash is not None,
        serving=serving,
        gpus=snapshot.gpus or 0,
        labels=labels,
        nodes=nodes,
        fault=fault,
        reasons=reasons,
        is_part=is_part,
        was_troubled=bool(id) and not is_part and _was_troubled(snapshot, json),
        minor=overview.is_minor(
            resource.group, kind, snapshot.health, is_part=is_part, previous_health=previous_health
        ),
        text=" ".join(dict.fromkeys(words) if has_news else words).casefold(),
    )
