"""Finds the queue that a root waits in, and the workloads that hold its quota, from the records of its cluster."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from statusflow.ingest.events import GroupKind
from statusflow.kinds.children.controllers import GANG_WAITS, QUEUED, REQUEUED
from statusflow.kinds.children.pod_reasons import UNSCHEDULABLE
from statusflow.kinds.children.refusals import OVER_QUOTA
from statusflow.kinds.declaration import WORKLOAD
from statusflow.kinds.scheduling import coscheduling, kueue, volcano
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.model.queues import OtherHolders, Queue, QuotaHolder
from statusflow.model.times import sortable
from statusflow.records.entries import Entry, as_json
from statusflow.records.gpus import GpuHolder, gpus_of_tops, holds_gpus
from statusflow.records.overview import is_plumbing
from statusflow.records.scope import EVERYTHING, Scope

MOST_HOLDERS = 50

Read = Callable[[str | None], Sequence[Entry]]
"""Gives at least the roots of one namespace of the cluster, or with None at least all of the cluster's."""

_OF_SCHEDULERS = (WORKLOAD, volcano.POD_GROUP, coscheduling.POD_GROUP)
_WAITS = {reason.code for reason in (QUEUED, REQUEUED, GANG_WAITS, kueue.INADMISSIBLE)}
_UNSETTLED = (Health.PROGRESSING, Health.DEGRADED)
_ACTIVE = (Health.HEALTHY, Health.PROGRESSING, Health.DEGRADED)
_ENDED = (Health.SUCCEEDED, Health.FAILED, Health.DELETED)

# These read the hint that the collector writes in `evidence.queues`, whose tests hold the two together.
_place = re.compile(r"It is number (\d{1,9}) in ").search
_cluster_queue = re.compile(r" in the ClusterQueue ([a-z0-9.-]*[a-z0-9])").search
_HOLDERS = re.compile(rb'(Quota (?:there|in the ClusterQueue [a-z0-9.-]+) is held by )[^"\\\n]*')

_requested = re.compile(r"requested: (\S+)").search
_is_of_every_pod = re.compile(r"(?:^|[,.])(?:cpu|memory|pods)=").search


class _Holding(NamedTuple):
    top: Entry
    gpus: int
    since: str


class _Found(NamedTuple):
    queue: Queue
    holdings: Iterable[_Holding] | None = None


def may_wait(root: wire.Snapshot) -> bool:
    """Tells from the record alone whether it is worth reading others to look for the root's queue."""
    if (root.resource.group, root.resource.kind) in _OF_SCHEDULERS:
        return root.health in _UNSETTLED
    is_held = any(cause.code in _WAITS or cause.code == OVER_QUOTA.code for cause in root.causes)
    return root.health not in _ENDED and (is_held or _lacks_gpus(root))


def queue_of(root: wire.Snapshot, read: Read, team_label: str, scope: Scope = EVERYTHING) -> Queue | None:
    """Returns None if the root waits in no queue. The holders that `scope` may not see are only added up."""
    if not may_wait(root) or not (found := _Search(root, read).find()):
        return None
    if found.holdings is None:
        return found.queue
    own = root.resource.part_of.uid if root.resource.part_of else root.resource.uid
    holdings = sorted(_by_top(one for one in found.holdings if one.top.uid != own), key=_largest_first)
    listed = {top.id for top in scope.select([one.top for one in holdings])[:MOST_HOLDERS]}
    others = [one.gpus for one in holdings if one.top.id not in listed]
    holders = [_holder(one, team_label) for one in holdings if one.top.id in listed]
    rest = OtherHolders(workloads=len(others), gpus=sum(others))
    return found.queue.model_copy(update={"holders": holders, "others": rest})


def without_holders(text: bytes) -> bytes:
    """Takes the names out of each hint in this JSON or Markdown. They are of the root's namespace, but of any team."""
    return _HOLDERS.sub(rb"\1other workloads.", text)


