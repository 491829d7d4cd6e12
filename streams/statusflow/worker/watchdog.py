"""Knows whether the worker is getting anywhere, so that it never hangs looking ready."""

import logging
import time
from collections import Counter

from aiokafka import TopicPartition

from statusflow.errors import StatusflowError
from statusflow.kafka.topics import Topics
from statusflow.worker.batches import Gate
from statusflow.worker.membership import Membership
from statusflow.worker.offsets import Offsets, attempt
from statusflow.worker.tables import Rows

NOT_READY_AFTER = 15
GIVE_UP_AFTER = 300

log = logging.getLogger(__name__)


class Watchdog:
    def __init__(self, topics: Topics, gate: Gate, rows: Rows, membership: Membership, offsets: Offsets) -> None:
        self._topics, self._gate, self._rows, self._membership, self._offsets = topics, gate, rows, membership, offsets
        self._ends: dict[TopicPartition, int] = {}
        self._answered = self._moved = time.monotonic()
        self._progress: object = None
        self._told: str | None = None

    def not_ready(self) -> str | None:
        now = time.monotonic()
        if now - self._answered > NOT_READY_AFTER:
            return "Kafka does not answer"
        if not self._gate.is_open:
            return "joining the group or recovering the table"
        if now - self._moved > 4 * NOT_READY_AFTER:
            return "there is work, but none gets done"
        return None

    def lag(self) -> Counter[str]:
        lag: Counter[str] = Counter()
        for where, handled in self._gate.handled.items():
            lag[where.topic] += max(0, self._ends.get(where, 0) - handled)
        return lag

    async def look(self) -> None:
        if await attempt(self._ask):
            self._answered = time.monotonic()
        # Input can wait on another producer's open transaction, which is no fault of ours. Facts cannot.
        idle = self._gate.is_open and not (self.lag()[self._topics.facts] or self._gate.is_waiting)
        progress = dict(self._gate.handled), [shard.restored for shard in self._rows.shards.values()]
        if idle or progress != self._progress:
            self._moved, self._progress = time.monotonic(), progress

        reason = self.not_ready()
        if reason != self._told and self._gate.is_open:
            log.log(
                logging.WARNING if reason else logging.INFO, "%s", f"Not ready: {reason}" if reason else "Ready again"
            )
            self._told = reason
        if time.monotonic() - min(self._answered, self._moved) > GIVE_UP_AFTER:
            raise StatusflowError(f"giving up after {GIVE_UP_AFTER} s: {reason}")

    async def _ask(self) -> None:
        streams = [where for where in self._membership.partitions if where.topic != self._topics.changelog]
        self._ends = await self._offsets.ends(streams or [TopicPartition(self._topics.facts, 0)])
