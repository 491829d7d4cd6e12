"""The records of the input topics, decoded and dated."""

from typing import TypeGuard

import msgspec
from aiokafka import ConsumerRecord

from statusflow.ingest.envelopes.decode import MAX_CLUSTER_LENGTH, decode
from statusflow.ingest.events import Decoded, Heartbeat, Rejected, Skipped, WatchEvent
from statusflow.worker.faust.fetching import MAX_BATCH_BYTES, UNREADABLE

_LOG_APPEND_TIME = 1


class Input(msgspec.Struct, gc=False):
    """One record of an input topic."""

    record: ConsumerRecord
    items: list[Decoded]
    cluster: str
    """The cluster of the items that do not name their own."""
    received: float
    time: float
    """When it happened, which is no later than when it was received. It is 0 if the record is about no cluster."""
    about: str
    """The cluster of its first item."""


def read(record: ConsumerRecord, default_cluster: str, now: float) -> Input:
    received = record.timestamp / 1000
    if record.timestamp_type != _LOG_APPEND_TIME and not 0 < received <= now:
        received = now  # the producer's clock, which may be anything
    header, items = _decoded(record)
    cluster = header or default_cluster
    found = Input(record, items, cluster, received, 0, cluster)
    for item in items:
        if type(item) is WatchEvent or tells_time(item):
            if (time := time_of(item, received)) > found.time:
                found.time = time
            if item.cluster and item is items[0]:
                found.about = item.cluster
    return found


def tells_time(item: Decoded) -> TypeGuard[WatchEvent | Heartbeat]:
    """Tells whether the item shows how far its cluster's time has come.

    The API server's own bookmarks do not: in a recording that is fed later, they would be taken for the present.
    """
    return isinstance(item, WatchEvent) or (isinstance(item, Heartbeat) and bool(item.time or item.watching_since))


def time_of(item: WatchEvent | Heartbeat, received: float) -> float:
    return item.time if item.time and item.time < received else received


def _decoded(record: ConsumerRecord) -> tuple[str | None, list[Decoded]]:
    """The cluster that a header names, and what the record holds."""
    if record.value is None:
        return None, [Skipped("tombstone")]
    if not record.headers:
        return None, decode(record.value)
    headers = {name.lower(): (value or b"").decode(errors="replace") for name, value in record.headers}
    if UNREADABLE in headers:
        size = f"{MAX_BATCH_BYTES >> 20} MiB"
        return None, [Rejected("TooLarge", f"the batch that ends here is damaged, or unpacks to more than {size}")]
    if len(headers.get("cluster", "")) > MAX_CLUSTER_LENGTH:
        return None, [Rejected("InvalidField", f"the header `cluster` is longer than {MAX_CLUSTER_LENGTH} characters")]
    return headers.get("cluster"), decode(record.value, headers)
