"""Runs both stages and one partition in one process, without a broker. `replay` and `live` use this."""

from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, field, replace

from statusflow.engine.evaluate.effects import Effects, Transition
from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.evaluate.recent_history import of_deleted_pods
from statusflow.engine.partition import Outcome, Partition
from statusflow.engine.policy import Policy
from statusflow.engine.route.clocks import ClusterClocks, Reading
from statusflow.engine.route.intake import Intake, Rules
from statusflow.engine.route.router import Receipt
from statusflow.engine.state import formats, keys
from statusflow.engine.state.facts import Fact, Tick
from statusflow.engine.state.rewinding import TOLERANCE_SECONDS
from statusflow.engine.state.rows import Channel, StatusRow
from statusflow.ingest.envelopes.decode import rejection
from statusflow.ingest.envelopes.object_time import newest_time
from statusflow.ingest.events import Decoded, Heartbeat, Rejected, WatchEvent
from statusflow.model.wire import Record

NEVER = float("inf")


@dataclass
class Published:
    """What a worker would have sent, as JSON."""

    changes: list[bytes] = field(default_factory=list)
    actions: list[bytes] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    unannounced: list[Record] = field(default_factory=list)
    """The versions of records that caused no event, or whose `history` lost a Pod. A worker sends only some."""
    transitions: list[Transition] = field(default_factory=list)
    """The changes of status, as the metrics count them."""

    def extend(self, more: "Published") -> None:
        self.changes += more.changes
        self.actions += more.actions
        self.rejected += more.rejected
        self.unannounced += more.unannounced
        self.transitions += more.transitions


