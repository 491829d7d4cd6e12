"""Asks a cluster single questions that need no watch, such as where an object is."""

from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

import msgspec

from statusflow.collector.kubernetes.api import METADATA_ONLY, Api, lines
from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.auth.credentials import ClusterTarget
from statusflow.collector.kubernetes.discovery.selection import KindSelection
from statusflow.collector.kubernetes.discovery.served_kinds import ApiResource, Discovery
from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.collector.kubernetes.replies import Line, Page, only_metadata, parse
from statusflow.engine.route.intake import Rules
from statusflow.errors import StatusflowError
from statusflow.ingest.envelopes.decode import decode_item
from statusflow.ingest.events import GroupKind, OwnerReference, WatchEvent
from statusflow.ingest.fields.lenient import Fields
from statusflow.kinds.statusless import SECRET
from statusflow.model.times import parse_time
from statusflow.settings import Settings


class ServerUnavailable(StatusflowError):
    """The API server did not answer, and may well answer later."""


class Forbidden(StatusflowError):
    """The role does not allow a list."""


_TEMPORARY = (Reason.CONNECTION, Reason.SILENT, Reason.SERVER_ERROR, Reason.THROTTLED)
_ERRORS: dict[Reason, type[StatusflowError]] = {
    Reason.FORBIDDEN: Forbidden,
    **dict.fromkeys(_TEMPORARY, ServerUnavailable),
}


class _Manager(Fields):
    time: str = ""
    subresource: str = ""


class _Metadata(Fields):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    labels: dict[str, str] = {}
    deletion_timestamp: str | None = None
    managed_fields: list[_Manager] = []


class _Item(msgspec.Struct):
    metadata: _Metadata


@dataclass(frozen=True)
class FoundObject:
    cluster: str
    resource: ApiResource
    namespace: str
    name: str
    uid: str
    labels: dict[str, str]
    version: str
    """The resourceVersion of the list that had the object. A watch from there misses nothing."""
    generation: int
    """0 for a kind that has none."""
    edited_at: float | None
    """When anything but its status or its scale was last written."""
    is_being_deleted: bool
    item: msgspec.Raw
    """As the list had it."""

    @cached_property
    def _event(self) -> WatchEvent | None:
        event = decode_item(only_metadata(self.item, annotations=False), self.resource.api_version, self.resource.kind)
        return event if isinstance(event, WatchEvent) else None

    @property
    def controller(self) -> OwnerReference | None:
        return self._event.metadata.controller if self._event else None

    def has_record(self, rules: Rules) -> bool:
        """Tells whether it is a root. A Deployment's Pod is not, for example."""
        is_ruled = self.resource.group_kind in rules.kinds
        return self._event is not None and rules.registry.root_resolver(self._event, ruled=is_ruled) is not None


class ObjectLookup:
    """Finds objects in one cluster, and reads only their metadata. It repeats no request, so keep it only briefly."""

    def __init__(self, api: Api, target: ClusterTarget, selection: KindSelection) -> None:
        self.target, self._api, self._selection = target, api, selection
        self._served: dict[GroupKind, ApiResource] | None = None
        self._lists: dict[object, list[FoundObject]] = {}

    async def served(self) -> dict[GroupKind, ApiResource]:
        if self._served is None:
            with _explaining(self.target):
                self._served = (await Discovery(self._api).ask()).resources
        return self._served

    async def called(self, kind: str) -> list[ApiResource]:
        """Finds what a user means by the name of a kind."""
        return self._selection.named(kind, (await self.served()).values())

    async def find(self, kind: str, names: Collection[str], namespace: str | None) -> list[FoundObject]:
        """Without a namespace, the context's own is tried first, because that is where `kubectl apply` went."""
        resources = await self.called(kind)

        async def within(place: str, sought: Collection[str]) -> list[FoundObject]:
            return [one for resource in resources for one in await self.named(resource, place, sought)]

        try:
            found = await within(namespace or self.target.namespace, names)
        except Forbidden:
            if namespace:
                raise
            return await within("", names)  # a second refusal is raised, because the object may exist
        if not namespace and (others := set(names).difference(one.name for one in found)):
            with suppress(Forbidden):
                found += await within("", others)
        return found

    async def named(self, resource: ApiResource, namespace: str, names: Collection[str]) -> list[FoundObject]:
        """The server can select one name, but not several."""
        listed = await self._objects(resource, namespace, _by_name(*names) if len(names) == 1 else {})
        return [one for one in listed if one.name in names]

    async def labelled(self, resource: ApiResource, namespace: str, selector: str) -> list[FoundObject]:
        return await self._objects(resource, namespace, {"labelSelector": selector})

    async def controller_of(self, part: FoundObject) -> FoundObject | None:
        if not ((owner := part.controller) and (resource := (await self.served()).get(owner.group_kind))):
            return None
        if resource.group_kind == SECRET:
            return part  # statusflow asks for no Secret, so the chain of owners ends here
        return next((one for one in await self._objects(resource, part.namespace, {}) if one.uid == owner.uid), None)

    async def _objects(self, resource: ApiResource, namespace: str, query: dict[str, str]) -> list[FoundObject]:
        path = resource.path(namespace if resource.namespaced else "")
        if (key := (path, *query.items())) not in self._lists:
            with _explaining(self.target):
                page = await _list(self._api, path, query)
                self._lists[key] = [self._found(resource, item, page) for item in page.items or ()]
        return self._lists[key]

    def _found(self, resource: ApiResource, item: msgspec.Raw, page: Page) -> FoundObject:
        metadata = parse(item, _Item).metadata
        return FoundObject(
            cluster=self.target.cluster,
            resource=resource,
            namespace=metadata.namespace,
            name=metadata.name,
            uid=metadata.uid,
            labels=metadata.labels,
            version=page.metadata.resource_version,
            generation=metadata.generation,
            edited_at=_edited_at(metadata),
            is_being_deleted=bool(metadata.deletion_timestamp),
            item=item.copy(),
        )


