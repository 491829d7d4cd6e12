"""Finds the place of a Kueue Workload that waits for quota, and the Workloads that hold that quota."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from heapq import nsmallest
from urllib.parse import quote

import msgspec

from statusflow._util import wall_clock
from statusflow.collector.kubernetes.evidence.finder import Finder, FinderContext
from statusflow.collector.kubernetes.evidence.requests import NoAnswer, Right
from statusflow.collector.kubernetes.evidence.scheduler import Lookup
from statusflow.collector.kubernetes.evidence.sender import about
from statusflow.ingest.events import GroupKind, Metadata, WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.children.evidence import About, Evidence, Topic
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import WORKLOAD
from statusflow.model.times import parse_time

GET_QUEUE = Right("get", WORKLOAD[0], "localqueues", "what holds the quota of a queued job may not be named")
GET_PLACES = Right(
    "get", f"visibility.{WORKLOAD[0]}", "localqueues/pendingworkloads", "a queued job's place will not be given"
)

WORKLOADS_OF_A_QUEUE = 50
MAX_PLACES = 1000
MAX_BYTES = 2 * 2**20
NEW_SECONDS = 5
"""Kueue admits most Workloads at once, so one that it has not refused yet waits this long to count as queued."""
_NAMED_HOLDERS = 3


class _Spec(Fields):
    active: bool = True
    queue_name: str = ""
    cluster_queue: str = ""
    """A LocalQueue's spec has this field, and so does a Workload's admission."""


class _Status(Fields):
    conditions: list[Condition] = []
    admission: _Spec | None = None


class _Object(Fields):
    spec: _Spec = msgspec.field(default_factory=_Spec)
    status: _Status = msgspec.field(default_factory=_Status)


class _Place(Fields):
    metadata: Metadata = msgspec.field(default_factory=Metadata)
    position_in_cluster_queue: Int | None = None
    """Positions count from 0."""


class _Places(Fields):
    items: list[_Place] = []


_read, _read_places = Reader(_Object), Reader(_Places)


@dataclass(frozen=True, slots=True)
class _Holder:
    namespace: str
    local_queue: str
    cluster_queue: str
    owner: str


@dataclass(frozen=True, slots=True)
class _Waiter:
    about: About
    since: float


@dataclass(slots=True)
class _LocalQueue:
    namespace: str
    name: str
    waiters: dict[str, _Waiter] = field(default_factory=dict)
    due: float = 0


class Queues(Finder):
    def __init__(self, context: FinderContext) -> None:
        super().__init__(context)
        self._holders: dict[str, _Holder] = {}
        self._queues: dict[tuple[str, str], _LocalQueue] = {}
        self._queue_of: dict[str, _LocalQueue] = {}
        """By the uid of each Workload that waits."""

    def heard(self, event: WatchEvent) -> None:
        if event.group_kind != WORKLOAD:
            return
        metadata, workload = event.metadata, _read(event.raw)
        uid, spec, status = metadata.uid, workload.spec, workload.status
        self._forget(uid)
        refused = find(status.conditions, "QuotaReserved", "False")
        is_over = event.deleted or find(status.conditions, "Finished", "True")
        # A StatefulSet at zero replicas gives its quota back, and waits for nothing.
        is_resting = not spec.active or metadata.deletion_timestamp or (refused and refused.reason == "OnHold")
        if not is_over and status.admission and not refused:
            owner = metadata.controller or next(iter(metadata.owner_references), None)
            title = f"{owner.kind} {owner.name}" if owner else f"Workload {metadata.name}"
            self._holders[uid] = _Holder(metadata.namespace, spec.queue_name, status.admission.cluster_queue, title)
        elif not (is_over or is_resting) and spec.queue_name:
            key = metadata.namespace, spec.queue_name
            queue = self._queue_of[uid] = self._queues.setdefault(key, _LocalQueue(*key))
            created = parse_time(metadata.creation_timestamp) or 0
            queue.waiters[uid] = _Waiter(about(event), created - NEW_SECONDS if refused else created)
            return
        self._context.sender.take_back(about(event), Topic.QUEUE)

    def listed(self, group_kind: GroupKind, namespace: str, uids: Collection[str]) -> None:
        if group_kind == WORKLOAD:
            known: dict[str, _Holder | _LocalQueue] = {**self._holders, **self._queue_of}
            for uid, place in known.items():
                if uid not in uids and namespace in ("", place.namespace):
                    self._forget(uid)

    def _forget(self, uid: str) -> None:
        self._holders.pop(uid, None)
        if queue := self._queue_of.pop(uid, None):
            del queue.waiters[uid]

    def tick(self, now: float) -> None:
        for key, queue in list(self._queues.items()):
            if queue.due > now:
                continue
            if not queue.waiters:
                del self._queues[key]
            elif any(map(self._is_of_interest, queue.waiters.values())):
                queue.due = now + self._context.limits.queue_interval
                look_up = partial(self._look_up, queue)
                self._context.scheduler.add(Lookup(Topic.QUEUE, "/".join(key), look_up, owner=Topic.QUEUE))

    def _is_of_interest(self, waiter: _Waiter) -> bool:
        return self._context.sender.is_sent(waiter.about) and wall_clock.now() - waiter.since >= NEW_SECONDS

    async def _look_up(self, queue: _LocalQueue) -> None:
        if not queue.waiters:
            return
        # Kueue releases its visibility API in the same versions as its Workloads.
        version = next(iter(queue.waiters.values())).about.api_version.rpartition("/")[2]
        failures: list[NoAnswer] = []

        async def get(right: Right, query: dict[str, int]) -> bytes:
            try:
                path = path_of(right, version, queue.namespace, queue.name)
                return await self._context.requests.get_whole(right, queue.namespace, path, query, MAX_BYTES)
            except NoAnswer as no_answer:
                failures.append(no_answer)
                return b"{}"

        cluster_queue = _read(await get(GET_QUEUE, {})).spec.cluster_queue or self._cluster_queue_seen(queue)
        items = _read_places(await get(GET_PLACES, {"limit": MAX_PLACES})).items
        await self._context.sender.room()
        self._send_places(queue, cluster_queue, {item.metadata.name: item.position_in_cluster_queue for item in items})
        if failures:
            raise failures[0]

    def _cluster_queue_seen(self, queue: _LocalQueue) -> str:
        """A LocalQueue cannot change its ClusterQueue, so any Workload that it has had admitted tells which it is."""
        key = queue.namespace, queue.name
        return next(
            (one.cluster_queue for one in self._holders.values() if (one.namespace, one.local_queue) == key), ""
        )

    def _send_places(self, queue: _LocalQueue, cluster_queue: str, places: dict[str, int | None]) -> None:
        sender, asked = self._context.sender, self._context.asked_names or ()
        holders = _holders_in_words(
            (one for one in self._holders.values() if one.cluster_queue == cluster_queue), queue
        )
        title = f"the ClusterQueue {cluster_queue}" if cluster_queue else "its ClusterQueue"

        def order(waiter: _Waiter) -> tuple[bool, float, float]:
            place = places.get(waiter.about.name)
            is_asked = any(name in waiter.about.name for name in asked)
            return not is_asked, float("inf") if place is None else place, waiter.since

        chosen = set(
            map(id, nsmallest(WORKLOADS_OF_A_QUEUE, filter(self._is_of_interest, queue.waiters.values()), order))
        )
        for waiter in queue.waiters.values():
            place, sentences = places.get(waiter.about.name), []
            if place is not None:
                sentences.append(f"It is number {place + 1} in {title}.")
            if holders:
                sentences.append(f"Quota {'there' if sentences else f'in {title}'} is held by {holders}.")
            if sentences and id(waiter) in chosen:
                sender.send(waiter.about, Evidence(Topic.QUEUE, message=" ".join(sentences)))
            else:
                sender.take_back(waiter.about, Topic.QUEUE)


def path_of(right: Right, version: str, namespace: str, queue: str) -> str:
    plural, slash, subresource = right.resource.partition("/")
    place = f"namespaces/{quote(namespace, safe='')}/{plural}/{quote(queue, safe='')}"
    return f"/apis/{right.group}/{version}/{place}{slash}{subresource}"


def _holders_in_words(holders: Iterable[_Holder], queue: _LocalQueue) -> str:
    """Holders in other namespaces are only counted, because their names are another team's business."""
    owners, elsewhere = set(), 0
    for holder in holders:
        if holder.namespace == queue.namespace:
            owners.add(holder.owner)
        else:
            elsewhere += 1
    named = sorted(owners)[:_NAMED_HOLDERS]
    if more := len(owners) - len(named):
        named.append(f"{more} more")
    parts = [f"{' and '.join(filter(None, (', '.join(named[:-1]), named[-1])))} in this namespace"] if named else []
    if elsewhere:
        parts.append(
            "1 Workload in another namespace" if elsewhere == 1 else f"{elsewhere} Workloads in other namespaces"
        )
    return ", and by ".join(parts)
