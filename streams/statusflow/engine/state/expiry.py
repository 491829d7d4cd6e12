"""Decides which rows are removed, so that the table stays bounded. Nothing that a live root needs ever expires."""

import heapq
from collections.abc import Iterator, Mapping

from statusflow.engine.state import keys
from statusflow.engine.state.child_index import indexes_of
from statusflow.engine.state.facts import Fact, Worth
from statusflow.engine.state.objects import Objects
from statusflow.engine.state.rows import ObjectRow


def unneeded_since(row: ObjectRow, objects: Objects) -> float | None:
    """Returns the receive time from which the row's retention runs, or None while the row is needed.

    Removing a row never makes another row needed. So an expiry that a crash interrupted has the same result when it is
    run again.
    """
    fact, since = row.fact, row.fact.version.received
    if objects.is_replaced(row):
        return since
    if objects.has_replaced(row):
        return None
    if fact.version.deleted:
        # A failed root keeps its causes, so the deleted Pods that gave them are still needed.
        remembered = any(objects.children(root).remembers(row, facts) for root, facts in objects.roots(row).items())
        return None if remembered else since
    if fact.root:
        return None
    for owner, _ in objects.owners(row):
        if owner is not row and not objects.is_replaced(owner):
            if not owner.fact.version.deleted:
                return None
            # A deleted root may come back, as from a recycle bin, so its children last as long as it does.
            since = max(since, owner.fact.version.received)
    return None if keys.is_shared(fact.address) or _is_read_for_others(fact) else since


def _is_read_for_others(fact: Fact) -> bool:
    """Returns whether rules read this object although it has no owner to expire with, such as a changed ConfigMap."""
    return not fact.controller and (facts := fact.own_facts) is not None and bool(facts.parts)


def is_crowded(objects: Objects, limit: int) -> bool:
    return len(objects) > limit and max(objects.non_roots.values(), default=0) > limit


def cutoffs(objects: Objects, limit: int) -> dict[str, Worth]:
    """Returns for each crowded shard the `Worth` up to which its objects must be dropped.

    It frees a tenth of the limit, so that a shard at its limit is not searched again for every event.
    """
    found = {}
    for shard, count in objects.non_roots.items() if is_crowded(objects, limit) else ():
        if count > limit:
            worths = [_worth(row, objects) for row in _non_roots(objects, shard)]
            found[shard] = heapq.nsmallest(count - limit * 9 // 10, worths)[-1]
    return found


def surplus(objects: Objects, crowded: Mapping[str, Worth]) -> list[ObjectRow]:
    """Returns the rows to drop. Unlike a count, a cutoff selects the same rows after a crash has removed some."""
    return [
        row for shard, cutoff in crowded.items() for row in _non_roots(objects, shard) if _worth(row, objects) <= cutoff
    ]


def _non_roots(objects: Objects, shard: str) -> Iterator[ObjectRow]:
    return (row for row in objects if not row.fact.root and keys.shard_of(row.fact.address) == shard)


def _worth(row: ObjectRow, objects: Objects) -> Worth:
    fact, counts = row.fact, not objects.is_replaced(row)
    told = (link.facts for link in fact.links if link.facts)
    tells = counts and any(indexes_of(facts) for facts in told if not facts.is_ordinary)
    return tells, counts and not fact.version.deleted, fact.version.received, fact.address, fact.uid
