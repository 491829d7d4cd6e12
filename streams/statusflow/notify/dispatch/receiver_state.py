"""What the dispatcher holds for one receiver, and which troubles that receiver has yet to be told of."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from statusflow.incidents.members import Member
from statusflow.notify.bounded_model import FINISHED
from statusflow.notify.dispatch.budgets import Budget
from statusflow.notify.dispatch.sightings import Sighting, Sightings
from statusflow.notify.dispatch.timers import Timers
from statusflow.notify.state.notification_log import NotificationLog
from statusflow.notify.state.rows import Checkpoint, TrackedAlert


@dataclass(frozen=True)
class WaitTimes:
    flapping_window: float
    stuck_after: float
    group_wait: float = 3
    """How long to wait for more tops of the same cause, or of the same first listing."""


@dataclass(frozen=True)
class Traits:
    """How a receiver differs from others, as far as the dispatcher cares."""

    digest_after: int
    """How many openings of one urgency it gets in a budget's window before it gets digests. 0 means any number."""
    groups_itself: bool = False
    """It gets no summaries, and its alerts keep apart the namespaces of tops that name no team."""
    keeps_alerts_open: bool = False
    """It pages somebody, and holds each alert open until it is resolved."""


@dataclass(eq=False)
class Queue:
    """Unreported troubles that are to be opened in the same way."""

    budget: Budget
    most_waiting: int
    """No alert is opened while this many incidents are undelivered. The troubles wait here until the receiver catches
    up.
    """
    pending: dict[str, None] = field(default_factory=dict)
    due: dict[str, None] = field(default_factory=dict)
    """Those of the pending tops whose hold is over."""
    not_before: float = 0


class ReceiverState:
    def __init__(
        self, name: str, notifications: NotificationLog, sightings: Sightings, wait_times: WaitTimes, traits: Traits
    ) -> None:
        self.name, self.notifications, self.sightings, self.policy = name, notifications, sightings, sightings.policy
        self.wait_times, self.traits, self.now = wait_times, traits, 0.0
        self.has_stepped = False
        self.may_hold_unknown_alerts = traits.keeps_alerts_open
        """The receiver may hold open alerts that an earlier process sent and could not store."""
        self.top_timers, self.alert_timers = Timers(), Timers()
        # Critical news has a budget of its own, so that no number of warnings can use it up.
        self.critical = Queue(Budget(traits.digest_after, digest_every=60), most_waiting=500)
        self.other = Queue(Budget(traits.digest_after, digest_every=300), most_waiting=50)
        self.old = Queue(Budget(0), most_waiting=500)
        """The troubles that were there before the receiver, or statusflow, first looked."""
        self.queues = self.critical, self.other, self.old
        self.resolutions = Budget(traits.digest_after)
        """Limits the resolutions of the alerts that a summary stood for. All other resolutions are always sent."""
        self.recovering: set[str] = set()
        """The keys of the alerts under a summary whose tops are well, and are waiting out the hold."""
        self.left_to_summary: set[str] = set()
        """The keys of the alerts whose resolutions would exceed the budget. Only their summary tells of their end."""
        self.states_since: dict[str, dict[Hashable, float]] = {}
        """For each alert that has unreported states, when each was first seen."""

    @property
    def next_due(self) -> float:
        """When the next step is needed if no record changes."""
        queues = (queue.not_before for queue in self.queues if queue.due and queue.not_before > self.now)
        return min(self.top_timers.next_due, self.alert_timers.next_due, *queues)

    @property
    def is_starting(self) -> bool:
        """The receiver has yet to be told what was already broken when it was added or the routes changed."""
        started = self.notifications.started
        return not started or started.routes != self.sightings.routes.digest

    def share_of(self, member: Member) -> tuple[str, str] | None:
        """Tops of one incident that have the same share are reported together. A Node is in no team's share."""
        if member.trouble.is_node:
            return None
        return member.team, member.entry.namespace if self.traits.groups_itself and not member.team else ""

    def awaits_update(self, tracked: TrackedAlert) -> bool:
        """Tells whether the alert has news that will be sent if it lasts for the hold."""
        return tracked.alert.key in self.states_since

    def is_unreported(self, top: Sighting) -> bool:
        """Tells whether the trouble is this receiver's, is not silenced, and is in none of its alerts."""
        member = top.member
        if self.name not in top.receivers or self.name in top.too_late_for or member.silenced_until > self.now:
            return False
        return not (self.notifications.alert_of(member.id) or self.is_handled(member) or self.was_silenced(member))

    def was_silenced(self, member: Member) -> bool:
        """Tells whether the trouble ended before its silence did."""
        trouble = member.trouble
        end = trouble.ended or (trouble.failed_at and trouble.failed_at + self.policy.failure_lasts)
        return bool(end and end <= member.silenced_until)

    def is_handled(self, member: Member) -> bool:
        trouble, started = member.trouble, self.notifications.started
        forgotten_until = started.forgotten_until if started and member.entry.health in FINISHED else 0
        if 0 < (trouble.failed_at or trouble.ended or 0) <= forgotten_until:
            return True
        if not (checkpoint := self.notifications.checkpoints.get(member.id)):
            return False
        if trouble.failed_at:
            # With --direct, a new process sees the same failure again, and may give it a new time.
            is_seen_anew = checkpoint.has_failed and trouble.first_seen > checkpoint.until
            return is_seen_anew or trouble.failed_at <= checkpoint.until
        return trouble.began <= checkpoint.until and (checkpoint.is_told_by_others or not trouble.is_unwell)

    def mark_handled(self, members: Iterable[Member], *, have_recovered: bool = False) -> None:
        """Notes that nothing which these tops' records show so far needs another notification."""
        for member in members:
            trouble = member.trouble
            recovered_at = self.now if have_recovered and not trouble.failed_at else None
            is_told_by_others = trouble.is_node and trouble.is_ongoing
            checkpoint = Checkpoint(trouble.updated, bool(trouble.failed_at), recovered_at, is_told_by_others)
            self.notifications.set_checkpoint(member.id, checkpoint)
            self.dequeue(member.id)

    def dequeue(self, id: str) -> None:
        self.top_timers.cancel(id)
        for queue in self.queues:
            queue.pending.pop(id, None)
            queue.due.pop(id, None)
