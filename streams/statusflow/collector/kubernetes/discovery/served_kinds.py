"""Which kinds a cluster serves, and at which paths."""

import asyncio
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from urllib.parse import quote

import msgspec

from statusflow.collector.kubernetes.api import Api
from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.collector.kubernetes.replies import parse
from statusflow.ingest.events import GroupKind
from statusflow.ingest.fields.lenient import Fields

REPLY_SECONDS = 20.0
GROUPS_AT_ONCE = 8

_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v={};as=APIGroupDiscoveryList"
_ACCEPT = ",".join([_AGGREGATED.format("v2"), _AGGREGATED.format("v2beta1"), "application/json"])


@dataclass(frozen=True)
class ApiResource:
    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    short_names: tuple[str, ...] = field(default=(), compare=False)
    has_status: bool = field(default=False, compare=False)
    """The kind has the `status` subresource."""

    @property
    def group_kind(self) -> GroupKind:
        return self.group, self.kind

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}".lstrip("/")

    @property
    def name(self) -> str:
        """Gives the name that kubectl and RBAC roles use."""
        return f"{self.plural}.{self.group}".rstrip(".")

    def path(self, namespace: str) -> str:
        within = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{_root(self.group)}/{self.api_version}{within}/{self.plural}"


@dataclass
class ServedKinds:
    resources: dict[GroupKind, ApiResource] = field(default_factory=dict)
    """The kinds that can be watched, each in the version that the server prefers."""
    unsure: set[str] = field(default_factory=set)
    """The groups that did not answer in full. A kind of theirs may exist although it is not listed."""

    def add(self, resource: ApiResource, verbs: Iterable[str] | None) -> None:
        if {"list", "watch"} <= set(verbs or ()) and "/" not in resource.plural:
            self.resources.setdefault(resource.group_kind, resource)


class _Named(Fields):
    name: str = ""
    kind: str = ""


class _Subresource(Fields):
    subresource: str = ""


class _Entry(Fields):
    """A resource in either form of discovery."""

    verbs: list[str] | None = None
    short_names: list[str] | None = None
    resource: str = ""  # aggregated
    response_kind: _Named | None = None
    scope: str = ""
    subresources: list[_Subresource] | None = None
    name: str = ""  # legacy
    kind: str = ""
    namespaced: bool = False

    def at(self, group: str, version: str, names: Container[str]) -> ApiResource:
        """`names` are those of all entries: the legacy form lists a subresource as one of its own."""
        kind = self.response_kind.kind if self.response_kind else self.kind
        namespaced = self.namespaced or self.scope == "Namespaced"
        plural, short_names = self.resource or self.name, tuple(self.short_names or ())
        has_status = _Subresource("status") in (self.subresources or ()) or f"{plural}/status" in names
        return ApiResource(group, version, kind, plural, namespaced, short_names, has_status)


class _Version(Fields):
    version: str = ""
    resources: list[_Entry] | None = None
    freshness: str = ""


class _Group(Fields):
    name: str = ""  # legacy
    metadata: _Named = msgspec.field(default_factory=_Named)
    versions: list[_Version] = []
    """The preferred one first."""


class _Index(Fields):
    kind: str = ""
    items: list[_Group] = []
    groups: list[_Group] = []  # legacy


def _root(group: str) -> str:
    return "/apis" if group else "/api"


class Discovery:
    """Aggregated discovery costs two requests, and no body while nothing changes. Before 1.27 each group costs one."""

    def __init__(self, api: Api) -> None:
        self.interval = api.tuning.discovery_interval
        self._api = api
        self._asking = asyncio.Semaphore(GROUPS_AT_ONCE)
        self._held: dict[str, tuple[str, _Index]] = {}

    async def ask(self) -> ServedKinds:
        served = ServedKinds()
        self.interval = self._api.tuning.discovery_interval
        for root in ("/api", "/apis"):
            index = await self._index(root)
            if index.kind == "APIGroupDiscoveryList":
                for group in index.items:
                    for version in group.versions:
                        _note(served, group.metadata.name, version)
            else:
                self.interval = self._api.tuning.legacy_discovery_interval
                groups = index.groups if root == "/apis" else [_Group(versions=[_Version("v1")])]
                await asyncio.gather(*(self._ask_group(served, group) for group in groups))
        return served

    async def _index(self, root: str) -> _Index:
        tag, held = self._held.get(root, ("", None))
        headers = {"Accept": _ACCEPT} | ({"If-None-Match": tag} if tag else {})
        async with self._api.open(root, None, headers, REPLY_SECONDS) as response:
            if response.status == 304 and held:
                return held
            index = parse(await response.read(), _Index)
            if index.kind not in ("APIGroupDiscoveryList", "APIGroupList", "APIVersions"):
                raise RequestFailure(Reason.MALFORMED, f"{self._api.server} is not a Kubernetes API server")
            self._held[root] = response.headers.get("ETag", ""), index
            return index

    async def _ask_group(self, served: ServedKinds, group: _Group) -> None:
        for version in group.versions:
            path = "/".join(filter(None, (_root(group.name), group.name, version.version)))
            try:
                async with self._asking, self._api.open(path, None, {}, REPLY_SECONDS) as response:
                    found = parse(await response.read(), _Version)
            except RequestFailure:
                found = _Version(freshness="Stale")
            found.version = version.version
            _note(served, group.name, found)


def _note(served: ServedKinds, group: str, version: _Version) -> None:
    if version.freshness == "Stale":
        served.unsure.add(group)
    names = {entry.name for entry in version.resources or ()}
    for entry in version.resources or ():
        served.add(entry.at(group, version.version, names), entry.verbs)
