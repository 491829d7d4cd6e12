"""Makes equal values in the table share one Python object.

Decoding creates a new object for each value, and in a large table the duplicates would take a third of the memory.
Nothing here changes the value of a row. An assignment under `if a == b` is deliberate: it replaces one of two equal
objects with the other.
"""

from functools import lru_cache
from sys import intern
from typing import Any, TypeVar

import msgspec

from statusflow.engine.state.facts import Fact, RootFacts
from statusflow.engine.state.keys import Address
from statusflow.engine.state.rows import ObjectRow, StatusRow
from statusflow.model.wire import encode_json

T = TypeVar("T")

_SHARED_DETAILS_BYTES = 512
_details = lru_cache(maxsize=256)(msgspec.json.Decoder(dict[str, Any]).decode)
_one_number = lru_cache(maxsize=1024)(int)
_states = lru_cache(maxsize=256)(dict[str, bytes])


@lru_cache(maxsize=4096, typed=True)
def _one_copy(value: T) -> T:
    """Returns a shared copy of the value. The cache keeps common values and soon evicts the others."""
    return value


@lru_cache(maxsize=8192)  # most Pods use only their Node, and a cluster has at most 5,000
def _used(addresses: tuple[Address, ...]) -> tuple[Address, ...]:
    return tuple(map(intern, addresses))


def share_names(fact: Fact) -> None:
    """Shares the addresses that the fact refers to, because its siblings refer to the same ones."""
    fact.uses = _used(fact.uses)
    for link in fact.links:
        link.target, link.uid = intern(link.target), intern(link.uid)
        if link.target == fact.address and link.uid == fact.uid:
            fact.address, fact.uid = link.target, link.uid


def share_row(row: ObjectRow) -> None:
    """Shares the values of a row that is new or was loaded. This includes `share_version`."""
    row.born = _one_copy(row.born)  # siblings are created in the same second
    if row.arrival == row.offset:
        row.arrival = row.offset
    share_version(row)


def share_version(row: ObjectRow) -> None:
    """Shares the values of a row that has taken a new fact."""
    fact, version = row.fact, row.fact.version
    version.origin, version.stamp = _one_number(version.origin), _one_number(version.stamp)
    version.received = _one_copy(version.received)  # many objects of a list arrive in one millisecond
    for link in fact.links:
        if link.facts:
            link.facts = link.facts.shared()
    if fact.root:
        _share_root(fact.root, fact.uid)
    if fact.warning:
        fact.warning = fact.warning.shared()
    if row.born == fact.created:
        fact.created = row.born
    if version.time == version.received:
        version.time = version.received
    if row.time == version.time:
        row.time = version.time


def _share_root(root: RootFacts, uid: str) -> None:
    resource: Any = root.resource
    resource.cluster, resource.namespace = _one_copy(resource.cluster), _one_copy(resource.namespace)
    resource.group, resource.kind = _one_copy(resource.group), _one_copy(resource.kind)
    resource.uid, resource.labels = uid, {intern(name): _one_copy(value) for name, value in resource.labels.items()}
    root.activity, root.resolver = _one_copy(root.activity), intern(root.resolver)
    root.digests = _one_copy(root.digests)
    if len(root.packed) < 256:
        root.packed = _one_copy(root.packed)


def shared_details(details: dict[str, Any]) -> dict[str, Any]:
    """Returns a shared copy of the details, which must not be changed. Most are a few counts, such as 3 of 3."""
    text = encode_json(details)
    if len(text) > _SHARED_DETAILS_BYTES:
        return details
    shared = _details(text)
    return shared if shared == details else details  # a tuple comes back as a list


def shared_states(states: dict[str, bytes]) -> dict[str, bytes]:
    """Returns a shared copy of the states, which must not be changed. Most roots only remember that they were up."""
    return _states(tuple(states.items()))


def share_stored(status: StatusRow) -> None:
    """Shares the values of a loaded status row. A record that this process builds shares them from the start."""
    status.rule_states = shared_states(status.rule_states)
    record: Any = status.record
    if record:
        record.details = shared_details(record.details)
        _share_texts(record, "status", "reason", "first_seen", "since", "updated", "health_since")
        for entry in record.history:
            _share_texts(entry, "status", "reason", "time")


def share_between(status: StatusRow, row: ObjectRow) -> None:
    """Shares values between the status row and the object row of one root."""
    status.address, status.uid = row.fact.address, row.fact.uid
    if status.record and row.fact.root and row.fact.root.resource == status.record.resource:
        record: Any = status.record
        record.resource = row.fact.root.resource


def _share_texts(holder: object, *names: str) -> None:
    for name in names:
        setattr(holder, name, _one_copy(getattr(holder, name)))
