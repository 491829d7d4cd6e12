"""The part of `why` that tells where a root waits, and what holds the quota."""

from statusflow.cli.answers.blocks import BLANK_LINE, Answer, Paragraph, Remark, Table
from statusflow.cli.reading import RootReader
from statusflow.errors import StatusflowError
from statusflow.model import wire
from statusflow.model.queues import Queue
from statusflow.records.text import queue_wording, wording


def of_root(reader: RootReader, record: wire.Snapshot) -> Answer:
    """Gives nothing for a root that waits in no queue."""
    try:
        queue = reader.queue_of(record)
    except StatusflowError as error:
        # With --direct, a person's role may allow only their own namespace. The rest of the answer still holds.
        yield Remark(f"statusflow: what holds the quota cannot be read: {error}")
    else:
        yield from _blocks(queue, reader.now) if queue else ()


def _blocks(queue: Queue, now: float) -> Answer:
    rows = [
        [
            f"{one.kind} {one.namespace}/{one.name}",
            one.team or "",
            str(one.gpus),
            wording.duration(now - one.since.timestamp()),
        ]
        for one in queue.holders or ()
    ]
    if others := queue_wording.others(queue):
        rows.append([others, "", str(queue.others.gpus), ""])
    yield BLANK_LINE
    yield Paragraph(f"{queue_wording.place(queue)} {queue_wording.holders(queue)}")
    if rows:
        yield Table(("WORKLOAD", "TEAM", "GPUS", "FOR"), rows)
