"""Reads what the scheduler says of a Pod that it cannot place."""

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.pod_fields import read_pod


def scheduler_message(event: WatchEvent, word: bytes) -> str:
    """Returns the scheduler's message if the Pod waits for a Node. A status without `word` is not even parsed."""
    if word not in bytes(event.status):
        return ""
    pod = read_pod(event)
    scheduled = pod.conditions.get("PodScheduled")
    return scheduled.message if scheduled and scheduled.status == "False" and not pod.leaving else ""
