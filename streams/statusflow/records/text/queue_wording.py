"""The sentences about the queue that a root waits in. `why` prints them, and the server sends them to the page."""

from statusflow.model.queues import Queue
from statusflow.records.text import wording


def place(queue: Queue) -> str:
    """Says where the root waits."""
    if queue.kind == "PodGroup":
        return f"Its gang {queue.name} has no queue, and waits for room in the cluster."
    if queue.kind == "ResourceQuota":
        return f"It waits for room in the ResourceQuota {queue.name}."
    behind = f" of the ClusterQueue {queue.cluster_queue}" if queue.cluster_queue else ""
    number = f", where it is number {queue.place}" if queue.place else ""
    return f"It waits in the {queue.kind} {queue.name}{behind}{number}."


def holders(queue: Queue) -> str:
    """Introduces the table of the workloads that hold the quota, or says why there is no table."""
    if queue.holders is None:
        return "The records do not tell what it waits behind."
    what = "GPUs" if queue.kind == "PodGroup" else "quota"
    if queue.holders or queue.others.workloads:
        return f"These hold the {what}:"
    return f"No other workload is known to hold the {what}."


def others(queue: Queue) -> str:
    """Names the row that adds up the unlisted holders. Returns an empty text if all holders are listed."""
    return wording.counted(queue.others.workloads, "other workload") if queue.others.workloads else ""
