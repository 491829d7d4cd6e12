"""Finds where an object belongs: whether it is a root, and which owners it explains."""

from collections.abc import Iterable
from functools import lru_cache

import msgspec

from statusflow.engine.state import formats, keys
from statusflow.engine.state.facts import Role
from statusflow.engine.state.keys import MAX_NAME_LENGTH, Address
from statusflow.ingest.events import NULL, Metadata, OwnerReference, WatchEvent
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.declaration import POD, starts_runs
from statusflow.kinds.registry import AnyResolver, Registry

_REMEMBERED = 8192
_REMEMBERED_BYTES = 2048

_unpack_pod = msgspec.msgpack.Decoder(tuple[str, bool, str, dict[str, str], list[OwnerReference]]).decode


class Owner(msgspec.Struct, frozen=True, gc=False):
    """A `Link` before its facts are read."""

    target: Address
    uid: str
    facts: type[ChildFacts] | None
    role: Role


class Ownership(msgspec.Struct, frozen=True, gc=False):
    resolver: AnyResolver | None
    """The object's resolver, or None if it is not a root."""
    owners: tuple[Owner, ...]
    reaches_other_shards: bool
    """Some owner may be kept in another shard than the object."""


class Ownerships:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._remembered = lru_cache(_REMEMBERED)(self._of_pod)

    def of(self, event: WatchEvent, cluster: str, ruled: bool) -> Ownership:
        if event.group_kind != POD:
            return self._work_out(event, cluster, ruled)
        # Most events are of Pods, and these fields are the same in each event of a Pod and of its siblings.
        metadata = event.metadata
        pod = formats.pack((cluster, ruled, metadata.namespace, metadata.labels, metadata.owner_references))
        return self._remembered(pod) if len(pod) <= _REMEMBERED_BYTES else self._of_pod(pod)

    def _of_pod(self, packed: bytes) -> Ownership:
        """Works out a Pod's ownership from the cache key alone, so it cannot depend on which sibling came first."""
        cluster, ruled, namespace, labels, owners = _unpack_pod(packed)
        metadata = Metadata(namespace=namespace, labels=labels, owner_references=owners)
        return self._work_out(WatchEvent("MODIFIED", "v1", POD, metadata, NULL, NULL, NULL), cluster, ruled)

    def _work_out(self, event: WatchEvent, cluster: str, ruled: bool) -> Ownership:
        owners: dict[Address, Owner] = {}
        for parent in self._registry.parents(event):
            group_kind, name, uid = parent.group_kind, parent.name, parent.uid
            if max(map(len, (name, uid, *group_kind))) > MAX_NAME_LENGTH:
                continue  # no object that we accept has such a name
            if not uid and self._registry.kind(group_kind).named_by_uid:
                uid = name
            target = keys.address(cluster, group_kind, event.metadata.namespace, name, uid)
            known = owners.get(target)
            if known and known.facts:
                continue
            if parent.is_controller:
                role = Role.SCHEDULE if starts_runs(group_kind[1]) else Role.CONTROLLER
            else:
                role = known.role if known else Role.NAMED
            owners[target] = Owner(target, uid, parent.facts, role)
        resolver = self._registry.root_resolver(event, ruled=ruled)
        return Ownership(resolver, tuple(owners.values()), bool(owners) and _are_elsewhere(owners, event, cluster))


def _are_elsewhere(owners: Iterable[Address], event: WatchEvent, cluster: str) -> bool:
    """Returns whether any owner is in another shard than the object.

    A Pod's name is not available here. The name matters only for a Pod without a namespace, and then the answer is
    True.
    """
    metadata = event.metadata
    home = keys.shard_of(keys.address(cluster, event.group_kind, metadata.namespace, metadata.name, metadata.uid))
    return any(keys.shard_of(owner) != home for owner in owners)
