"""Finds the kinds that can affect a root's health. A failing watch of any other kind must not hold up a wait."""

from statusflow.ingest.events import GroupKind
from statusflow.kinds.declaration import CLAIM, DAEMON_SET, DEPLOYMENT, EVENT, JOB, NODE, POD, REPLICA_SET, STATEFUL_SET
from statusflow.kinds.registry import Registry

_OF_PODS = {POD, CLAIM, NODE, EVENT}
_MAKE_PODS = {DEPLOYMENT, REPLICA_SET, STATEFUL_SET, DAEMON_SET, JOB}


def kinds_that_explain(root: GroupKind, registry: Registry, *, is_well: bool) -> set[GroupKind]:
    """The root's own kind is among them."""
    found = {root, *_OF_PODS}
    if root == DEPLOYMENT:
        found.add(REPLICA_SET)
    elif root not in _MAKE_PODS and not registry.kind(root).plumbing and root != POD:
        found |= _MAKE_PODS  # any controller may reach its Pods through these

    pending = [root]
    while pending:
        children = {rule.kind for rule in registry.kind(pending.pop()).children} - found
        found |= children
        pending += children

    # A queue's object, such as a Workload or a PodGroup, may belong to any root, but only tells why that waits.
    queued = {kind.group_kind for kind in registry.kinds.values() if kind.tells_controller} - {POD, REPLICA_SET, root}
    return found - queued if is_well else found | queued
