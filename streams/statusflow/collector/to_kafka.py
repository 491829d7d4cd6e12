"""Writes the events of watched clusters to the input topic.

The inventory topic holds a stub of each announced object, by which a later list finds missed deletions. Each batch
takes three writes, and each write waits for the previous one:

1. The stubs of new objects. A crash here leaves a stub that was never announced. The next list announces or deletes it.
2. The events. A crash here leaves the stub of a deleted object. The deletion is reported again, which changes nothing.
3. The tombstones of the deleted objects' stubs.

In any other order, an object could be announced without a stub, and its deletion could be missed.

An event is left out if it changes no field that is sent, such as a Node's heartbeat. That is safe here because a watch
delivers every version in order, so no other version can lie between the two equal ones. A worker cannot assume that.
"""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress

from statusflow._util.retries import Backoff
from statusflow._util.tasks import together
from statusflow.collector.kubernetes.inventory.announced import KnownObject, Observation
from statusflow.collector.kubernetes.inventory.topic import InventoryTopic
from statusflow.collector.kubernetes.source import ClusterWatches
from statusflow.engine.route.trimming import content_of
from statusflow.errors import BrokerError
from statusflow.ingest.events import Heartbeat, Rejected
from statusflow.kafka import feeding, sending, topics
from statusflow.kafka.offsets import Offsets, retrying
from statusflow.kafka.topic_watch import TopicChanged, TopicWatch
from statusflow.settings import Settings

HEARTBEAT_SECONDS = 5
WAITING_HEARTBEAT_SECONDS = 30
"""While Kafka is away, a heartbeat is queued this often. Otherwise the workers would take that time for a gap."""
WRITE_INTERVAL_SECONDS = 0.1
"""A write costs several times as much as an event, so events that arrive within this time share one write."""
SLOW_SECONDS = 15
FAREWELL_SECONDS = 10

log = logging.getLogger(__name__)


