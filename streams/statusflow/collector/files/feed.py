"""Sends the events in files and pipes to the input topic."""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from statusflow.collector.event_filter import subject_of
from statusflow.collector.files.reading import Document
from statusflow.collector.log_lines import without_line
from statusflow.engine.route.intake import Rules
from statusflow.engine.state.keys import MAX_NAME_LENGTH
from statusflow.ingest.events import Heartbeat, Rejected, Skipped, WatchEvent
from statusflow.kafka import feeding
from statusflow.kinds.children.events import EVENTS
from statusflow.kinds.statusless import SECRET, has_no_status
from statusflow.settings import Settings

_FLUSH_BYTES = 4 * 2**20
_READ_AHEAD = 500


@dataclass
class Counts:
    """What became of the input. An event or a heartbeat counts once Kafka has acknowledged it."""

    sent: int = 0
    heartbeats: int = 0
    rejected: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    """The counts are keyed by the reason, as the user reads it."""


async def feed_documents(
    settings: Settings, rules: Rules, documents: Iterator[Document], counts: Counts, complain: Callable[[str], None]
) -> bool:
    """Returns True once the input has ended."""
    # Unless the user named a cluster, the worker's setting decides.
    cluster = settings.cluster if "cluster" in settings.model_fields_set else None
    async with feeding.feeder(settings, rules) as feeder:
        events = heartbeats = 0
        async for batch in _batches(documents):
            for document in batch:
                for item in rules.registry.children_first(document.items):
                    try:
                        if isinstance(item, Rejected):
                            raise item
                        if isinstance(item, Heartbeat):
                            feeder.add_heartbeat(replace(item, cluster=item.cluster or cluster))
                            heartbeats += 1
                        elif isinstance(item, WatchEvent) and _is_of_use(item, rules):
                            feeder.add(item if settings.logs == "line" else without_line(item), cluster)
                            events += 1
                        else:
                            counts.skipped[_why_skipped(item)] += 1
                    except Rejected as rejected:
                        counts.rejected += 1
                        complain(document.complaint(rejected))
                    if feeder.pending_bytes > _FLUSH_BYTES:
                        await feeder.flush()
            await feeder.flush()
            counts.sent, counts.heartbeats = events, heartbeats
    return True


def _is_of_use(event: WatchEvent, rules: Rules) -> bool:
    if subject := subject_of(event):
        # Some exporters leave out an Event's own name and uid, which every record in the topic has.
        metadata = event.metadata
        metadata.name, metadata.uid = metadata.name or subject.name, metadata.uid or subject.name
        return True
    if rules.registry.kind(event.group_kind).is_optional and event.group_kind != SECRET and event.metadata.uid:
        return True  # without a uid it is a manifest, and tells nothing of a cluster
    return not has_no_status(event.group_kind)


def _why_skipped(item: WatchEvent | Skipped) -> str:
    if isinstance(item, Skipped):
        return "an error that the watch reported" if item.reason == "error" else "a Cloudpods resource that is not read"
    if item.group_kind == SECRET:
        return "a Secret is never sent"
    if item.group_kind not in EVENTS:
        return f"the kind {item.group_kind[1][:MAX_NAME_LENGTH]} has no status"
    if item.deleted:
        return "an Event's deletion says nothing about its cause"
    return "an Event is used only if it is a Warning about a Pod, a claim or the creation of a Pod"


async def _batches(documents: Iterator[Document]) -> AsyncIterator[list[Document]]:
    """Yields whatever has been read so far.

    A thread does the reading, because a pipe may be silent for hours while Kafka's client needs the event loop.
    """
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[Document | BaseException | None] = asyncio.Queue()
    room = threading.Semaphore(_READ_AHEAD)

    def read() -> None:
        end: BaseException | None = None
        try:
            for document in documents:
                room.acquire()
                loop.call_soon_threadsafe(queue.put_nowait, document)
        except BaseException as error:
            end = error
        with suppress(RuntimeError):  # the loop is closed: the user has stopped us
            loop.call_soon_threadsafe(queue.put_nowait, end)

    threading.Thread(target=read, daemon=True).start()
    while True:
        taken = [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]
        yield [entry for entry in taken if isinstance(entry, Document)]
        room.release(len(taken))
        if isinstance(taken[-1], BaseException):
            raise taken[-1]
        if taken[-1] is None:
            return
