"""What a root takes from above it: its top, and the labels that it lacks."""

from itertools import takewhile

import msgspec

from statusflow.engine.route.router import MAX_LABELS
from statusflow.engine.state import keys
from statusflow.engine.state.graph import MAX_DEPTH, Graph
from statusflow.engine.state.keys import Address
from statusflow.engine.state.rows import ObjectRow
from statusflow.model import wire

# These name an application, and a namespace holds many.
_NOT_FROM_NAMESPACE = "app.kubernetes.io/"


def placed(graph: Graph, row: ObjectRow, resource: wire.Resource) -> wire.Resource:
    """The very same resource if nothing is added, so that its two rows share one."""
    labels, top = _labels(graph, row, resource), top_of(graph, row)
    if labels is resource.labels and top == resource.part_of:
        return resource
    return msgspec.structs.replace(resource, labels=labels, part_of=top)


def chain(graph: Graph, root: ObjectRow, address: Address, uid: str) -> list[wire.Owner]:
    """The controllers between a child and its root, from the top down. The highest may be known by name alone."""
    row, found = graph.get(address, uid), list[wire.Owner]()
    while row and row is not root and (link := row.fact.controller) and len(found) < MAX_DEPTH:
        if link.target != root.fact.address:
            _, kind, _, name = keys.path_of(link.target)
            found.append(wire.Owner(kind=kind, name=name))
        row = graph.target(row, link)
    return found[::-1]


def top_of(graph: Graph, row: ObjectRow) -> wire.Top | None:
    """A deleted top still counts, or each part would be a top for the seconds that it outlasts it."""
    controllers = graph.controllers(row)
    if not controllers or row in controllers:
        return None
    known = takewhile(lambda owner: not owner.fact.is_conventional, controllers)
    roots = [owner.fact.root.resource for owner in known if owner.fact.root]
    if not roots:
        return None
    return wire.Top(group=roots[-1].group, kind=roots[-1].kind, name=roots[-1].name, uid=roots[-1].uid)


def _labels(graph: Graph, row: ObjectRow, resource: wire.Resource) -> dict[str, str]:
    if not resource.namespace:
        return resource.labels
    owners = graph.controllers(row, past_schedules=True)
    sources = [owner.fact.root.resource.labels for owner in owners if owner.fact.root]
    namespace = graph.at(keys.address_of_namespace(resource.cluster, resource.namespace))
    if namespace and namespace.fact.root:
        given = namespace.fact.root.resource.labels
        sources.append({key: value for key, value in given.items() if not key.startswith(_NOT_FROM_NAMESPACE)})

    labels = resource.labels
    for source in sources:
        if lacking := [label for label in source.items() if label[0] not in labels]:
            labels = dict(sorted([*labels.items(), *lacking[: MAX_LABELS - len(labels)]]))
    return labels