class Collector:
    def __init__(self, settings: Settings, source: ClusterWatches) -> None:
        self.published = 0
        """Events that Kafka has acknowledged."""
        self.unchanged = 0
        """Events that were left out because they changed no field that is sent."""
        self._settings = settings
        self._source = source
        self._topic = topics.Topics(settings.prefix).inventory
        self._partitions = 1
        self._batch: list[Observation] = []
        self._batch_since = 0.0
        self._beats: list[Heartbeat] = []
        self._waiting_beats: list[Heartbeat] = []
        self._beat_at = 0.0
        self._idle = asyncio.Event()

    @property
    def waiting_seconds(self) -> float:
        """How long the write that is under way has waited for Kafka."""
        return time.monotonic() - self._batch_since if self._batch or self._beats else 0

    def not_ready(self) -> str | None:
        source = self._source
        if self.waiting_seconds > SLOW_SECONDS:
            return f"Kafka has not acknowledged a write for {self.waiting_seconds:.0f} s"
        if not source.settled:
            return "listing"
        if unseen := [cluster for cluster in source.clusters if not source.states.is_watching(cluster)]:
            return f"nothing is being watched in {', '.join(unseen)}"
        return None

    async def run(self) -> None:
        """Runs until it is cancelled, or raises `TopicChanged`.

        Kafka must be reachable at the start. A later outage is waited out.
        """
        events = topics.Topics(self._settings.prefix).events
        found = await topics.ensure(self._settings, events, self._topic)
        self._partitions = found[self._topic].partitions
        async with Offsets.connect(self._settings) as offsets:
            # If a topic is deleted, its unread events are lost, and only a new list can replace them.
            watch = TopicWatch(offsets, {name: topic.partitions for name, topic in found.items()}, read=found)
            await retrying(watch.look)
            async with InventoryTopic.open(self._settings) as stored:
                await stored.restore(self._source.inventory, self._source.clusters)
                log.info("%d objects are known from earlier runs", len(self._source.inventory))
                self._source.keep_claims_in(stored)
                await self._collect(stored, watch)

    async def _collect(self, stored: InventoryTopic, watch: TopicWatch) -> None:
        publishing = asyncio.ensure_future(self._publish())
        looking = stored.follow(), watch.keep_looking(), self._warn_when_slow(), self._beat_while_waiting()
        try:
            await together(self._source.run(), _outcome(publishing), *looking)
        except TopicChanged:
            publishing.cancel()
            raise
        finally:
            await self._finish(publishing)

    async def _publish(self) -> None:
        backlog, backoff = self._source.backlog, Backoff()
        while True:
            try:
                async with feeding.feeder(self._settings, self._source.rules, patience=None) as feeder:
                    while True:
                        if not (self._batch or self._beats):
                            if not backlog.size:
                                self._idle.set()
                            with suppress(TimeoutError):
                                async with asyncio.timeout(self._beat_at - time.monotonic()):
                                    await backlog.wait()
                            self._idle.clear()
                            self._take_batch()
                        await self._deliver(feeder)
                        self._batch, self._beats = [], []
                        backoff.reset()
                        await asyncio.sleep(self._batch_since + WRITE_INTERVAL_SECONDS - time.monotonic())
            except BrokerError as error:
                if not self.published:
                    raise  # it has never worked, so this is a matter of settings or ACLs
                log.warning("%s. Trying again", error)
                await backoff.wait()

    def _take_batch(self) -> None:
        self._batch, self._batch_since = self._source.backlog.take(), time.monotonic()
        self._beats, self._waiting_beats = self._waiting_beats, []
        if self._batch_since >= self._beat_at:
            self._beats += self._source.heartbeats.take()
            # The first heartbeat is due at once. Until it comes, readers assume that the sender has no heartbeats.
            self._beat_at = self._batch_since + (HEARTBEAT_SECONDS if self._beats else WRITE_INTERVAL_SECONDS)

    async def _deliver(self, feeder: feeding.Feeder) -> None:
        stubs: dict[bytes, bytes | None] = {}
        deleted: dict[bytes, bool] = {}
        contents: dict[KnownObject, int] = {}
        added, unchanged, beats = 0, 0, deque(self._beats)
        for observation in self._batch:
            event = observation.event
            # A heartbeat says that all earlier events have been sent, so it is placed among the events by its time.
            while beats and (beats[0].time or 0) < (event.time or 0) - HEARTBEAT_SECONDS:
                feeder.add_heartbeat(beats.popleft())
            if observation.stub:
                stubs[observation.key] = observation.stub
            try:
                line = feeder.trim(event)
            except Rejected as rejected:
                # If this was a deletion the stub stays, and the next start reports it.
                self._source.states.rejected(event.cluster or "", event.group_kind, rejected)
                continue
            # A user's rule may read the time or have failed, so any edit must run it again.
            if (known := observation.known) and not feeder.rules.text_for(event.group_kind):
                earlier, contents[known] = contents.get(known, known.content), content_of(line)
                if earlier == contents[known]:
                    unchanged += 1
                    continue
            feeder.append(event.cluster, line)
            added += 1
            deleted[observation.key] = event.deleted  # a later event undoes a deletion if the selector matches again

        await feeder.sender.deliver(self._outgoing(stubs))
        await feeder.flush()
        await feeder.sender.deliver(self._outgoing({key: None for key, gone in deleted.items() if gone}))
        self.published, self.unchanged = self.published + added, self.unchanged + unchanged
        for beat in beats:
            feeder.add_heartbeat(beat)
        await feeder.flush()
        # This comes after the last write. If any write fails, the batch is sent again and must hold the same events.
        for known, content in contents.items():
            known.content = content

    def _outgoing(self, records: dict[bytes, bytes | None]) -> sending.Outgoing:
        outgoing = sending.Outgoing()
        for key, value in records.items():
            partition = sending.partition_for(key, self._partitions) if self._partitions > 1 else 0
            outgoing.add(self._topic, partition, key, value)
        return outgoing

    async def _beat_while_waiting(self) -> None:
        while True:
            await asyncio.sleep(WAITING_HEARTBEAT_SECONDS)
            # Once the backlog is full the watches have stopped reading, and that is a break.
            if self.waiting_seconds > HEARTBEAT_SECONDS and not self._source.backlog.is_full:
                self._waiting_beats += self._source.heartbeats.take()

    async def _warn_when_slow(self) -> None:
        warned = False
        while True:
            await asyncio.sleep(1)
            slow = self.waiting_seconds > SLOW_SECONDS
            if slow and not warned:
                log.warning("Kafka has not acknowledged a write for %d s. The watches will wait for it", SLOW_SECONDS)
            elif warned and not slow:
                log.info("Kafka takes writes again")
            warned = slow

    async def _finish(self, publishing: "asyncio.Task[None]") -> None:
        """Sends what the watches heard before they stopped, unless Kafka takes too long."""
        if not (publishing.done() or publishing.cancelling()):
            if self._source.backlog.size:
                self._idle.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._idle.wait(), FAREWELL_SECONDS)
            if unsent := len(self._batch) + len(self._source.backlog.take()):
                log.warning("%d events were not sent. The next start lists their objects again", unsent)
        publishing.cancel()
        await asyncio.gather(publishing, return_exceptions=True)


async def _outcome(task: "asyncio.Future[None]") -> None:
    """Waits for the task and raises its error. Cancelling this wait leaves the task running."""
    await asyncio.shield(task)
