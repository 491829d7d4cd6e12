"""Puts the records of all input partitions back into the order in which they happened.

Kafka delivers a backlog one megabyte of each partition at a time. A sender that keys by object spreads a cluster over
all partitions. If records were handled as they arrive, a Pod could recover before its StatefulSet had lost it. So a
record is held back until no partition can still deliver an earlier one. A cluster's records in one partition always
keep their order.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

import msgspec
from aiokafka import TopicPartition

from statusflow.engine.state import keys
from statusflow.kafka.batches import PartitionBatch
from statusflow.worker.inputs import Input

HELD_BYTES = 2**20
"""A partition that holds this much is not fetched until the others have caught up with it."""
ANSWER_SECONDS = 2
"""How long a partition counts as drained after its broker said so, in addition to the pause between fetches."""
SILENT_SECONDS = 15
"""A partition that has not answered for this much longer is reported."""
LATE_SECONDS = 5
"""A record that Kafka received this long after it happened comes from a sender that is emptying its own backlog."""
FLUSH_SECONDS = 1
"""Such a sender fills one partition after another, so its records wait this long for the rest."""


class _Held(msgspec.Struct, gc=False):
    place: float
    """The time by which it is sorted. That is the latest time so far in its cluster and partition."""
    cluster: str
    found: Input


@dataclass
class _Queue:
    """What has been fetched of one partition and is not yet routed."""

    held: list[_Held] = field(default_factory=list)
    end: int | None = None
    drained_at: float = 0
    """When Kafka last had nothing more for this partition. It is 0 while Kafka has more."""
    answered_at: float = 0
    """When it last gave records, or was drained."""
    clusters: set[str] = field(default_factory=set)
    """The clusters of its latest records."""
    complete_until: float = 0
    """Everything that the partition received before this time has been taken."""

    @property
    def is_full(self) -> bool:
        return sum(one.found.record.serialized_value_size for one in self.held) >= HELD_BYTES

    def latest(self) -> dict[str, float]:
        """Returns the `place` of each cluster's last held record."""
        return {one.cluster: one.place for one in self.held}

    def add(self, inputs: list[Input]) -> None:
        latest = self.latest()
        for found in inputs:
            cluster = found.cluster
            place = latest[cluster] = max(found.time, latest.get(cluster, 0))
            self.held.append(_Held(place, cluster, found))
        self.clusters = set(latest) if inputs else self.clusters

    def take(self, until: dict[str, float]) -> list[_Held]:
        taken = [one for one in self.held if one.place <= until[one.cluster]]
        self.held = [one for one in self.held if one.place > until[one.cluster]]
        if not self.held and self.drained_at:
            self.complete_until = self.drained_at
        elif taken:
            self.complete_until = min(one.found.received for one in (taken[-1], *self.held[:1]))
        return taken


class InputMerge:
    def __init__(self, partitions: Iterable[TopicPartition], turn_interval: float) -> None:
        self._queues = {where: _Queue() for where in sorted(partitions)}
        self._believed_for = ANSWER_SECONDS + turn_interval
        self._waiting_since: float | None = None

    def add(self, batch: PartitionBatch, inputs: list[Input], now: float) -> None:
        """Queues a batch. `inputs` are its decoded records."""
        queue = self._queues[batch.where]
        queue.end, queue.drained_at = batch.end, batch.drained_at
        queue.answered_at = now if inputs else batch.drained_at or queue.answered_at
        queue.add(inputs)

    def take(self, now: float) -> list[Input]:
        """Removes and returns, in order, the records that no future record can precede."""
        until = self._horizons(now)
        taken = [one for queue in self._queues.values() for one in queue.take(until)]
        self._waiting_since = (self._waiting_since or now) if any(q.held for q in self._queues.values()) else None
        return [one.found for one in sorted(taken, key=attrgetter("place"))]

    @property
    def positions(self) -> dict[TopicPartition, int]:
        """Returns the offsets below which every record has been taken."""
        return {
            where: queue.held[0].found.record.offset if queue.held else queue.end
            for where, queue in self._queues.items()
            if queue.end is not None
        }

    @property
    def complete_until(self) -> float:
        """Returns the time before which all received input has been taken. It is 0 until every partition answers."""
        return min((queue.complete_until for queue in self._queues.values()), default=0)

    @property
    def full(self) -> set[TopicPartition]:
        """Returns the partitions that hold too much to be fetched.

        It never returns all partitions, because only a fetch leads to the next `take`.
        """
        full = {where for where, queue in self._queues.items() if queue.is_full}
        return full if len(full) < len(self._queues) else set()

    def silent(self, now: float) -> list[TopicPartition]:
        """Returns the partitions that records are waiting for, but whose brokers have not answered for a long time."""
        since = now - self._believed_for - SILENT_SECONDS
        if (self._waiting_since or now) > since:
            return []
        return [where for where, queue in self._queues.items() if not queue.held and queue.answered_at < since]

    def _horizons(self, now: float) -> dict[str, float]:
        """Returns for each cluster with held records the time up to which all of its records have arrived.

        A cluster whose records are keyed by its name waits only for partitions that are known to hold it too. So it
        is not held up by another cluster's backlog.
        """
        held = [one for queue in self._queues.values() for one in queue.held]
        until = dict.fromkeys((one.cluster for one in held), math.inf)
        own_keys = {cluster: keys.join(cluster).encode() for cluster in until}
        spread = {one.cluster for one in held if one.found.time and one.found.record.key != own_keys[one.cluster]}

        for queue in self._queues.values():
            if now - queue.drained_at > self._believed_for:
                latest = queue.latest()
                awaited = until.keys() & (spread | queue.clusters) if queue.answered_at else set(until)
                for cluster in awaited & latest.keys():
                    until[cluster] = min(until[cluster], latest[cluster])
                _wait_for_arrivals(queue, awaited - latest.keys(), held, until)
            elif spread and not queue.is_full:
                for one in queue.held:
                    if one.cluster in spread and _is_being_flushed(one.found, now):
                        until[one.cluster] = min(until[one.cluster], math.nextafter(one.place, 0))
        return until


def _wait_for_arrivals(queue: _Queue, clusters: set[str], held: list[_Held], until: dict[str, float]) -> None:
    """Lowers `until` for the clusters of which this partition holds nothing yet.

    The event times of other clusters say nothing about a cluster that is late, so receive times are compared instead. A
    sender writes in order, so all earlier events had reached Kafka by about the time that a record did.
    """
    if not clusters:
        return
    passed = max((one.found.received for one in queue.held), default=0)
    for one in held:
        if one.cluster in clusters and one.found.received + FLUSH_SECONDS * _is_late(one.found) > passed:
            until[one.cluster] = min(until[one.cluster], math.nextafter(one.place, 0))


def _is_late(found: Input) -> bool:
    return bool(found.time) and found.received - found.time > LATE_SECONDS


def _is_being_flushed(found: Input, now: float) -> bool:
    return _is_late(found) and 0 <= now - found.received < FLUSH_SECONDS
