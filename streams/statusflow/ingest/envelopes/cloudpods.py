"""Cloudpods database rows, dressed as watch events."""

import msgspec

from statusflow.ingest.events import CLOUDPODS, NULL, Metadata, Rejected, Skipped, WatchEvent
from statusflow.ingest.fields.lenient import Int, Reader

KINDS = {"llms": "LLM", "servers": "Server", "containers": "Container"}


class Columns(msgspec.Struct, omit_defaults=True, gc=False):
    """All that is read of a row of any of the three tables."""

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
    metadata = Metadata(
        name=row.name or row.id,
        uid=row.id,
        resource_version="" if row.update_version is None else row.update_version,
        creation_timestamp=row.created_at,
    )
    return WatchEvent(event_type, "", (CLOUDPODS, KINDS[resource]), metadata, NULL, NULL, raw, cloudpods=True)
