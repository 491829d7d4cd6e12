"""Finds what a root inherits from its owners and its Namespace: its top, missing labels, and muting."""

from itertools import takewhile

import msgspec

from statusflow.engine.route.router import MAX_LABELS
from statusflow.engine.state import keys
from statusflow.engine.state.graph import MAX_DEPTH, Graph
from statusflow.engine.state.keys import Address
from statusflow.engine.state.rows import ObjectRow
from statusflow.kinds import muting
from statusflow.model import wire

# These labels name one application. A namespace holds many applications, so they are not inherited from it.
_NOT_FROM_NAMESPACE = "app.kubernetes.io/"


def placed(graph: Graph, row: ObjectRow, resource: wire.Resource) -> wire.Resource:
    """Returns the resource with what it inherits. If that is nothing, it returns the same object, to save memory."""
    owners = graph.controllers(row, past_schedules=True) if row.fact.links else []
    above, top, muted = _above(graph, owners, resource), top_of(graph, row) if owners else None, resource.muting
    labels = _labels(resource.labels, above)
    for source in above:
        if source.muting:
            muted = muting.combined(muted, source.muting)
    if labels is resource.labels and top == resource.part_of and muted is resource.muting:
        return resource
    return msgspec.structs.replace(resource, labels=labels, part_of=top, muting=muted)


def chain(graph: Graph, root: ObjectRow, address: Address, uid: str) -> list[wire.Owner]:
    """Returns the controllers between a root and a child, from the top down. The highest may not have been seen."""
    row, found = graph.get(address, uid), list[wire.Owner]()
    while row and row is not root and (link := row.fact.controller) and len(found) < MAX_DEPTH:
        if link.target != root.fact.address:
            _, kind, _, name = keys.path_of(link.target)
            found.append(wire.Owner(kind=kind, name=name))
        row = graph.target(row, link)
    return found[::-1]


def top_of(graph: Graph, row: ObjectRow) -> wire.Top | None:
    """Returns the highest root among this root's controllers, or None if it is a top itself.

    A deleted top still counts. Otherwise each of its parts would become a top for the few seconds until its own
    deletion.
    """
    controllers = graph.controllers(row)
    if not controllers or row in controllers:
        return None
    known = takewhile(lambda owner: not owner.fact.is_conventional, controllers)
    roots = [owner.fact.root.resource for owner in known if owner.fact.root]
    if not roots:
        return None
    return wire.Top(group=roots[-1].group, kind=roots[-1].kind, name=roots[-1].name, uid=roots[-1].uid)


def _above(graph: Graph, owners: list[ObjectRow], resource: wire.Resource) -> list[wire.Resource]:
    """Returns the root's owners, nearest first, and then its Namespace."""
    if not resource.namespace:
        return []
    namespace = graph.at(keys.address_of_namespace(resource.cluster, resource.namespace))
    return [one.fact.root.resource for one in (*owners, namespace) if one and one.fact.root]


def _labels(labels: dict[str, str], above: list[wire.Resource]) -> dict[str, str]:
    for source in above:
        lacking = [label for label in source.labels.items() if label[0] not in labels]
        if not source.namespace:
            lacking = [label for label in lacking if not label[0].startswith(_NOT_FROM_NAMESPACE)]
        if lacking:
            labels = dict(sorted([*labels.items(), *lacking[: MAX_LABELS - len(labels)]]))
    return labels
