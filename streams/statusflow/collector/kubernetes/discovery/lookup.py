"""Asks a cluster single questions that need no watch, such as where an object is."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass

import msgspec

from statusflow.collector.kubernetes.api import METADATA_ONLY, Api, lines
from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.auth.credentials import ClusterTarget
from statusflow.collector.kubernetes.discovery.selection import KindSelection
from statusflow.collector.kubernetes.discovery.served_kinds import ApiResource, Discovery
from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.collector.kubernetes.replies import Line, ReplyMetadata, event_of, parse
from statusflow.engine.route.intake import Rules
from statusflow.errors import StatusflowError
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields
from statusflow.model.times import parse_time
from statusflow.settings import Settings

_PASSING = (Reason.CONNECTION, Reason.SILENT, Reason.SERVER_ERROR, Reason.THROTTLED)


class ServerUnavailable(StatusflowError):
    """The API server did not answer, and may well answer later."""


class _Manager(Fields):
    time: str = ""
    subresource: str = ""


class _Metadata(Fields):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    labels: dict[str, str] = {}
    managed_fields: list[_Manager] = []


class _Item(msgspec.Struct):
    metadata: _Metadata


class _List(msgspec.Struct):
    items: list[_Item] | None
    metadata: ReplyMetadata = msgspec.field(default_factory=ReplyMetadata)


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


async def find(settings: Settings, rules: Rules, kind: str, name: str, namespace: str | None) -> list[FoundObject]:
    """Without a namespace, the context's own is tried first, because that is where `kubectl apply` went."""
    selection, found = KindSelection(settings, rules), list[FoundObject]()
    for target in credentials.targets(settings):
        async with _asking(target) as api:
            resources = selection.named(kind, (await Discovery(api).ask()).resources.values())
            here = await _named(api, target, resources, name, namespace or target.namespace, required=bool(namespace))
            if not (here or namespace):
                # Forbidden twice over, it is not known to be absent.
                here = await _named(api, target, resources, name, "", required=here is None)
        found += here or ()
    return found


async def last_version(settings: Settings, found: FoundObject) -> WatchEvent | None:
    """Fetches the last version of an object that was deleted after it was found.

    Gives None if the server does not tell, or no longer remembers.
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
                    event = event_of(line.object, resource.api_version, resource.kind)
                    return event if isinstance(event, WatchEvent) else None
    return None


async def widest_namespaces(settings: Settings) -> list[str]:
    """Gives an empty list, meaning all namespaces, unless the user may list only the context's own."""
    targets = credentials.targets(settings)
    for target in targets:
        async with _asking(target) as api:
            if await _list(api, "/api/v1/pods", {"limit": "1"}, required=False) is None:
                return sorted({each.namespace for each in targets})
    return []


@asynccontextmanager
async def _asking(target: ClusterTarget) -> AsyncIterator[Api]:
    api = Api(target)
    try:
        yield api
    except RequestFailure as failure:
        raise (ServerUnavailable if failure.reason in _PASSING else StatusflowError)(
            f"{target.cluster}: {failure.message}"
        ) from None
    finally:
        await api.close()


def _by_name(name: str) -> dict[str, str]:
    escaped = name.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
    return {"fieldSelector": f"metadata.name={escaped}"}


async def _named(
    api: Api, target: ClusterTarget, resources: list[ApiResource], name: str, namespace: str, *, required: bool
) -> list[FoundObject] | None:
    found = []
    for resource in resources:
        path = resource.path(namespace if resource.namespaced else "")
        if (listed := await _list(api, path, _by_name(name), required=required)) is None:
            return None
        found += [
            FoundObject(
                cluster=target.cluster,
                resource=resource,
                namespace=one.namespace,
                name=one.name,
                uid=one.uid,
                labels=one.labels,
                version=listed.metadata.resource_version,
                generation=one.generation,
                edited_at=_edited_at(one),
            )
            for one in (item.metadata for item in listed.items or ())
        ]
    return found


async def _list(api: Api, path: str, query: dict[str, str], *, required: bool) -> _List | None:
    """Gives None if the list is forbidden and not required."""
    try:
        return parse(await api.get(path, query, METADATA_ONLY), _List)
    except RequestFailure as failure:
        if required or failure.reason is not Reason.FORBIDDEN:
            raise
        return None


def _edited_at(metadata: _Metadata) -> float | None:
    times = (parse_time(manager.time) for manager in metadata.managed_fields if not manager.subresource)
    return max(filter(None, times), default=None)
