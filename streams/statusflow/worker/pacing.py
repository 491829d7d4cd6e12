"""Decides when the worker fetches, and from which partitions.

A turn costs several requests to Kafka, however little it carries. So a worker that has caught up fetches input only
once per interval. It does not wait when it is behind, when it was idle, or for the facts that it has just routed to
itself.

While the input has a backlog, the worker leaves its facts in Kafka for a moment, and then applies many at once. A row
that several facts change is then written only once. Facts take a tenth of the memory of their events, so the larger
batch is cheap.
"""

from collections.abc import Sequence
from typing import NamedTuple

from aiokafka import TopicPartition

from statusflow.kafka.batches import PartitionBatch

_GATHERING = 0.05
"""The share of the interval that is spent on gathering answers."""
_FACTS_WAIT_SECONDS = 2
"""How long facts may wait while the input has a backlog."""


class FetchPlan(NamedTuple):
    partitions: set[TopicPartition]
    rest: float = 0
    """How long to wait before asking."""
    gather: float = 0
    """How long to wait after asking, so that the answers of several brokers share one turn."""


class Pacer:
    def __init__(self, interval: float, facts_topic: str) -> None:
        self._interval, self._facts_topic = interval, facts_topic
        self._rested_at = 0.0
        self._is_following_up = False
        self._behind: set[TopicPartition] = set()
        """The partitions in which the last fetch left more to read."""
        self._facts_read_at = 0.0
        self._positions: dict[TopicPartition, int] = {}
        self._routed: dict[TopicPartition, int] = {}
        """The end offset of the facts that this worker wrote to each partition."""

    def note_delivery(self, where: TopicPartition, offset: int, count: int) -> None:
        if where.topic == self._facts_topic:
            self._routed[where] = offset + count

    def plan(self, assigned: set[TopicPartition], now: float) -> FetchPlan:
        # Only the partitions that are known to have new facts are fetched, because a broker delays an empty fetch.
        unread = {where for where in assigned if self._routed.get(where, 0) > self._positions.get(where, 0)}
        self._is_following_up = bool(unread) and not self._behind
        if self._behind:
            facts = {where for where in assigned if where.topic == self._facts_topic}
            may_wait = now - self._facts_read_at < _FACTS_WAIT_SECONDS and self._behind.isdisjoint(facts)
            if may_wait and not self._behind.isdisjoint(assigned):
                return FetchPlan(assigned - facts)
            self._facts_read_at = now
            return FetchPlan(assigned)
        self._facts_read_at = now
        gather = self._interval * _GATHERING
        return (
            FetchPlan(unread, gather=gather) if unread else FetchPlan(assigned, max(self._rested_at - now, 0), gather)
        )

    def note_fetch(self, batches: Sequence[PartitionBatch], *, behind: set[TopicPartition], now: float) -> None:
        """Notes what the last plan fetched."""
        self._behind = behind
        self._positions.update((batch.where, batch.end) for batch in batches)
        if not any(batch.records for batch in batches):
            self._routed.clear()  # their broker may be away, and must not hold up the other partitions
        elif not self._is_following_up:
            self._rested_at = now + self._interval
