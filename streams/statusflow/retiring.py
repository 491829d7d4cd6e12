"""Reports all objects of a cluster deleted, once it has been switched off for good.

The stubs go last, as in `collect`, so a run that is cut short leaves all that the next one needs.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from statusflow._util import wall_clock
from statusflow.collector.kubernetes.inventory.announced import STUB_FORMAT, Stub, decode_stub, deletion_of
from statusflow.engine.route.intake import Rules
from statusflow.engine.state.rewinding import TOLERANCE_SECONDS
from statusflow.errors import StatusflowError
from statusflow.ingest.events import Heartbeat, Metadata, OwnerReference, WatchEvent, api_version_of
from statusflow.kafka import feeding, sending, topics
from statusflow.kafka.follower import latest_values
from statusflow.kinds.registry import Registry
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.records.derived_fields import seconds
from statusflow.records.freshness import decode_freshness
from statusflow.records.heartbeats import RETIRED_SECONDS
from statusflow.records.text.printable import printable
from statusflow.settings import Settings

SILENT_SECONDS = RETIRED_SECONDS + 10
"""The margin is for clocks that differ: readers must see over `RETIRED_SECONDS` since the last heartbeat."""
_FLUSH_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Retired:
    roots: int
    other_objects: int
    stubs: int | None
    """None if there is no inventory topic."""


async def retire(settings: Settings, cluster: str) -> Retired:
    """Raises `StatusflowError`, with nothing written, unless the cluster is known and has fallen silent."""
    names = topics.Topics(settings.prefix)
    resources = _resources((await latest_values(settings, names.current)).values())
    inventory = await _inventory(settings, names.inventory)
    # This topic is read last, because the others may take long and its times would then be out of date.
    reports = list(filter(None, map(decode_freshness, (await latest_values(settings, names.freshness)).values())))

    known = {*resources, *(inventory or ()), *(report.cluster for report in reports if report.cluster)}
    if cluster not in known:
        others = f"The known ones are {', '.join(sorted(known))}" if known else "No other is known. Check --prefix"
        raise StatusflowError(printable(f"no cluster named {cluster} is known. {others}"))
    roots, stubs = resources.get(cluster, []), (inventory or {}).get(cluster, [])
    _check_silence(cluster, reports, has_roots=bool(roots))

    rules, now = Rules(), wall_clock.now()
    events = deletions(roots, stubs, rules.registry)
    async with feeding.feeder(settings, rules) as feeder:
        for event in events:
            event.time = now
            feeder.add(event, cluster)
            if feeder.pending_bytes > _FLUSH_BYTES:
                await feeder.flush()
        # Without `watching_since`, it tells readers that the cluster's heartbeats have ended for good.
        feeder.add_heartbeat(Heartbeat(cluster=cluster, time=now))
        await feeder.flush()
        if stubs:
            partitions = (await topics.partition_counts(settings, names.inventory))[names.inventory]
            tombstones = sending.Outgoing()
            for key in map(Stub.key, stubs):
                tombstones.add(names.inventory, sending.partition_for(key, partitions), key, None)
            await feeder.sender.deliver(tombstones)
    return Retired(len(roots), len(events) - len(roots), None if inventory is None else len(stubs))


def _resources(values: Iterable[bytes]) -> dict[str, list[wire.Resource]]:
    """Gives the living roots of each cluster that has any record."""
    found: dict[str, list[wire.Resource]] = {}
    for value in values:
        with suppress(ValueError, RecursionError):  # as every reader does, skip what statusflow did not write
            record = wire.decode_record(value)
            living = found.setdefault(record.resource.cluster, [])
            if record.health is not Health.DELETED:
                living.append(record.resource)
    return found


async def _inventory(settings: Settings, topic: str) -> dict[str, list[Stub]] | None:
    """Gives the stubs by cluster. A pipeline that never had a collector may lack the topic."""
    try:
        stored = await latest_values(settings, topic)
    except topics.MissingTopic:
        return None
    found = defaultdict(list)
    for stub in map(decode_stub, stored.values()):
        if stub.cluster:  # else it is a claim
            found[stub.cluster].append(stub)
    return found


def _check_silence(cluster: str, reports: Collection[wire.Freshness], *, has_roots: bool) -> None:
    now = wall_clock.now()

    def latest(of: Iterable[wire.Freshness]) -> float:
        # A report from a clock that was ahead would count as the latest until its time had come.
        return max((heard for report in of if (heard := seconds(report.heard)) <= now + TOLERANCE_SECONDS), default=0)

    # Only the workers tell what was heard. While they are stopped, every cluster seems silent.
    caught_up = min(latest(report for report in reports if report.cluster is None), now)
    if now - caught_up > RETIRED_SECONDS:
        raise StatusflowError(
            f"the workers have stopped or are behind, so nothing tells whether {cluster} is still heard. "
            "Let them catch up, and run this again"
        )
    # Without living roots, a report without a heartbeat may come from an earlier run of this command.
    heard = latest(report for report in reports if report.cluster == cluster and (has_roots or report.watching_since))
    if caught_up - heard <= SILENT_SECONDS:
        raise StatusflowError(
            f"{cluster} was heard {max(now - heard, 0):.0f} s ago. Stop its collector, or whatever else sends its "
            f"events, wait until it has been silent for over {SILENT_SECONDS} s, and run this again"
        )


def deletions(roots: Collection[wire.Resource], stubs: Iterable[Stub], registry: Registry) -> list[WatchEvent]:
    """Gives a DELETED event for each root and each stub. Each root goes before all that it is judged by.

    The events have no version, so their place in the topic orders them, and any later event brings the object back.
    """
    by_identity = {(stub.group_kind, stub.metadata.uid): stub for stub in stubs}
    by_name = {(root.namespace, root.kind, root.name): root for root in roots}

    def order(root: wire.Resource) -> tuple[bool, bool, int]:
        group_kind = root.group, root.kind
        return registry.kind(group_kind).background, root.part_of is not None, -registry.height(group_kind)

    events = []
    for root in sorted(roots, key=order):
        stub = by_identity.pop(((root.group, root.kind), root.uid), None)
        events.append(deletion_of(stub or _stub(root, by_name)))
    return events + list(map(deletion_of, by_identity.values()))


def _stub(root: wire.Resource, by_name: Mapping[tuple[str, str, str], wire.Resource]) -> Stub:
    """Builds a stub for a root that has none. The Deleted record takes its labels and its owner from it."""
    metadata = Metadata(
        name=root.name,
        generate_name=root.generate_name or "",
        namespace=root.namespace,
        uid=root.uid,
        creation_timestamp=str(root.created or ""),
        labels=root.labels,
    )
    # A record gives only its owner's kind and name. If the owner is no root, the top stands in for it.
    if root.owner and (owner := by_name.get((root.namespace, root.owner.kind, root.owner.name)) or root.part_of):
        reference = OwnerReference(api_version_of(owner.group), owner.kind, owner.name, owner.uid, controller=True)
        metadata.owner_references = [reference]
    return Stub(STUB_FORMAT, root.cluster, "", api_version_of(root.group), root.kind, metadata)
