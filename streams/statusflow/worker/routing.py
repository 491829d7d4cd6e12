"""The route agent's work: it orders the input, cuts it into facts, and tells the table how far time has come.

One worker of the group is assigned all the input, so the facts of each partition of the table have a single order.
After a crash the router repeats some facts, and the table drops the repeats.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from aiokafka import TopicPartition
from msgspec.structs import replace

from statusflow._util import wall_clock
from statusflow.engine.route.clocks import ClusterClocks, Reading
from statusflow.engine.route.intake import Intake, Rules, stored
from statusflow.engine.route.router import Routed, origin_of
from statusflow.engine.state import formats, keys
from statusflow.engine.state.facts import Tick
from statusflow.ingest.envelopes.decode import abridged
from statusflow.ingest.events import Heartbeat, Rejected, Skipped
from statusflow.kafka.batches import PartitionBatch
from statusflow.metrics.worker import WorkerMetrics
from statusflow.model import wire
from statusflow.model.times import format_time
from statusflow.settings import Settings
from statusflow.worker.changelog.commit import Committer
from statusflow.worker.changelog.turn import Turn
from statusflow.worker.error_budget import ErrorBudget
from statusflow.worker.inputs import Input, InputReader, Item
from statusflow.worker.merging import InputMerge

_RECORDS_AT_ONCE = 500

log = logging.getLogger(__name__)


@dataclass
class _Progress:
    turn: Turn
    outcomes: Counter[str] = field(default_factory=Counter)
    rejections: Counter[str] = field(default_factory=Counter)
    heard: dict[str, float] = field(default_factory=dict)
    """By cluster, when its latest event was received."""
    happened: dict[str, float] = field(default_factory=dict)
    """By cluster, when its latest event happened, according to the event itself."""
    beats: list[Heartbeat] = field(default_factory=list)

    def note(self, taken: list[Routed] | Skipped | Rejected) -> None:
        if isinstance(taken, list):
            self.outcomes["routed"] += 1
            self.turn.facts += taken
        elif isinstance(taken, Rejected):
            self.outcomes["rejected"] += 1
            self.rejections[taken.reason] += 1
        else:
            self.outcomes["skipped"] += 1


class Routing:
    def __init__(
        self,
        settings: Settings,
        rules: Rules,
        partitions: Collection[TopicPartition],
        committer: Committer,
        metrics: WorkerMetrics,
        on_heard: Callable[[Iterable[Heartbeat]], None],
    ) -> None:
        """`partitions` are all partitions of all input topics."""
        self._on_heard = on_heard
        error_budget = ErrorBudget(settings.max_internal_errors)
        self._reader = InputReader(Intake(settings.policy(), rules), rules.registry, error_budget)
        self._blocks = rules.blocks
        self._settings = settings
        self._committer = committer
        self._metrics = metrics
        self._origins = {where: origin_of(*where) for where in partitions}
        self._clocks_partition = TopicPartition(committer.layout.topics.events, 0)
        """The clocks are committed as the metadata of this partition's offset."""
        self.resume((), {})

    def resume(self, assigned: Collection[TopicPartition], notes: Mapping[TopicPartition, str]) -> None:
        """Resumes from the group's commits. `notes` are the metadata of those commits."""
        mine = [where for where in self._origins if where in assigned]
        self._merge = InputMerge(mine, self._settings.turn_interval)
        self._clocks = ClusterClocks(notes.get(self._clocks_partition, ""))
        # While workers differ in their `--input`, as in a rolling update, another may hold some of these topics.
        self._has_all_input = len(mine) == len(self._origins)
        self._ticked_at = time.monotonic()

    def saturated(self) -> set[TopicPartition]:
        """Returns the partitions that must not be fetched for now."""
        return self._merge.full

    def silent(self) -> list[TopicPartition]:
        """Returns the partitions that hold up other input, because their broker has not answered for a long time."""
        return self._merge.silent(wall_clock.now())

    async def handle(self, batches: list[PartitionBatch]) -> None:
        if not batches:
            return
        now = wall_clock.now()
        for batch in batches:
            self._merge.add(batch, await self._read(batch, now), now)
        ready = self._merge.take(now)
        progress = _Progress(turn := Turn(positions=self._merge.positions))
        if ready and self._clocks.rewind(present := max(now, *(found.received for found in ready))):
            log.warning("A clock was ahead and has been corrected. Timers go on from %s", format_time(present))
            turn.facts.append((keys.shard_in_every_partition(""), formats.encode_fact(Tick(present, rewinds=True))))

        for found in ready:
            self._route(found, progress)
        if tick := self._tick():
            turn.ticks = dict.fromkeys(range(self._committer.layout.partitions), tick)
        turn.notes = {self._clocks_partition: self._clocks.save()}
        await self._committer.commit(turn)

        self._metrics.routed(progress.outcomes, progress.rejections, progress.heard)
        self._on_heard([*(Heartbeat(cluster=name, time=at) for name, at in progress.happened.items()), *progress.beats])
        if progress.rejections:
            topic = self._committer.layout.topics.dead_letters
            log.warning("Rejected input, see %s: %s", topic, dict(progress.rejections))

    async def _read(self, batch: PartitionBatch, now: float) -> list[Input]:
        origin = self._origins[batch.where]
        cluster = self._settings.inputs.get(batch.where.topic) or self._settings.cluster
        read = partial(self._reader.read, origin=origin, default_cluster=cluster, now=now)
        found: list[Input] = []
        for start in range(0, len(batch.records), _RECORDS_AT_ONCE):
            some = batch.records[start : start + _RECORDS_AT_ONCE]
            found += await asyncio.to_thread(read, some) if self._blocks else read(some)
            if len(some) > 100:
                await asyncio.sleep(0)  # a backlog must not keep scrapes and probes waiting
        return found

    def _route(self, found: Input, progress: _Progress) -> None:
        rejections: list[Rejected] = []
        for item in found.items:
            clock = None if item.cluster is None else self._hear(item.cluster, item, found.received, progress)
            progress.note(taken := stored(item.cut, clock))
            if isinstance(taken, Rejected):
                rejections.append(taken)
        if rejections:
            progress.turn.dead_letters += (_dead_letter(found, one) for one in abridged(rejections))

    def _hear(self, cluster: str, item: Item, received: float, progress: _Progress) -> Reading | None:
        """Notes that the cluster has been heard from, and returns the time that it has reached."""
        if beat := item.heartbeat:
            progress.beats.append(replace(beat, cluster=cluster, time=item.time))
            return self._clocks.hear(cluster, beat, item.time, received) if item.tells_time else None
        if received > progress.heard.get(cluster, 0):
            progress.heard[cluster] = received
        if item.time > progress.happened.get(cluster, 0):
            progress.happened[cluster] = item.time
        return self._clocks.hear(cluster, None, item.time, received)

    def _tick(self) -> Tick | None:
        """Returns a tick if one is due. Facts fire the timers of their own partition, and ticks those of quiet ones."""
        until = self._merge.complete_until
        if not (until and self._has_all_input) or time.monotonic() - self._ticked_at < self._settings.tick_interval:
            return None
        self._ticked_at = time.monotonic()
        offsets = {self._origins[where]: offset for where, offset in self._merge.positions.items()}
        return Tick(until, offsets, clocks=self._clocks.for_timers(until))


def _dead_letter(found: Input, rejected: Rejected) -> wire.DeadLetter:
    return wire.DeadLetter(
        topic=found.record.topic,
        partition=found.record.partition,
        offset=found.record.offset,
        time=format_time(found.received),
        reason=rejected.reason,
        message=rejected.message,
    )
