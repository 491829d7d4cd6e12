"""Reads a namespace's ResourceQuotas when a Pod's claim does not exist, since a quota may have refused that claim."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from urllib.parse import quote

import msgspec

from statusflow.collector.kubernetes.evidence.finder import Finder, FinderContext
from statusflow.collector.kubernetes.evidence.requests import Right
from statusflow.collector.kubernetes.evidence.scheduler import Lookup
from statusflow.collector.kubernetes.evidence.sender import about
from statusflow.collector.kubernetes.evidence.unscheduled import scheduler_message
from statusflow.collector.kubernetes.replies import Page, parse
from statusflow.ingest.events import Metadata, WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.children.evidence import About, Evidence, Topic
from statusflow.kinds.declaration import POD
from statusflow.kinds.quantities import value_of

LIST_QUOTAS = Right("list", "", "resourcequotas", "a storage quota will not be named when a Pod's claim does not exist")

MAX_PODS_IN_A_NAMESPACE = 200
MAX_QUOTAS = 100
MAX_BYTES = 2**20
_NAMED_LIMITS = 3

_NO_CLAIM = re.compile(r'persistentvolumeclaim "[^"]*" not found')
_storage_limit = re.compile(
    r"(?:(.+)\.storageclass\.storage\.k8s\.io/|count/)?(requests\.storage|persistentvolumeclaims)"
)
_UNITS = [(f"{letter}i", 1024**power) for power, letter in enumerate("KMGTP", 1)][::-1]
_UNITS += [(letter, 1000**power) for power, letter in enumerate("kMGTP", 1)][::-1]


class _Amounts(Fields):
    hard: dict[str, str | int] = {}
    used: dict[str, str | int] = {}


class Quota(Fields):
    metadata: Metadata = msgspec.field(default_factory=Metadata)
    spec: _Amounts = msgspec.field(default_factory=_Amounts)
    status: _Amounts = msgspec.field(default_factory=_Amounts)


_read = Reader(Quota)


@dataclass(slots=True)
class _Namespace:
    pods: dict[str, About] = field(default_factory=dict)
    due: float = 0
    looked_at: float = float("-inf")


class StorageQuotas(Finder):
    def __init__(self, context: FinderContext) -> None:
        super().__init__(context)
        self._namespaces: dict[str, _Namespace] = {}

    def sent(self, event: WatchEvent) -> None:
        if event.group_kind != POD:
            return
        name, uid = event.metadata.namespace, event.metadata.uid
        if (message := scheduler_message(event, b"persistentvolumeclaim")) and _NO_CLAIM.search(message):
            namespace = self._namespaces.setdefault(name, _Namespace())
            if uid not in namespace.pods and len(namespace.pods) < MAX_PODS_IN_A_NAMESPACE:
                namespace.pods[uid] = about(event)
                namespace.due = namespace.looked_at + self._context.limits.volumes_cached
        elif (known := self._namespaces.get(name)) and (pod := known.pods.pop(uid, None)):
            self._context.sender.take_back(pod, Topic.STORAGE_QUOTA)
            if not known.pods:
                del self._namespaces[name]

    def tick(self, now: float) -> None:
        for name, namespace in self._namespaces.items():
            if namespace.due <= now:
                namespace.looked_at, namespace.due = now, now + self._context.limits.storage_interval
                look_up, topic = partial(self._look_up, name, namespace), Topic.STORAGE_QUOTA
                self._context.scheduler.add(Lookup(topic, name, look_up, owner=topic, needs=(LIST_QUOTAS, name)))

    async def _look_up(self, name: str, namespace: _Namespace) -> None:
        sender, path = self._context.sender, f"/api/v1/namespaces/{quote(name, safe='')}/resourcequotas"
        body = await self._context.requests.get_whole(LIST_QUOTAS, name, path, {"limit": MAX_QUOTAS}, MAX_BYTES)
        evidence = tightest(map(_read, parse(body, Page).items or ()))
        await sender.room()
        for pod in namespace.pods.values():
            if evidence:
                sender.send(pod, evidence)
            else:
                sender.take_back(pod, Topic.STORAGE_QUOTA)


def tightest(quotas: Iterable[Quota]) -> Evidence | None:
    """Describes the quota with the least room. The size of the claim is not known, so nothing is said of the cause."""
    found = [(limits, quota.metadata.name) for quota in quotas if (limits := sorted(_limits(quota)))]
    if not found:
        return None
    limits, name = min(found)
    allowed = ", and ".join(words for _, _, words in limits[:_NAMED_LIMITS])
    return Evidence(Topic.STORAGE_QUOTA, message=f"The ResourceQuota {name} allows {allowed}.", name=name)


def _limits(quota: Quota) -> Iterator[tuple[Decimal, Decimal, str]]:
    """Yields each limit on storage or claims, as the share that is left, the amount that is left, and in words."""
    for resource, written in (quota.status.hard or quota.spec.hard).items():
        if not (found := _storage_limit.fullmatch(resource)) or (hard := value_of(written)) is None:
            continue
        is_size = found[2] == "requests.storage"
        words = f"{written} of storage" if is_size else f"{written} claim{'s' * (hard != 1)}"
        words += f" in the class {found[1]}" if found[1] else ""
        used = value_of(quota.status.used.get(resource))
        left = max(hard - (used or 0), Decimal(0))
        if used is not None:
            words += f", with {_size(left) if is_size and left else int(left) or 'none'} left"
        yield left / hard if hard else left, left, words


def _size(amount: Decimal) -> str:
    exact = ((amount // factor, unit) for unit, factor in _UNITS if amount % factor == 0)
    number, unit = min(exact, default=(amount, " bytes"))
    return f"{int(number)}{unit}"