class LocalEngine:
    def __init__(self, policy: Policy, rules: Rules, cluster: str) -> None:
        self.current: dict[str, Record] = {}
        """The records, as the `current` topic would hold them after compaction."""
        self.unread: set[str] = set()
        """The keys of `current` that have changed. A reader removes those that it has read."""
        self.went_back: Counter[str] = Counter()
        """The number of events of each cluster that were sent later than the stored version, but were dropped."""
        self.partition = Partition(Evaluator(policy, rules.registry))
        self._registry, self._cluster = rules.registry, cluster
        self._intake = Intake(policy, rules)
        self._first, self._now = NEVER, 0.0
        self._clocks = ClusterClocks()
        """The clusters' clocks. They are used only for a recording."""
        self._offset = 0

    @property
    def span(self) -> tuple[float, float] | None:
        """Returns the times of a recording's first event and of its last event so far."""
        return None if self._first == NEVER else (self._first, self._now)

    def receive(self, items: list[Decoded], received: float | None = None) -> Published:
        """Takes the events of one document. Without `received`, as in a file, the events' own times are the clock."""
        readings: dict[str, Reading] = {}
        if received is None:
            readings, published = self._follow_times(items := timed(items))
        else:
            published = self.advance(received)
        for item in self._registry.children_first(items):
            cluster = (item.cluster if isinstance(item, WatchEvent) else None) or self._cluster
            clock = readings.get(cluster) or Reading(self._now)
            taken = self._intake.take(item, Receipt(cluster, self._now, 0, self._next_offset(), clock))
            if isinstance(taken, Rejected):
                published.rejected.append(taken)
            elif isinstance(taken, list):
                for _, stored in taken:
                    if isinstance(fact := formats.decode_fact(stored), Fact):
                        self._apply(fact, published)
        return published

    def advance(self, now: float) -> Published:
        """Moves time on to `now`, and fires each due timer at its own time.

        A cluster that sends heartbeats is left out, because only its own input moves its clock.
        """
        published = Published()
        if now < self._now - TOLERANCE_SECONDS:
            self._now = now
            self._tick(Tick(now, rewinds=True), published)
        self._reach(now)
        self._fire(self.partition.clusters - self._clocks.paced(), self._now, published)
        return published

    def _follow_times(self, items: list[Decoded]) -> tuple[dict[str, Reading], Published]:
        """Advances each cluster's own clock, as a worker does. A recording may hold one cluster after another."""
        readings, published = {}, Published()
        for item in items:
            if isinstance(item, WatchEvent | Heartbeat) and item.time:
                # The whole recording counts as received at once, so no clock advances without an event.
                cluster, beat = item.cluster or self._cluster, item if isinstance(item, Heartbeat) else None
                readings[cluster] = self._clocks.hear(cluster, beat, item.time, received=0)
                self._first = min(item.time, self._first)
        for cluster, reading in readings.items():
            self._reach(reading.time)
            if not reading.holds_timers:
                self._fire({cluster}, reading.time, published)
        return readings, published

    def _reach(self, time: float) -> None:
        if time and not self._now:
            self._start_timers(time)
        self._now = max(self._now, time)

    def _fire(self, clusters: Set[str], until: float, published: Published) -> None:
        """Applies one tick for each time that is due, so that the changes come out in time order."""
        while (due := self.partition.next_due(until, clusters)) is not None:
            self._tick(Tick(due, clocks=dict.fromkeys(self.partition.clusters - clusters, 0)), published)
        if self.partition.is_crowded:
            self._tick(Tick(self._now, crowded=self.partition.cutoffs()), published)

    def _tick(self, tick: Tick, published: Published) -> None:
        for effects in self.partition.tick(tick, self._next_offset()):
            self._publish(effects, published)

    def finish(self) -> Published:
        """Ends the input. Pending settle timers fire, but nothing becomes stuck, because no time is known to pass."""
        self.partition.hasten_reviews(self._now)
        published, policy = self.advance(self._now), self.partition.evaluator.policy
        patient = Evaluator(replace(policy, stuck_after=0, stuck_after_by_kind={}), self._registry)
        self._publish(self.partition.settle(patient, self._next_offset()), published)
        return published

    def _start_timers(self, now: float) -> None:
        """Moves the timers to the first known time. Objects without any time have not been waiting since 1970."""
        for status in self.partition.statuses.values():
            timers = (status.waiting_since, status.wake_at, status.calm_at)
            status.waiting_since, status.wake_at, status.calm_at = (None if at is None else at + now for at in timers)

    def _next_offset(self) -> int:
        self._offset += 1
        return self._offset

    def _apply(self, fact: Fact, published: Published) -> None:
        effects = Effects()
        if self.partition.apply(fact, self._next_offset(), effects) is Outcome.WENT_BACK:
            self.went_back[keys.cluster_of(fact.address)] += 1
        self._publish(effects, published)

    def _publish(self, effects: Effects, published: Published) -> None:
        for status, before in effects.statuses.items():
            announced = len(published.changes)
            for message in status.outbox:
                if message.channel is Channel.CHANGES:
                    published.changes.append(message.value)
                elif message.channel is Channel.ACTIONS:
                    published.actions.append(message.value)
            if record := status.record:
                self.current[key := keys.record_key(record.resource)] = record
                self.unread.add(key)
                if record is not before and (len(published.changes) == announced or _lost_a_log(record, before)):
                    published.unannounced.append(record)
            status.outbox = []
        published.transitions += effects.transitions
        for row in effects.removed:
            if isinstance(row, StatusRow) and row.record:
                del self.current[key := keys.record_key(row.record.resource)]
                self.unread.add(key)
        for fact in effects.facts:
            self._apply(fact, published)


def _lost_a_log(record: Record, before: Record | None) -> bool:
    return any(not before or crash not in before.history for crash in of_deleted_pods(record.history))


def for_replay(policy: Policy, rules: Rules, cluster: str) -> LocalEngine:
    """Returns an engine in which nothing expires, because a recording may span any length of time."""
    return LocalEngine(replace(policy, retention=NEVER), rules, cluster)


def timed(items: list[Decoded]) -> list[Decoded]:
    """Dates one document's items. An event whose envelope has no time gets the newest time in its object."""
    return [_timed(item) for item in items]


def latest_time(items: list[Decoded], before: float = NEVER) -> float:
    """Returns the latest time among these events and heartbeats, up to `before`. It is 0 if none has a time."""
    times = (item.time for item in items if isinstance(item, WatchEvent | Heartbeat))
    return max((time for time in times if time and time <= before), default=0)


def _timed(item: Decoded) -> Decoded:
    if isinstance(item, WatchEvent) and item.time is None:
        try:
            item.time = newest_time(item)
        except (ValueError, RecursionError) as error:
            return rejection(error)
    return item
