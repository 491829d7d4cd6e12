"""Works out how many GPUs each top holds, with none counted twice."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from statusflow.model.health import Health
from statusflow.records.entries import Entry
from statusflow.records.overview import is_plumbing

_Name = tuple[str, str, str, str]
"""Cluster, namespace, kind and name. A record names its owner by no more than these."""


class GpuHolder(NamedTuple):
    """A root whose Pods hold GPUs."""

    entry: Entry
    name: _Name
    owner: _Name | None
    top_uid: str
    """Its own uid if it is a top."""

    @classmethod
    def of(cls, entry: Entry) -> "GpuHolder":
        resource, place = entry.snapshot().resource, (entry.cluster, entry.namespace)
        owner, top = resource.owner, resource.part_of
        return cls(
            entry,
            name=(*place, entry.kind, entry.name),
            owner=(*place, owner.kind, owner.name) if owner else None,
            top_uid=top.uid if top else entry.uid,
        )


def holds_gpus(entry: Entry) -> bool:
    return bool(entry.gpus) and entry.health is not Health.DELETED and not is_plumbing(entry.group, entry.kind)


def gpus_of_tops(holders: Collection[GpuHolder]) -> dict[str, int]:
    """Returns the GPUs by the id of each top that has some of its own.

    A record's `gpus` include those of all that it owns, so parts are left out. What a kind without a rule owns is a top
    itself. Its GPUs count for it, and no longer for the top above it.
    """
    tops = [holder for holder in holders if not holder.entry.is_part]
    top_uids = {holder.name: holder.top_uid for holder in holders}
    counted_below: Counter[tuple[str, str]] = Counter()
    for top in tops:
        if top.owner and (above := top_uids.get(top.owner)):
            counted_below[top.entry.cluster, above] += top.entry.gpus
    own = {top.entry.id: top.entry.gpus - counted_below[top.entry.cluster, top.top_uid] for top in tops}
    return {id: gpus for id, gpus in own.items() if gpus > 0}
