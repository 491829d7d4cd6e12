"""A Node and all that it took down are one incident. So are several Nodes of a zone or a pool that are lost at once."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple

from statusflow.incidents.groups import Group, Item, LostNode, SharedCause, Span, overlapping, usual_joinable_until
from statusflow.incidents.policy import IncidentPolicy
from statusflow.incidents.troubles import Trouble
from statusflow.kinds.declaration import NODE
from statusflow.model.reasons import reason_for
from statusflow.records.derived_fields import seconds

ZONE, POOL = "Zone", "NodePool"
KINDS = (NODE[1], ZONE, POOL)

MANY_NODES = 3
"""This many lost Nodes make a zone or a pool the cause. Two can fail together by chance."""
AT_ONCE_SECONDS = 300
"""Each of them must be lost within this time of the one before."""
_SAME_LOSS_SECONDS = 60


class _Loss(NamedTuple, Generic[Item]):
    time: float
    group: Group[Item]


def span_of(trouble: Trouble, policy: IncidentPolicy) -> Span | None:
    origin, resource = trouble.origin, trouble.resource
    if not (trouble.is_node or (origin and origin.subject.kind == NODE[1])):
        return None
    cause = SharedCause(resource.cluster, NODE[1], "", origin.subject.name if origin else resource.name)
    start = seconds(origin.began) if origin else trouble.began
    is_lost = origin and (reason_for(origin.code).is_loss_of_node or origin.subject.zone or origin.subject.pool)
    lost = LostNode(origin.subject.zone, origin.subject.pool) if origin and is_lost else None
    if trouble.is_node:
        joinable_until = trouble.ended + policy.hold if trouble.ended else math.inf
    else:
        # A loss is one moment. The workloads that are still down from it must not hide the Node's next one.
        joinable_until = start + _SAME_LOSS_SECONDS if lost else usual_joinable_until(trouble, policy)
    return Span(cause, start, joinable_until, (resource.cluster, NODE), _split, is_subject=trouble.is_node, lost=lost)


def _split(members: Iterable[Item]) -> list[Group[Item]]:
    """Groups the troubles by Node, and then merges the Nodes that were lost together.

    The largest burst is merged first, so a pool that spans zones is one incident, and so is a zone of many pools.
    """
    by_node: defaultdict[object, list[Item]] = defaultdict(list)
    for member in members:
        by_node[member.span.cause].append(member)
    alone = dict.fromkeys(group for of_node in by_node.values() for group in overlapping(of_node))

    merged = []
    for cause, burst in sorted(_bursts(alone), key=lambda found: (-len(found[1]), found[0].kind != ZONE, found[0])):
        left = [group for group in burst if group in alone]
        if len({group.cause for group in left}) >= MANY_NODES:
            merged.append(whole := Group[Item](cause, left[0].start, left[0].joinable_until))
            for group in left:
                del alone[group]
                for member in group.members.values():
                    whole.add(member)
    return [*merged, *alone]


def _bursts(groups: Iterable[Group[Item]]) -> Iterator[tuple[SharedCause, list[Group[Item]]]]:
    """Yields each series of losses in one zone or pool."""
    losses: defaultdict[SharedCause, list[_Loss[Item]]] = defaultdict(list)
    for group in groups:
        spans = (member.span for member in group.members.values())
        placed = next((span for span in spans if span.lost and any(span.lost)), None)
        if placed and placed.lost and placed.cause:
            for kind, name in zip((ZONE, POOL), placed.lost, strict=True):
                if name:
                    losses[placed.cause._replace(kind=kind, name=name)].append(_Loss(placed.start, group))

    for cause, of_place in losses.items():
        burst: list[_Loss[Item]] = []
        for loss in sorted(of_place, key=lambda loss: loss.time):
            if burst and loss.time - burst[-1].time > AT_ONCE_SECONDS:
                yield cause, [one.group for one in burst]
                burst = []
            burst.append(loss)
        yield cause, [one.group for one in burst]
