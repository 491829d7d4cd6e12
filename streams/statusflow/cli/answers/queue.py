"""The part of `why` that tells where a root waits, and what holds the quota."""

from statusflow.cli.answers.blocks import BLANK_LINE, Answer, Paragraph, Remark, Table
from statusflow.cli.reading import RootReader
from statusflow.errors import StatusflowError
from statusflow.model import wire
from statusflow.model.queues import Queue
from statusflow.records.text import wording


def of_root(reader: RootReader, record: wire.Snapshot) -> Answer:
    """Gives nothing for a root that waits in no queue."""
    try:
        queue = reader.queue_of(record)
    except StatusflowError as error:
        # With --direct, a person's role may allow only their own namespace. The rest of the answer still holds.
        yield Remark(f"statusflow: what holds the quota cannot be read: {error}")
    else:
        yield from lines(queue, reader.now) if queue else ()


def lines(queue: Queue, now: float) -> Answer:
    rows = [
        [
            f"{one.kind} {one.namespace}/{one.name}",
            one.team or "",
            str(one.gpus),
            wording.duration(now - one.since.timestamp()),
        ]
        for one in queue.holders or ()
    ]
    if others := queue.others.workloads:
        rows.append([wording.counted(others, "other workload"), "", str(queue.others.gpus), ""])
    yield BLANK_LINE
    yield Paragraph(f"{_where(queue)} {_who(queue, has_rows=bool(rows))}")
    if rows:
        yield Table(("WORKLOAD", "TEAM", "GPUS", "FOR"), rows)


def _where(queue: Queue) -> str:
    if queue.kind == "PodGroup":
        return f"Its gang {queue.name} has no queue, and waits for room in the cluster."
    if queue.kind == "ResourceQuota":
        return f"It waits for room in the ResourceQuota {queue.name}."
    behind = f" of the ClusterQueue {queue.cluster_queue}" if queue.cluster_queue else ""
    place = f", where it is number {queue.place}" if queue.place else ""
    return f"It waits in the {queue.kind} {queue.name}{behind}{place}."


def _who(queue: Queue, *, has_rows: bool) -> str:
    if queue.holders is None:
        return "The records do not tell what it waits behind."
    what = "GPUs" if queue.kind == "PodGroup" else "quota"
    return f"These hold the {what}:" if has_rows else f"No other workload is known to hold the {what}."
