"""Converts Cloudpods database rows into watch events."""

import msgspec

from statusflow.ingest.events import (
    CLOUDPODS,
    NULL,
    GroupKind,
    Metadata,
    OwnerReference,
    Rejected,
    Skipped,
    WatchEvent,
    api_version_of,
)
from statusflow.ingest.fields.lenient import Int, Reader

KINDS = {"llms": "LLM", "servers": "Server", "containers": "Container"}
RESOURCES = {(CLOUDPODS, kind): resource for resource, kind in KINDS.items()}
API_VERSION = api_version_of(CLOUDPODS)


class Columns(msgspec.Struct, omit_defaults=True, gc=False):
    """The columns that statusflow reads from any of the three tables."""

    id: str = ""
    name: str = ""
    status: str = ""
    created_at: str = ""
    updated_at: str = ""
    update_version: Int | None = None
    cmp_id: str = ""
    llm_deployment_id: str = ""
    hypervisor: str = ""
    guest_id: str = ""
    restart_count: Int = 0


columns = Reader(Columns)


def event(resource: object, event_type: str, raw: msgspec.Raw) -> WatchEvent | Skipped:
    if not isinstance(resource, str):
        raise Rejected("MissingField", "a Cloudpods event needs `resource`: llms, servers or containers")
    if resource not in KINDS:
        return Skipped("no_status")
    row = columns(raw)
    if not row.id:
        raise Rejected("MissingField", "the Cloudpods object has no `id`")
    return event_of((CLOUDPODS, KINDS[resource]), event_type, row)


def event_of(group_kind: GroupKind, event_type: str, row: Columns) -> WatchEvent:
    metadata = Metadata(
        name=row.name or row.id,
        uid=row.id,
        resource_version="" if row.update_version is None else row.update_version,
        creation_timestamp=row.created_at,
    )
    raw = msgspec.Raw(msgspec.json.encode(row))
    return WatchEvent(event_type, "", group_kind, metadata, NULL, NULL, raw, cloudpods=True)


def server_of(event: WatchEvent) -> OwnerReference | None:
    """Gives the server that a container runs in. Even the container's deletion must name it."""
    server = columns(event.raw).guest_id
    return OwnerReference(API_VERSION, KINDS["servers"], server, server, controller=True) if server else None


def deletion(group_kind: GroupKind, metadata: Metadata) -> WatchEvent:
    """Makes the DELETE of a row of which only the metadata was kept, with `server_of` as its controller."""
    version, server = str(metadata.resource_version), metadata.controller
    row = Columns(
        id=metadata.uid,
        name=metadata.name,
        created_at=metadata.creation_timestamp,
        update_version=int(version) if version else None,
        guest_id=server.uid if server else "",
    )
    return event_of(group_kind, "DELETED", row)
