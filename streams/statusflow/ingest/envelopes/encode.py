"""The envelope in which statusflow itself sends and records an event."""

from collections.abc import Callable
from typing import Any

import msgspec

from statusflow.ingest.envelopes import cloudpods
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.masking.patterns import mask
from statusflow.model.times import format_time

_CLOUDPODS_TYPES = {"ADDED": "CREATE", "MODIFIED": "UPDATE", "DELETED": "DELETE"}


def encode(event: WatchEvent, cut: Callable[[WatchEvent], dict[str, Any]]) -> bytes:
    """One line of JSON, with the event's `cluster`, `time` and `epoch` if it has them.

    `cut` chooses the fields of a Kubernetes object to send. A Cloudpods row keeps the columns that statusflow reads.
    """
    envelope: dict[str, Any]
    if event.cloudpods:
        row = cloudpods.columns(event.raw)
        row.status = mask(row.status)  # the other texts are names, ids and times
        envelope = {
            "resource": cloudpods.RESOURCES[event.group_kind],
            "event_type": _CLOUDPODS_TYPES[event.type],
            "object": row,
        }
    else:
        envelope = {"type": event.type, "object": cut(event)}
    if event.cluster is not None:
        envelope["cluster"] = event.cluster
    if event.time is not None:
        envelope["time"] = format_time(event.time)
    if event.epoch is not None:
        envelope["epoch"] = format_time(event.epoch)
    return msgspec.json.encode(envelope)
