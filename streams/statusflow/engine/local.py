"""Both stages and a table in one process, with no broker: what `replay` and `live` run."""

from dataclasses import dataclass, field, replace

from statusflow.engine import formats
from statusflow.engine.facts import Fact, Tick
from statusflow.engine.intake import Intake, Rules
from statusflow.engine.outputs import Outputs
from statusflow.engine.policy import Policy
from statusflow.engine.routing import Receipt
from statusflow.engine.row import Record, Row, Topic
from statusflow.engine.schedule import Schedule
from statusflow.engine.stepping import Stepper
from statusflow.envelopes.decode import rejection
from statusflow.envelopes.events import Decoded, Rejected, WatchEvent
from statusflow.envelopes.object_time import newest_time

NEVER = float("inf")


@dataclass
class Published:
    """What a worker would have sent, as JSON."""

    changes: list[bytes] = field(default_factory=list)
    actions: list[bytes] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)


class LocalEngine:
    def __init__(self, policy: Policy, rules: Rules, cluster: str) -> None:
        self.current: dict[str, Record] = {}
        """As the topic would be after compaction."""
        self._policy, self._rules, self._cluster = policy, rules, cluster
        self._intake = Intake(policy, rules)
        self._stepper = Stepper(policy, rules.catalog)
        self._rows: dict[str, Row] = {}
        self._schedule = Schedule()
        self._now = 0.0
        self._offset = 0

    def receive(self, items: list[Decoded], received: float | None = None) -> Published:
        """Takes the events of one document. Without `received`, as in a file, the events' own times are the clock."""
        if received is None:
            items = [_timed(item) for item in items]
            received = max((item.time or 0 for item in items if isinstance(item, WatchEvent)), default=0)
        published = self.advance(received)
        for item in items:
            self._offset += 1
            taken = self._intake.take(item, Receipt(self._cluster, self._now, 0, self._offset))
            if isinstance(taken, Rejected):
                published.rejected.append(taken)
            elif isinstance(taken, list):
                for key, fact in taken:
                    self._step(key, formats.decode_fact(fact), published)
        return published

    def advance(self, now: float) -> Published:
        """Lets time pass. Each timer fires at its own time."""
        published = Published()
        if now and not self._now:
            self._start_timers(now)
        self._now = max(self._now, now)
        for due, key in self._schedule.take(self._now):
            self._step(key, Tick(due), published)
        return published

    def finish(self) -> Published:
        """The end of the input: what waits to settle does, but nothing becomes stuck: no time is known to pass."""
        published = Published()
        self._stepper = Stepper(replace(self._policy, stuck_after=0, stuck_after_by_kind={}), self._rules.catalog)
        waiting = [(row.track.wake_at, key) for key, row in self._rows.items() if row.track and row.track.wake_at]
        for due, key in sorted(waiting):
            self._step(key, Tick(due), published)
        return published

    def _start_timers(self, now: float) -> None:
        """A file may begin with objects that hold no time at all. They have not been waiting since 1970."""
        for track in filter(None, (row.track for row in self._rows.values())):
            timers = (track.waiting_since, track.wake_at, track.calm_at)
            track.waiting_since, track.wake_at, track.calm_at = (None if at is None else at + now for at in timers)

    def _step(self, key: str, fact: Fact | Tick, published: Published) -> None:
        row = self._rows.get(key) or self._rows.setdefault(key, Row())
        outputs = Outputs()
        self._offset += 1
        self._stepper.step(row, fact, self._offset, outputs)
        self._schedule.note(key, self._stepper.due(row))
        if row.is_empty:
            del self._rows[key]

        for record in outputs.records.values():
            self.current[record.resource.record_key()] = record
        for message in outputs.messages:
            if message.value is None:
                if self._policy.retention != NEVER:
                    self.current.pop(message.key, None)
            elif message.topic is Topic.FACTS:
                self._step(message.key, formats.decode_fact(message.value), published)
            else:
                (published.changes if message.topic is Topic.CHANGES else published.actions).append(message.value)


def for_replay(policy: Policy, rules: Rules, cluster: str) -> LocalEngine:
    """A recording may span any time, and its reader wants all of it: nothing expires."""
    return LocalEngine(replace(policy, retention=NEVER), rules, cluster)


def _timed(item: Decoded) -> Decoded:
    if isinstance(item, WatchEvent) and item.time is None:
        try:
            item.time = newest_time(item)
        except (ValueError, RecursionError) as error:
            return rejection(error)
    return item
