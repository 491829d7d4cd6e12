"""Puts the records of all input partitions back into the order in which they happened.

Kafka hands a backlog over a megabyte of each partition at a time. A sender that keys by object spreads a cluster over
all partitions, so read as it comes, a Pod could recover before its StatefulSet had lost it. Therefore a record is held
back until no partition can still bring an earlier one. A cluster's records in one partition always keep their order.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter

from aiokafka import TopicPartition

from statusflow.kafka.reading import Batch
from statusflow.worker.inputs import Input, tells_time

HELD_BYTES = 2**20
"""A partition that holds this much is not fetched until the others have caught up with it."""
ANSWER_SECONDS = 2
"""For this long beyond the pause between fetches, a broker's word that a partition has no more is believed."""
LATE_SECONDS = 5
FLUSH_SECONDS = 1
"""A sender that empties its own backlog fills one partition after another. Its late records wait for the rest."""

_Placed = tuple[float, Input]
"""An input, after the time by which it is sorted."""
_place = itemgetter(0)


@dataclass
class _Queue:
    """What has been fetched of one partition and is not yet routed."""

    held: list[_Placed] = field(default_factory=list)
    end: int | None = None
    drained_at: float = 0
    """When Kafka last had nothing more; 0 if it has."""
    complete_until: float = 0
    """All that the partition received before this time has been taken."""

    def add(self, inputs: Iterable[Input]) -> None:
        latest = {_cluster_of(held): place for place, held in self.held}
        for found in inputs:
            cluster = _cluster_of(found)
            place = latest[cluster] = max(found.time, latest.get(cluster, 0))
            self.held.append((place, found))

    def take(self, until: float) -> list[_Placed]:
        taken = [placed for placed in self.held if placed[0] <= until]
        self.held = [placed for placed in self.held if placed[0] > until]
        if not self.held and self.drained_at:
            self.complete_until = self.drained_at
        elif taken:
            self.complete_until = min(taken[-1][1].received, self.held[0][1].received if self.held else math.inf)
        return taken


class InputMerge:
    def __init__(self, partitions: Iterable[TopicPartition], turn_interval: float) -> None:
        self._queues = {where: _Queue() for where in sorted(partitions)}
        self._believed_for = ANSWER_SECONDS + turn_interval

    def add(self, batch: Batch, inputs: Iterable[Input]) -> None:
        """`inputs` are the batch's records."""
        queue = self._queues[batch.where]
        queue.end, queue.drained_at = batch.end, batch.drained_at
        queue.add(inputs)

    def take(self, now: float) -> list[Input]:
        """All that no record still to come can precede, in order."""
        until = min((self._horizon(queue, now) for queue in self._queues.values()), default=0)
        taken = [placed for queue in self._queues.values() for placed in queue.take(until)]
        return [found for _, found in sorted(taken, key=_place)]

    @property
    def positions(self) -> dict[TopicPartition, int]:
        """Everything below these offsets has been taken."""
        return {
            where: queue.held[0][1].record.offset if queue.held else queue.end
            for where, queue in self._queues.items()
            if queue.end is not None
        }

    @property
    def complete_until(self) -> float:
        """All input that was received before this time has been taken. 0 until each partition has been heard from."""
        return min((queue.complete_until for queue in self._queues.values()), default=0)

    @property
    def full(self) -> set[TopicPartition]:
        def size(queue: _Queue) -> int:
            return sum(found.record.serialized_value_size for _, found in queue.held)

        return {where for where, queue in self._queues.items() if size(queue) >= HELD_BYTES}

    def _horizon(self, queue: _Queue, now: float) -> float:
        """The time up to which the partition has shown all that it has."""
        if now - queue.drained_at > self._believed_for:
            return max(map(_place, queue.held), default=0)
        flushing = (
            place
            for place, found in queue.held
            if found.time and found.received - found.time > LATE_SECONDS and 0 <= now - found.received < FLUSH_SECONDS
        )
        return math.nextafter(min(flushing, default=math.inf), 0)


def _cluster_of(found: Input) -> str:
    first = found.items[0] if found.items else None
    return (first.cluster if first and tells_time(first) else None) or found.cluster
