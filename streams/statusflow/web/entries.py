"""A record or an event as the board keeps it: the JSON as it came, and the few fields that filters and order need."""

import sys
from collections.abc import Callable, Collection, Sequence
from operator import attrgetter
from typing import Any

import msgspec

from statusflow.engine.facts import Resource
from statusflow.model.health import WORST_FIRST, Health
from statusflow.model.times import parse_time
from statusflow.resolvers.base import Cause
from statusflow.resolvers.kind_names import names_kind
from statusflow.web.contract import Filter

Order = tuple[int, bool, str, str, str, str, str]
"""Worst health, stuck first, then kind, cluster, namespace, name and id."""

_RANKS = {health: rank for rank, health in enumerate(WORST_FIRST)}


class _Snapshot(msgspec.Struct, gc=False):
    resource: Resource
    status: str
    health: Health
    reason: str
    message: str
    causes: list[Cause]
    stuck: bool
    flapping: bool
    first_seen: str
    version: int


class _Event(msgspec.Struct, gc=False):
    data: _Snapshot


_record, _event = msgspec.json.Decoder(_Snapshot).decode, msgspec.json.Decoder(_Event).decode


class Entry(msgspec.Struct, frozen=True, gc=False):
    json: bytes
    order: Order
    edition: tuple[float, int]
    cluster: str
    group: str
    kind: str
    namespace: str
    name: str
    uid: str
    health: Health
    status: str
    stuck: bool
    flapping: bool
    labels: tuple[str, ...]
    text: str
    """What a search looks through."""


def of_record(id: str, value: bytes) -> Entry | None:
    """None for what is no record. The JSON gains the id, and keeps fields that this release does not know."""
    try:
        return _entry(_record(value.decode()), b'%b,"id":"%b"}' % (value.rstrip()[:-1], id.encode()), id)
    except (ValueError, RecursionError):
        return None


def of_event(value: bytes) -> Entry | None:
    """None for what is no event. A line break would end a server-sent event; in JSON it is only white space."""
    try:
        return _entry(_event(value.decode()).data, value.replace(b"\n", b" ").replace(b"\r", b" "), "")
    except (ValueError, RecursionError):
        return None


def _entry(snapshot: _Snapshot, json: bytes, id: str) -> Entry:
    resource = snapshot.resource
    cluster, kind, namespace = map(sys.intern, (resource.cluster, resource.kind, resource.namespace))
    labels = tuple(f"{name}={value}" for name, value in resource.labels.items())
    words = (
        *(f"{cluster}/{namespace}/{resource.name}", kind, snapshot.status, snapshot.reason, snapshot.message, *labels),
        *(word for cause in snapshot.causes for word in (cause.name, cause.reason, cause.message)),
    )
    return Entry(
        json=json,
        order=(_RANKS[snapshot.health], not snapshot.stuck, kind, cluster, namespace, resource.name, id),
        edition=(parse_time(snapshot.first_seen) or 0, snapshot.version),
        cluster=cluster,
        group=sys.intern(resource.group),
        kind=kind,
        namespace=namespace,
        name=resource.name,
        uid=resource.uid,
        health=snapshot.health,
        status=snapshot.status,
        stuck=snapshot.stuck,
        flapping=snapshot.flapping,
        labels=labels,
        text=" ".join(dict.fromkeys(words)).casefold(),
    )


def select(entries: Sequence[Entry], wanted: Filter, healths: Collection[Health]) -> Sequence[Entry]:
    """Those that fit, in their order. `healths` stands in for the filter's own; empty means any."""
    allowed: dict[str, Collection[object]] = {
        "uid": wanted.uid,
        "name": wanted.name,
        "stuck": () if wanted.stuck is None else [wanted.stuck],
        "flapping": () if wanted.flapping is None else [wanted.flapping],
        "namespace": wanted.namespace,
        "group": wanted.group,
        "cluster": wanted.cluster,
        "status": wanted.status,
        "health": healths,
    }
    # One pass for each condition: a comprehension is several times faster than a call for each entry.
    for name, values in allowed.items():
        if values:
            field: Callable[[Entry], Any] = attrgetter(name)
            among = set(values)
            entries = [entry for entry in entries if field(entry) in among]
    if wanted.kind:
        present = {(entry.group, entry.kind) for entry in entries}
        kinds = {kind for kind in present if any(names_kind(typed, *kind) for typed in wanted.kind)}
        entries = [entry for entry in entries if (entry.group, entry.kind) in kinds]
    if labels := set(wanted.label):
        entries = [entry for entry in entries if not labels.isdisjoint(entry.labels)]
    for word in set(wanted.q.casefold().split()):
        entries = [entry for entry in entries if word in entry.text]
    return entries
