"""All that the ledger has before it for one receiver, and which troubles that receiver has yet to hear of."""

from dataclasses import dataclass

from statusflow.incidents import grouping
from statusflow.incidents.troubles import Trouble
from statusflow.model.health import Health
from statusflow.notify import alerts
from statusflow.notify.alerts import Subject
from statusflow.notify.fleet import Fleet, Top
from statusflow.notify.notification_log import NotificationLog
from statusflow.notify.rows import Memo
from statusflow.notify.timers import Timers


@dataclass(frozen=True)
class Patience:
    flapping_window: float
    stuck_after: float
    gather: float = 3
    """The tops of a lost Node, or of a first list, turn up within this time of each other."""


class ReceiverState:
    def __init__(
        self, receiver: str, book: NotificationLog, fleet: Fleet, patience: Patience, *, groups_itself: bool
    ) -> None:
        """A receiver that `groups_itself` gets no summary, and is given the namespace to group by."""
        self.receiver, self.book, self.fleet, self.terms = receiver, book, fleet, fleet.terms
        self.patience, self.groups_itself, self.timers = patience, groups_itself, Timers()
        self._first_look: float | None = None
        self._others: dict[str, Top] = {}
        """The tops that were not this receiver's at the last look."""

    @property
    def now(self) -> float:
        return self.timers.now

    @property
    def is_starting(self) -> bool:
        """It has yet to be told what was broken before it, or before its present routes."""
        return self.book.started_under != self.fleet.routes.digest

    def look(self, now: float) -> None:
        self.timers.advance(now)
        if self._first_look is None:
            self._first_look = now
            self._pass_over_the_past()
        self._forget()
        self._take_over()

    def untold(self, top: Top | None) -> Trouble | None:
        if not (top and (trouble := top.trouble)):
            return None
        if not (memo := self.book.memos.get(top.entry.id)):
            return trouble
        is_told = (trouble.is_failure and memo.has_failed) or (trouble.is_over and trouble.began <= memo.until)
        return None if is_told else trouble

    def let_go(self, id: str, *, has_failed: bool = False, has_recovered: bool = False) -> None:
        """All that the top's record shows has been dealt with."""
        if top := self.fleet.tops.get(id):
            self.book.remember(id, Memo(top.updated, has_failed, self.now if has_recovered else None))

    def subject(self, trouble: Trouble) -> Subject:
        return alerts.subject_of(trouble, self.fleet, by_namespace=self.groups_itself)

    def seen_at(self, trouble: Trouble) -> float:
        return self.timers.since(trouble.entry.id)

    def was_there_first(self, trouble: Trouble) -> bool:
        """It is older than this process."""
        return self.seen_at(trouble) == self._first_look

    def is_due(self, members: list[Trouble], *, of_a_node: bool) -> bool:
        return self.timers.reached(min(self._due(member, of_a_node) for member in members))

    def _due(self, trouble: Trouble, of_a_node: bool) -> float:
        # Where the start was not seen here, only the record can tell how long it has lasted.
        is_proven = self.was_there_first(trouble) or trouble.is_inventory or trouble.entry.stuck
        has_lasted = is_proven and not grouping.is_held(trouble, self.terms, self.now)
        hold = 0 if trouble.is_failure or trouble.is_over or has_lasted else self.terms.hold
        if trouble.is_node:
            return self.seen_at(trouble) + hold + self.patience.gather  # to leave the word to its workloads
        return self.seen_at(trouble) + max(hold, self.patience.gather if of_a_node else 0)

    def _pass_over_the_past(self) -> None:
        """Under new routes the recent past is kept: it may be what happened during the restart."""
        if not self.is_starting:
            return
        for id, top in self.fleet.tops.items():
            is_recent = top.trouble and self.now - top.trouble.began < self.terms.failure_lasts
            is_kept = self.book.started_under is not None and is_recent
            if id not in self.book.memos and self.receiver in top.receivers and not is_kept:
                self.let_go(id)

    def _forget(self) -> None:
        for id, memo in list(self.book.memos.items()):
            top = self.fleet.tops.get(id)
            if not top and not self.fleet.model.stale:
                self.book.remember(id, None)
            elif top and memo.has_failed and top.entry.health not in (Health.FAILED, Health.DELETED):
                self.let_go(id)

    def _take_over(self) -> None:
        """A top that becomes this receiver's, as by a new label, brings its present trouble but not its past."""
        before, self._others = self._others, {}
        for id, top in self.fleet.tops.items():
            if self.receiver not in top.receivers:
                if top.trouble:
                    self._others[id] = top
            elif (then := before.get(id)) and then.trouble and id not in self.book.memos:
                has_failed = then.trouble.is_failure and not then.trouble.is_over
                self.book.remember(id, Memo(then.updated, has_failed))
