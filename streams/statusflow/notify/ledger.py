"""Decides what one receiver is told, by comparing the records with what it has been told.

It goes by states and not by events, so it has no position to lose: after any restart, the same comparison is made.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from statusflow.model.health import Health
from statusflow.notify import alerts
from statusflow.notify.alerts import Subject
from statusflow.notify.book import Book
from statusflow.notify.fleet import Fleet, Top, is_mending
from statusflow.notify.rows import Memo, Resolution, Step, Thread
from statusflow.notify.timers import Timers
from statusflow.view import incidents
from statusflow.view.readings import seconds
from statusflow.view.troubles import Trouble

Groups = dict[Subject, list[Trouble]]


@dataclass(frozen=True)
class Patience:
    flapping_window: float
    stuck_after: float
    gather: float = 3
    """The tops of a lost Node, or of a first list, turn up within this time of each other."""


class Ledger:
    def __init__(self, receiver: str, book: Book, fleet: Fleet, patience: Patience, *, groups_itself: bool) -> None:
        """A receiver that `groups_itself` gets no summary, and is given the namespace to group by."""
        self.receiver, self.book, self.timers = receiver, book, Timers()
        self._fleet, self._terms, self._patience, self._groups_itself = fleet, fleet.terms, patience, groups_itself
        self._first_look: float | None = None

    @property
    def longest_hold(self) -> float:
        return self._terms.hold + self._patience.gather

    def step(self, now: float) -> None:
        self.timers.advance(now)
        if self._first_look is None:
            self._first_look = now
            self._pass_over_the_past()
        self._forget()
        news = self._news()
        for thread in self.book.open_threads():
            if not thread.alert.is_summary:
                self._follow(thread, news.pop(Subject(thread.alert.key, thread.alert.incident["node"]), []))
        self._open_due(news)
        self._close_summaries()

    # What is new.

    def _pass_over_the_past(self) -> None:
        for id, top in self._fleet.tops.items() if not self.book.has_started else ():
            if top.trouble and top.trouble.is_over:
                self.book.remember(id, Memo(top.updated))

    def _forget(self) -> None:
        for id, memo in list(self.book.memos.items()):
            top = self._fleet.tops.get(id)
            if not top and not self._fleet.model.trouble:
                self.book.remember(id, None)
            elif top and memo.has_failed and top.entry.health not in (Health.FAILED, Health.DELETED):
                self.book.remember(id, Memo(top.updated))

    def _untold(self, top: Top | None) -> Trouble | None:
        if not (top and (trouble := top.trouble)):
            return None
        memo = self.book.memos.get(top.entry.id)
        is_told = memo and (
            (trouble.is_failure and memo.has_failed) or (trouble.is_over and trouble.began <= memo.until)
        )
        return None if is_told else trouble

    def _subject(self, trouble: Trouble) -> Subject:
        return alerts.subject_of(trouble, self._fleet, by_namespace=self._groups_itself)

    def _news(self) -> Groups:
        """The troubles that are in no open thread."""
        known = {id for thread in self.book.open_threads() for id in thread.members}
        news: Groups = defaultdict(list)
        for id, top in self._fleet.tops.items():
            if self.receiver in top.receivers and id not in known and (trouble := self._untold(top)):
                news[self._subject(trouble)].append(trouble)

        # A Node whose workloads tell of it needs no word of its own.
        shared = {(members[0].entry.cluster, subject.node) for subject, members in news.items()}
        shared |= {(one.alert.incident["cluster"], one.alert.incident["node"]) for one in self.book.open_threads()}
        for cluster, name in shared:
            if name and (node := self._fleet.model.node(cluster, name)):
                news.pop(Subject(node.id), None)
        return news

    def _open_due(self, news: Groups) -> None:
        old: Groups = {}
        old_are_due = True
        for subject, members in news.items():
            is_due = self.timers.reached(min(self._due(member, subject) for member in members))
            if all(map(self._is_old, members)):
                old[subject] = members
                old_are_due &= is_due
            elif is_due:
                self._open(subject, members)
        if old:
            latest = max(self._seen_at(member) for members in old.values() for member in members)
            if not (self.timers.reached(latest + self._patience.gather) and old_are_due):
                return
            self._open_old(old)
        if not self.book.has_started:
            self.book.start()

    def _seen_at(self, trouble: Trouble) -> float:
        return self.timers.since(trouble.entry.id)

    def _is_old(self, trouble: Trouble) -> bool:
        is_first_start = not self.book.has_started and self._seen_at(trouble) == self._first_look
        return is_first_start or (trouble.is_inventory and trouble.entry.id not in self.book.memos)

    def _due(self, trouble: Trouble, subject: Subject) -> float:
        seen_at = self._seen_at(trouble)
        # Of what was there before this process, only the record can tell how long it has lasted.
        is_proven = seen_at == self._first_look or trouble.is_inventory or trouble.entry.stuck
        has_lasted = is_proven and not incidents.is_held(trouble, self._terms, self.timers.now)
        hold = 0 if trouble.is_failure or trouble.is_over or has_lasted else self._terms.hold
        gather = self._patience.gather
        if trouble.is_node:
            return seen_at + hold + gather  # to leave the word to its workloads
        return seen_at + max(hold, gather if subject.node else 0)

    def _open(self, subject: Subject, members: Sequence[Trouble], summary: str | None = None) -> None:
        now, memos = self.timers.now, (self.book.memos.get(member.entry.id) for member in members)
        recoveries = [memo.recovered_at for memo in memos if memo and memo.recovered_at]
        thread = Thread(
            alerts.opened(subject, members, self._fleet, now),
            [member.entry.id for member in members],
            [alerts.state_of(members[0])],
            is_relapse=any(now - time < self._patience.flapping_window for time in recoveries),
            summary=summary,
        )
        thread.alert = msgspec.structs.replace(thread.alert, expires_at=self._expiry(thread, members))
        if summary:
            self.book.keep(thread)
        else:
            self.book.tell(thread, Step.OPENED, now)

    def _open_old(self, old: Groups) -> None:
        now, summary = self.timers.now, None
        stale = [
            subject
            for subject, members in old.items()
            if all(one.is_failure and now - one.began > self._terms.failure_lasts for one in members)
        ]
        if not self._groups_itself and (len(old) > 1 or stale):
            thread = Thread(alerts.summary(list(old.values()), self._fleet, now), [])
            self.book.tell(thread, Step.SUMMARY, now)
            summary = thread.alert.key
        for subject in stale:
            for member in old.pop(subject):
                self._let_go(member.entry.id, has_failed=True)
        for subject, members in old.items():
            self._open(subject, members, summary)

    # What is open.

    def _follow(self, thread: Thread, joiners: Sequence[Trouble]) -> None:
        """Tops that join a lost Node's incident late are no news: their team has heard of it."""
        before = msgspec.structs.astuple(thread)
        thread.members = [*self._staying(thread), *(joiner.entry.id for joiner in joiners)]
        troubled = [trouble for id in thread.members if (trouble := self._ongoing(id))]
        if troubled:
            thread.calm_since = None
            self._update(thread, troubled)
        elif any(self._holds_open(thread, id) for id in thread.members):
            thread.calm_since = None
        elif thread.calm_since is None:
            thread.calm_since = self.timers.now

        if resolution := self._resolution(thread, troubled):
            self._close(thread, resolution)
        elif msgspec.structs.astuple(thread) != before:
            self.book.keep(thread)

    def _staying(self, thread: Thread) -> list[str]:
        """A top leaves a lost Node's incident when it is in a trouble of its own."""
        if not thread.alert.incident["node"]:
            return thread.members
        troubles = ((id, self._ongoing(id)) for id in thread.members)
        node = thread.alert.incident["node"]
        return [id for id, trouble in troubles if not trouble or self._subject(trouble).node == node]

    def _ongoing(self, id: str) -> Trouble | None:
        """A failure is not ended by its deletion, or a Job that cleans up after itself would never be heard of."""
        trouble = self._untold(top := self._fleet.tops.get(id))
        if not (top and trouble):
            return None
        if trouble.is_over:
            return trouble if trouble.is_failure and top.entry.health is Health.DELETED else None
        return trouble if top.entry.stuck or top.entry.health in (Health.DEGRADED, Health.FAILED) else None

    def _holds_open(self, thread: Thread, id: str) -> bool:
        if not (entry := self._fleet.model.root(id)):
            return bool(self._fleet.model.trouble)  # its kind may only be out of sight
        opened_at, stuck_after = thread.alert.opened_at, self._patience.stuck_after
        return not entry.is_part and is_mending(entry.decode(), opened_at, self.timers.now, stuck_after)

    def _expiry(self, thread: Thread, troubled: Sequence[Trouble]) -> float | None:
        if not all(trouble.is_failure for trouble in troubled):
            return None
        return thread.alert.expires_at or self.timers.now + self._terms.failure_lasts

    def _update(self, thread: Thread, troubled: Sequence[Trouble]) -> None:
        before, alert = thread.alert, alerts.renewed(thread.alert, troubled, self._fleet)
        alert = msgspec.structs.replace(alert, expires_at=self._expiry(thread, troubled))
        if alert.incident["node"]:
            state, is_failure = alert.severities[-1], False
            is_lost_again = any(one.loss and seconds(one.loss.get("time")) > alert.opened_at for one in troubled)
            is_revived = bool(is_lost_again and before.expires_at and not alert.expires_at)
            is_news = is_revived or alert.severities != before.severities
        else:
            state, is_failure = alerts.state_of(troubled[0]), troubled[0].is_failure
            is_worse = is_failure or alert.severities != before.severities
            is_news = state not in thread.said and (is_worse or alerts.has_a_cause(troubled[0]))
        if not is_news:
            thread.alert = alert if alerts.differs(alert, before) else before
        elif is_failure or self.timers.reached(self.timers.since((alert.key, state)) + self._terms.hold):
            thread.alert, thread.said = alert, [*thread.said, state]
            self.book.tell(thread, Step.UPDATED, self.timers.now)

    def _resolution(self, thread: Thread, troubled: Sequence[Trouble]) -> Resolution | None:
        entries = [entry for id in thread.members if (entry := self._fleet.model.root(id)) and not entry.is_part]
        living = [entry for entry in entries if entry.health is not Health.DELETED]
        if thread.alert.expires_at and (troubled or not living):
            return Resolution.EXPIRED if self.timers.reached(thread.alert.expires_at) else None
        if thread.calm_since is None or any(entry.flapping for entry in living):
            return None
        if not living and thread.members:
            return Resolution.DELETED
        patience = max(self._terms.hold, self._patience.flapping_window if thread.is_relapse else 0)
        return Resolution.RECOVERED if self.timers.reached(thread.calm_since + patience) else None

    def _close(self, thread: Thread, resolution: Resolution) -> None:
        for id in thread.members:
            trouble = self._ongoing(id)
            self._let_go(id, has_failed=bool(trouble and trouble.is_failure), has_recovered=not trouble)
        incident = thread.alert.incident
        if incident["node"] and (node := self._fleet.model.node(incident["cluster"], incident["node"])):
            self._let_go(node.id)
        thread.is_open = False
        self.book.tell(thread, Step.RESOLVED, self.timers.now, resolution)

    def _let_go(self, id: str, *, has_failed: bool = False, has_recovered: bool = False) -> None:
        if top := self._fleet.tops.get(id):
            self.book.remember(id, Memo(top.updated, has_failed, self.timers.now if has_recovered else None))

    def _close_summaries(self) -> None:
        threads = self.book.open_threads()
        standing = {thread.summary for thread in threads}
        for thread in threads:
            if thread.alert.is_summary and thread.alert.key not in standing:
                thread.is_open = False
                self.book.tell(thread, Step.RESOLVED, self.timers.now, Resolution.EXPIRED)