@asynccontextmanager
async def connected(
    settings: Settings, rules: Rules, targets: Sequence[ClusterTarget]
) -> AsyncIterator[list[ObjectLookup]]:
    selection = KindSelection(settings, rules)
    async with AsyncExitStack() as stack:
        yield [ObjectLookup(await stack.enter_async_context(_asking(one)), one, selection) for one in targets]


async def find(settings: Settings, rules: Rules, kind: str, name: str, namespace: str | None) -> list[FoundObject]:
    """Looks for one name in each cluster, as `ObjectLookup.find` does."""
    async with connected(settings, rules, credentials.targets(settings)) as clusters:
        return [one for cluster in clusters for one in await cluster.find(kind, [name], namespace)]


async def last_version(settings: Settings, found: FoundObject) -> WatchEvent | None:
    """Fetches the last version of an object that was deleted after it was found.

    Gives None if the request fails, or the server no longer has that version.
    """
    (target,) = (target for target in credentials.targets(settings) if target.cluster == found.cluster)
    resource = found.resource
    query = {**_by_name(found.name), "watch": "true", "resourceVersion": found.version, "timeoutSeconds": "2"}
    with suppress(StatusflowError):
        async with (
            _asking(target) as api,
            api.open(resource.path(found.namespace), query, {}) as response,
            aclosing(lines(response)) as stream,
        ):
            async for text in stream:
                if (line := parse(text, Line)).type == "DELETED":
                    event = decode_item(line.object, resource.api_version, resource.kind)
                    return event if isinstance(event, WatchEvent) else None
    return None


async def widest_namespaces(settings: Settings) -> list[str]:
    """Gives an empty list, meaning all namespaces, unless the user may list only the context's own."""
    targets = credentials.targets(settings)
    for target in targets:
        try:
            async with _asking(target) as api:
                await _list(api, "/api/v1/pods", {"limit": "1"})
        except Forbidden:
            return sorted({each.namespace for each in targets})
    return []


@asynccontextmanager
async def _asking(target: ClusterTarget) -> AsyncIterator[Api]:
    api = Api(target)
    try:
        with _explaining(target):
            yield api
    finally:
        await api.close()


@contextmanager
def _explaining(target: ClusterTarget) -> Iterator[None]:
    try:
        yield
    except RequestFailure as failure:
        raise _ERRORS.get(failure.reason, StatusflowError)(f"{target.cluster}: {failure.message}") from None


def _by_name(name: str) -> dict[str, str]:
    escaped = name.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
    return {"fieldSelector": f"metadata.name={escaped}"}


async def _list(api: Api, path: str, query: dict[str, str]) -> Page:
    return parse(await api.get(path, query, METADATA_ONLY), Page)


def _edited_at(metadata: _Metadata) -> float | None:
    times = (parse_time(manager.time) for manager in metadata.managed_fields if not manager.subresource)
    return max(filter(None, times), default=None)
