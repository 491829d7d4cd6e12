"""The open alerts and timers of one receiver, and which troubles it has yet to be told of."""

from dataclasses import dataclass

from statusflow.incidents import grouping
from statusflow.incidents.troubles import TroublePeriod
from statusflow.model.health import Health
from statusflow.notify.dispatch import alerts
from statusflow.notify.dispatch.alerts import AlertGroup
from statusflow.notify.dispatch.timers import Timers
from statusflow.notify.dispatch.troubled_tops import RoutedTop, TroubledTops
from statusflow.notify.state.notification_log import NotificationLog
from statusflow.notify.state.rows import Checkpoint


@dataclass(frozen=True)
class WaitTimes:
    flapping_window: float
    stuck_after: float
    group_wait: float = 3
    """How long to wait for more tops of the same lost Node, or of the same first listing."""


class ReceiverState:
    def __init__(
        self,
        name: str,
        notifications: NotificationLog,
        tops: TroubledTops,
        wait_times: WaitTimes,
        *,
        groups_itself: bool,
    ) -> None:
        """A receiver that `groups_itself` gets no summary, and is given the namespace to group by."""
        self.name, self.notifications, self.tops, self.policy = name, notifications, tops, tops.policy
        self.wait_times, self.groups_itself, self.timers = wait_times, groups_itself, Timers()
        self._first_step: float | None = None
        self._others: dict[str, RoutedTop] = {}
        """The troubled tops that were not routed to this receiver at the last step."""

    @property
    def now(self) -> float:
        return self.timers.now

    @property
    def is_starting(self) -> bool:
        """The receiver has yet to be told what was already broken when it was added or the routes changed."""
        return self.notifications.started_under != self.tops.routes.digest

    def begin_step(self, now: float) -> None:
        self.timers.advance(now)
        if self._first_step is None:
            self._first_step = now
            self._skip_past_trouble()
        self._forget()
        self._adopt_rerouted_tops()

    def unreported(self, top: RoutedTop | None) -> TroublePeriod | None:
        if not (top and (trouble := top.trouble)):
            return None
        if not (checkpoint := self.notifications.checkpoints.get(top.entry.id)):
            return trouble
        is_told = (trouble.is_failure and checkpoint.has_failed) or (
            trouble.is_over and trouble.began <= checkpoint.until
        )
        return None if is_told else trouble

    def mark_handled(self, id: str, *, has_failed: bool = False, has_recovered: bool = False) -> None:
        """Notes that nothing which the top's record shows so far needs another notification."""
        if top := self.tops.by_id.get(id):
            self.notifications.set_checkpoint(
                id, Checkpoint(top.updated, has_failed, self.now if has_recovered else None)
            )

    def group(self, trouble: TroublePeriod) -> AlertGroup:
        return alerts.group_of(trouble, self.tops, by_namespace=self.groups_itself)

    def seen_at(self, trouble: TroublePeriod) -> float:
        return self.timers.since(trouble.entry.id)

    def was_there_first(self, trouble: TroublePeriod) -> bool:
        """Tells whether the trouble had begun before this process started."""
        return self.seen_at(trouble) == self._first_step

    def is_due(self, members: list[TroublePeriod], *, of_a_node: bool) -> bool:
        return self.timers.reached(min(self._due(member, of_a_node) for member in members))

    def _due(self, trouble: TroublePeriod, of_a_node: bool) -> float:
        # Where the start was not seen here, only the record can tell how long it has lasted.
        is_proven = self.was_there_first(trouble) or trouble.is_inventory or trouble.entry.stuck
        has_lasted = is_proven and not grouping.is_held(trouble, self.policy, self.now)
        hold = 0 if trouble.is_failure or trouble.is_over or has_lasted else self.policy.hold
        if trouble.is_node:
            return self.seen_at(trouble) + hold + self.wait_times.group_wait  # to leave the word to its workloads
        return self.seen_at(trouble) + max(hold, self.wait_times.group_wait if of_a_node else 0)

    def _skip_past_trouble(self) -> None:
        """Marks the trouble that was over before the receiver started as handled.

        If only the routes have changed, recent trouble is still reported, because it may have happened during the
        restart.
        """
        if not self.is_starting:
            return
        for id, top in self.tops.by_id.items():
            is_recent = top.trouble and self.now - top.trouble.began < self.policy.failure_lasts
            is_kept = self.notifications.started_under is not None and is_recent
            if id not in self.notifications.checkpoints and self.name in top.receivers and not is_kept:
                self.mark_handled(id)

    def _forget(self) -> None:
        for id, checkpoint in list(self.notifications.checkpoints.items()):
            top = self.tops.by_id.get(id)
            if not top and not self.tops.model.stale:
                self.notifications.set_checkpoint(id, None)
            elif top and checkpoint.has_failed and top.entry.health not in (Health.FAILED, Health.DELETED):
                self.mark_handled(id)

    def _adopt_rerouted_tops(self) -> None:
        """If a top is newly routed to this receiver, as by a new label, only its present trouble is reported."""
        before, self._others = self._others, {}
        for id, top in self.tops.by_id.items():
            if self.name not in top.receivers:
                if top.trouble:
                    self._others[id] = top
            elif (then := before.get(id)) and then.trouble and id not in self.notifications.checkpoints:
                has_failed = then.trouble.is_failure and not then.trouble.is_over
                self.notifications.set_checkpoint(id, Checkpoint(then.updated, has_failed))
