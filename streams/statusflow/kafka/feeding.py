"""Writes watch events to the input topic.

The key is the cluster's name, so one partition holds all events and heartbeats of a cluster in the order in which they
happened. A cause and its effect are different objects, and keys for each object would let them overtake each other.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from statusflow.engine.route.intake import Rules
from statusflow.engine.route.router import check_identity
from statusflow.engine.route.trimming import trimmed
from statusflow.engine.state import keys
from statusflow.ingest.envelopes.decode import rejection
from statusflow.ingest.events import Heartbeat, Rejected, WatchEvent
from statusflow.ingest.masking.patterns import mask
from statusflow.kafka import sending, topics
from statusflow.model.times import format_time
from statusflow.model.wire import encode_json
from statusflow.settings import Settings

_RECORD_OVERHEAD = 4096


class Feeder:
    """Trims and keys events, and holds them until `flush`."""

    def __init__(self, sender: sending.Sender, topic: str, described: topics.TopicDescription, rules: Rules) -> None:
        self.rules = rules
        self.sender = sender
        self.pending_bytes = 0
        self._topic = topic
        self._partitions = described.partitions
        self._limit = described.max_bytes - _RECORD_OVERHEAD
        self._outgoing = sending.Outgoing()

    def add(self, event: WatchEvent, cluster: str | None) -> None:
        """Raises `Rejected`. `cluster` is for an event that names none; None leaves it to the worker's setting."""
        event.cluster = event.cluster or cluster
        self.append(event.cluster, self.trim(event))

    def trim(self, event: WatchEvent) -> bytes:
        """Returns the event as it is sent. Raises `Rejected`."""
        check_identity(event)
        try:
            value = trimmed(event, self.rules)
        except (ValueError, RecursionError) as error:
            raise rejection(error) from None
        if len(value) > self._limit:
            raise Rejected("TooLarge", f"the event has {len(value)} bytes, and {self._topic} takes {self._limit}")
        return value

    def add_heartbeat(self, beat: Heartbeat) -> None:
        times = {"time": beat.time, "watching_since": beat.watching_since}
        fields = {name: format_time(time) for name, time in times.items() if time}
        bookmark = {"type": "BOOKMARK", "object": {"metadata": {}}}  # the topic's schema asks for an object
        state = {"problem": beat.problem and mask(beat.problem), "watches": beat.watches}
        self.append(beat.cluster, encode_json({**bookmark, "cluster": beat.cluster, **fields, **state}))

    def append(self, cluster: str | None, value: bytes) -> None:
        key = keys.join(cluster or "default").encode()
        self._outgoing.add(self._topic, sending.partition_for(key, self._partitions), key, value)
        self.pending_bytes += len(value)

    async def flush(self) -> None:
        """Returns once all that was added is delivered. Calls must not overlap, or they may overtake each other."""
        outgoing, self._outgoing, self.pending_bytes = self._outgoing, sending.Outgoing(), 0
        await self.sender.deliver(outgoing)


@asynccontextmanager
async def feeder(
    settings: Settings, rules: Rules, patience: float | None = sending.DELIVERY_SECONDS
) -> AsyncIterator[Feeder]:
    """Creates the input topic if it is missing."""
    topic = topics.Topics(settings.prefix).events
    described = (await topics.ensure(settings, topic))[topic]
    async with sending.sender(settings, described.max_bytes, patience) as sender:
        yield Feeder(sender, topic, described, rules)
