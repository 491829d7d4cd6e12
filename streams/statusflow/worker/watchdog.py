"""Checks that the worker is making progress, so that it never hangs while it looks ready."""

import logging
import time
from collections import Counter

from aiokafka import TopicPartition

from statusflow.errors import StatusflowError
from statusflow.kafka.offsets import Offsets, attempt
from statusflow.kafka.topic_watch import TopicWatch
from statusflow.worker.changelog.commit import Committer
from statusflow.worker.faust.hooks import App
from statusflow.worker.membership import Membership

NOT_READY_AFTER = 15
GIVE_UP_AFTER = 300

log = logging.getLogger(__name__)


class Watchdog:
    def __init__(
        self, app: App, membership: Membership, offsets: Offsets, committer: Committer, watch: TopicWatch
    ) -> None:
        self._watch = watch
        self._topics, self._flow, self._table = app.topic_names, app.flow, app.table
        self._membership, self._offsets, self._handled = membership, offsets, committer.handled
        self._ends: dict[TopicPartition, int] = {}
        self._answered = self._moved = time.monotonic()
        self._progress: object = None
        self._told: str | None = None

    def not_ready(self) -> str | None:
        now = time.monotonic()
        if self._watch.missing:
            return f"the topic {self._watch.missing} is missing"
        if now - self._answered > NOT_READY_AFTER:
            return "Kafka does not answer"
        if not self._flow.is_open:
            return "joining the group or recovering the table"
        if silent := self._membership.silent():
            return f"input is waiting for {silent[0].topic}[{silent[0].partition}], whose broker does not answer"
        if now - self._moved > 4 * NOT_READY_AFTER:
            return "there is work, but no progress is being made"
        return None

    def lag(self) -> Counter[str]:
        lag: Counter[str] = Counter()
        for where, handled in self._handled.items():
            lag[where.topic] += max(0, self._ends.get(where, 0) - handled)
        return lag

    async def look(self) -> None:
        if await attempt(self._ask):
            self._answered = time.monotonic()
        # Input can wait on another producer's open transaction, which is no fault of ours. Facts cannot.
        idle = self._flow.is_open and not (self.lag()[self._topics.facts] or self._flow.is_waiting)
        progress = dict(self._handled), [owned.restored for owned in self._table.owned.values()]
        if idle or progress != self._progress:
            self._moved, self._progress = time.monotonic(), progress

        reason = self.not_ready()
        if reason != self._told and self._flow.is_open:
            log.log(
                logging.WARNING if reason else logging.INFO, "%s", f"Not ready: {reason}" if reason else "Ready again"
            )
            self._told = reason
        if time.monotonic() - min(self._answered, self._moved) > GIVE_UP_AFTER:
            raise StatusflowError(f"giving up after {GIVE_UP_AFTER} s: {reason}")

    async def _ask(self) -> None:
        streams = [where for where in self._membership.partitions if where.topic != self._topics.changelog]
        self._ends = await self._offsets.ends(streams or [TopicPartition(self._topics.facts, 0)])
