"""What keeps the table bounded. Nothing that a live root needs ever expires."""

import heapq
from collections.abc import Collection

from statusflow.engine import keys
from statusflow.engine.objects import Objects
from statusflow.engine.rows import ObjectRow

MAX_SHARD_OBJECTS = 500_000
"""Roots aside. It is over three times the Pods of the largest cluster that Kubernetes supports."""


def unneeded_since(row: ObjectRow, objects: Objects) -> float | None:
    """The received time from which the row's retention runs, or None while it is needed.

    Removing a row never makes another needed. So an expiry that a crash cut short ends the same when it is run again.
    """
    fact, since = row.fact, row.fact.version.received
    if objects.is_replaced(row):
        return since
    if objects.has_replaced(row):
        return None
    if fact.version.deleted:
        # A failure keeps its causes.
        remembered = any(objects.children(root).remembers(row, facts) for root, facts in objects.roots(row).items())
        return None if remembered else since
    if fact.root or keys.is_in_every_partition(keys.shard_of(fact.address)):
        return None
    for owner, _ in objects.owners(row):
        if owner is not row:
            if not owner.fact.version.deleted:
                return None
            # A deleted root may come back, as from a recycle bin, so its children last as long as it does.
            since = max(since, owner.fact.version.received)
    return since


def crowded_shards(objects: Objects) -> tuple[str, ...]:
    if len(objects) <= MAX_SHARD_OBJECTS:
        return ()
    return tuple(shard for shard, count in objects.non_roots.items() if count > MAX_SHARD_OBJECTS)


def surplus(objects: Objects, shards: Collection[str]) -> list[ObjectRow]:
    """What crowded shards let go: the deleted, then those with nothing to tell, the oldest first.

    They make room for a tenth more, so that a shard at its limit does not pay for a search with every event.
    """

    def worth(row: ObjectRow) -> tuple[object, ...]:
        fact = row.fact
        exists = not (fact.version.deleted or objects.is_replaced(row))
        tells = any(mark for link in fact.links if link.facts for mark in link.facts.marks())
        return tells and not objects.is_replaced(row), exists, fact.version.received, fact.address, fact.uid

    found = []
    for shard in shards:
        held = (row for row in objects if keys.shard_of(row.fact.address) == shard)
        candidates = (row for row in held if not (row.fact.root or objects.has_replaced(row)))
        found += heapq.nsmallest(objects.non_roots[shard] - MAX_SHARD_OBJECTS * 9 // 10, candidates, key=worth)
    return found