class _Search:
    def __init__(self, root: wire.Snapshot, read: Read) -> None:
        self._root, self._resource, self._read = root, root.resource, read

    def find(self) -> _Found | None:
        for cause in self._root.causes:
            if cause.code == OVER_QUOTA.code and cause.subject:
                return self._in_resource_quota(cause.subject.name, cause.message)
        for record in self._records_of_schedulers():
            group_kind, queue = (record.resource.group, record.resource.kind), record.details.get("queue")
            if group_kind == WORKLOAD and queue and "reserved" not in record.details:
                return self._in_kueue(str(queue))
            if group_kind == volcano.POD_GROUP and queue:
                return self._in_volcano(str(queue))
            if group_kind == coscheduling.POD_GROUP:
                gang = Queue(kind="PodGroup", name=record.resource.name)
                return _Found(gang, self._running(None, with_gpus=True) if _lacks_gpus(self._root) else None)
        return None

    def _records_of_schedulers(self) -> Iterator[wire.Snapshot]:
        """Yields the root's Workloads and PodGroups that wait."""
        root, resource = self._root, self._resource
        if (resource.group, resource.kind) in _OF_SCHEDULERS:
            yield root
        else:
            top, named = resource.part_of or resource, {(cause.kind, cause.name) for cause in root.causes}
            for entry in self._entries(resource.namespace, *_OF_SCHEDULERS):
                is_own = (entry.kind, entry.name) in named or as_json(top.uid) in entry.json
                if is_own and entry.health in _UNSETTLED:
                    yield entry.snapshot()

    def _in_kueue(self, name: str) -> _Found:
        hints = " ".join(cause.hint or "" for cause in self._root.causes)
        place, said = _place(hints), _cluster_queue(hints)
        cluster_queue = said[1] if said else self._cluster_queue_seen(name)
        queue = Queue(kind="LocalQueue", name=name, cluster_queue=cluster_queue, place=place and int(place[1]))
        if not cluster_queue:
            return _Found(queue)
        holdings = (
            _Holding(top, details.get("gpus", 0), details["reserved"] or entry.since)
            for entry, details, top in self._with_detail(WORKLOAD, "cluster_queue", cluster_queue)
            if "reserved" in details
        )
        return _Found(queue, holdings)

    def _cluster_queue_seen(self, name: str) -> str | None:
        """A Workload names its ClusterQueue only once it has quota, so another of the same LocalQueue has to tell."""
        entries = (entry for entry in self._entries(self._resource.namespace, WORKLOAD) if as_json(name) in entry.json)
        for entry in sorted(entries, key=lambda entry: entry.recency, reverse=True):
            details = entry.snapshot().details
            if details.get("queue") == name and details.get("cluster_queue"):
                return str(details["cluster_queue"])
        return None

    def _in_volcano(self, name: str) -> _Found:
        # The holdings are keyed by top, because a top's GPUs already include those of all its gangs.
        holdings = {
            top.id: _Holding(top, top.gpus, entry.since)
            for entry, _, top in self._with_detail(volcano.POD_GROUP, "queue", name)
            if entry.status != "Pending"  # from Inqueue on, a gang counts against its queue
        }
        return _Found(Queue(kind="Queue", name=name), holdings.values())

    def _in_resource_quota(self, name: str, refusal: str) -> _Found:
        """Finds the holders of a quota. If it lacks CPU, memory or Pods, they are all the running workloads."""
        queue, lacking = Queue(kind="ResourceQuota", name=name), found[1] if (found := _requested(refusal)) else ""
        if _is_of_every_pod(lacking) or "gpu" in lacking:
            return _Found(queue, self._running(self._resource.namespace, with_gpus=not _is_of_every_pod(lacking)))
        return _Found(queue)

    def _running(self, namespace: str | None, *, with_gpus: bool) -> Iterator[_Holding]:
        entries = self._entries(namespace)
        gpus = gpus_of_tops([GpuHolder.of(entry) for entry in entries if holds_gpus(entry)])
        for entry in entries:
            if entry.id in gpus or (not with_gpus and not entry.gpus and _is_top_with_pods(entry)):
                yield _Holding(entry, gpus.get(entry.id, 0), entry.since)

    def _with_detail(self, kind: GroupKind, name: str, value: str) -> Iterator[tuple[Entry, dict[str, Any], Entry]]:
        """Yields each unfinished root of that kind with that detail, with its details and its top."""
        entries, quoted = self._entries(None), as_json(value)
        by_uid = {entry.uid: entry for entry in entries}
        for entry in entries:
            if (entry.group, entry.kind) == kind and entry.health not in _ENDED and quoted in entry.json:
                record = entry.snapshot()
                if record.details.get(name) == value:
                    top = record.resource.part_of
                    yield entry, record.details, by_uid.get(top.uid, entry) if top else entry

    def _entries(self, namespace: str | None, *kinds: GroupKind) -> list[Entry]:
        return [
            entry
            for entry in self._read(namespace)
            if entry.cluster == self._resource.cluster
            and namespace in (None, entry.namespace)
            and (not kinds or (entry.group, entry.kind) in kinds)
        ]


def _is_top_with_pods(entry: Entry) -> bool:
    """Tells whether a top has Pods. A record does not count them, so serving, running or blaming a Pod must show it."""
    if entry.is_part or entry.health not in _ACTIVE or is_plumbing(entry.group, entry.kind):
        return False
    record = entry.snapshot()
    runs = record.reason == "Running" and not record.causes and record.details.get("active") != 0
    return bool(record.available) or runs or any(cause.kind == "Pod" for cause in record.causes)


def _lacks_gpus(root: wire.Snapshot) -> bool:
    return any(cause.code == UNSCHEDULABLE.code and "gpu" in cause.message.casefold() for cause in root.causes)


def _by_top(holdings: Iterable[_Holding]) -> Iterable[_Holding]:
    """Adds up the holdings of each top, because a service has a Workload for each of its replicas."""
    sums: dict[str, _Holding] = {}
    for one in holdings:
        if before := sums.get(one.top.id):
            one = _Holding(one.top, before.gpus + one.gpus, min(before.since, one.since, key=sortable))
        sums[one.top.id] = one
    return sums.values()


def _largest_first(holding: _Holding) -> tuple[int, str, str]:
    return -holding.gpus, sortable(holding.since), holding.top.name


def _holder(holding: _Holding, team_label: str) -> QuotaHolder:
    top = holding.top
    names = {name: getattr(top, name) for name in ("id", "kind", "namespace", "name")}
    team = top.snapshot().resource.labels.get(team_label)
    return QuotaHolder.model_validate(names | {"team": team, "gpus": holding.gpus, "since": holding.since})
