"""Decides whether a root's record ends a wait. It reads no clock and does no I/O."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from statusflow.diagnosis.catalogue import reason_of
from statusflow.kinds.declaration import DEPLOYMENT
from statusflow.model import wire
from statusflow.model.health import WELL, Health
from statusflow.model.reasons import Rank
from statusflow.records.derived_fields import health_since, observed_generation, seconds
from statusflow.records.lossless import Lossless
from statusflow.records.text import wording
from statusflow.waiting import earlier_states

TIMEOUT, GRACE, SETTLE = 20 * 60, 60, 15
ENDS = (Health.FAILED, Health.SUCCEEDED, Health.DELETED)

_LOOP_SECONDS = 600


class WaitOutcome(Enum):
    WAITING = "waiting"
    PASSED = "passed"
    FAILED = "failed"


@dataclass(frozen=True)
class Goal:
    healths: Collection[Health] = WELL
    grace: float = GRACE
    """How long it may be Degraded."""
    settle: float = SETTLE
    """How long a controller that reports no observed generation is given to react to an edit."""
    soak: float = 0
    """How long it must stay in a wanted health."""
    tolerated: Collection[Health] = ()
    """These healths pass too, once its controller has had the time to settle."""
    must_last: bool = False
    """If this is set, a wanted health that the root has left again does not count, unless the root had finished."""
    generation: int = 0
    """A record with a lower generation is from before the edit."""
    edited_at: float | None = None
    is_by_uid: bool = False
    """The root was chosen by its uid, so the record cannot be that of another root with the same name."""
    started_at: float = math.inf
    """When the wait began. What a root did before then does not decide it."""
    timeout: float = TIMEOUT
    """The gate only names it in its messages. The caller ends the wait."""

    @property
    def wants_well(self) -> bool:
        return Health.HEALTHY in self.healths


class WaitDecision(NamedTuple):
    outcome: WaitOutcome
    words: str
    record: Lossless[wire.Record]
    """The record as it was in the deciding state, which the root may have left since."""
    due: float = 0
    """If the decision depends on a delay having run out, this is when it did."""


class Gate:
    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self._edit: tuple[int, float, str] | None = None
        """The generation, when it was first seen, and the record's `since` then."""
        self._degraded_at: float | None = None
        self._has_lived = False
        self._first_look = math.inf
        self._inherited: set[str] | None = None
        self._current_from: float | None = None
        """When the first state began that was seen to follow the edit."""
        self._settled_at = 0.0
        self._finish: Lossless[wire.Record] | None = None
        """The last record that showed the root finished. It holds more than the entry in the history does."""

    def judge(self, lossless: Lossless[wire.Record], now: float, steady_since: float = 0) -> WaitDecision:
        """Decides on the record, and on its earlier states that began during the wait and after `steady_since`."""
        record, self._first_look = lossless.value, min(self._first_look, now)
        self._has_lived = self._has_lived or record.health is not Health.DELETED
        if record.health in earlier_states.FINISHED:
            self._finish = lossless
        if finish := self._finish_before_removal(lossless):
            return self.judge_finish(finish)
        if behind := self._why_behind(record, now):
            self._degraded_at = None
            return WaitDecision(WaitOutcome.WAITING, behind, lossless)
        if self._current_from is None:
            self._current_from = seconds(record.since)

        if record.health in self.goal.healths:
            return WaitDecision(WaitOutcome.PASSED, state_in_words(record), lossless, self._settled_at)
        if record.health in self.goal.tolerated and not earlier_states.is_going(record):
            due = max(self._settled_at, self._first_look + self.goal.settle)
            return WaitDecision(
                WaitOutcome.PASSED if now >= due else WaitOutcome.WAITING, state_in_words(record), lossless, due
            )
        for state in earlier_states.states_since(lossless, max(self._current_from, self.goal.started_at, steady_since)):
            health = state.value.health
            if health in earlier_states.FINISHED or (health in self.goal.healths and not self.goal.must_last):
                return self.judge_finish(state)
        return self._judge_unwanted(lossless, now)

    def judge_finish(self, record: Lossless[wire.Record]) -> WaitDecision:
        """Decides on a state that ends the wait one way or the other."""
        outcome = WaitOutcome.PASSED if record.value.health in self.goal.healths else WaitOutcome.FAILED
        return WaitDecision(outcome, state_in_words(record.value), record)

    def _judge_unwanted(self, record: Lossless[wire.Record], now: float) -> WaitDecision:
        health, words = record.value.health, state_in_words(record.value)
        if health in ENDS:
            return WaitDecision(WaitOutcome.FAILED, words, record, self._settled_at)
        if health is not Health.DEGRADED:
            self._degraded_at = None
            return WaitDecision(WaitOutcome.WAITING, words, record)
        if self._is_inherited(record.value) and not _has_stopped_rolling(record.value):
            patience = f"the edit has until the timeout of {wording.spoken(self.goal.timeout)} to fix it"
            return WaitDecision(WaitOutcome.WAITING, f"{words} (as before the edit, so {patience})", record)
        if self._degraded_at is None:
            self._degraded_at = now
        due = self._degraded_at + self.goal.grace
        return WaitDecision(WaitOutcome.FAILED if now >= due else WaitOutcome.WAITING, words, record, due)

    def _finish_before_removal(self, lossless: Lossless[wire.Record]) -> Lossless[wire.Record] | None:
        """Returns the record of a removed Job as it finished, because cleaning it up does not change its outcome."""
        record = lossless.value
        if Health.DELETED in self.goal.healths or not (
            self._is_meant(record) and (finish := earlier_states.finish_of(lossless))
        ):
            return None
        generations = record.generation or 0, observed_generation(record)
        if any(generation is not None and generation < self.goal.generation for generation in generations):
            return None
        return self._finish if self._finish and self._finish.value.health is finish.value.health else finish

    def _is_meant(self, record: wire.Record) -> bool:
        """Returns False for what may be an earlier root of that name, which was deleted before the wait began."""
        return self._has_lived or self.goal.is_by_uid or seconds(record.since) >= self.goal.started_at

    def _why_behind(self, record: wire.Record, now: float) -> str | None:
        """Why the record may still show the state from before the edit."""
        generation, observed = record.generation or 0, observed_generation(record)
        self._settled_at = 0
        if record.health == Health.DELETED:
            is_meant = self._is_meant(record) or Health.DELETED in self.goal.healths
            return None if is_meant else "known only as an earlier one of that name, which was deleted"
        if generation < self.goal.generation:
            return f"known at generation {generation} only, not yet {self.goal.generation}"
        if observed is not None:
            return (
                f"at generation {generation}, but its controller has seen only {observed}"
                if observed < generation
                else None
            )

        if not self._edit or self._edit[0] != generation:
            self._edit = generation, now, record.since
        _, seen_at, since = self._edit
        if generation <= 1 or record.since != since:
            return None
        self._settled_at = seen_at + self.goal.settle
        is_over = now >= self._settled_at
        return None if is_over else f"{record.health}, but its controller may not have seen the edit yet"

    def _is_inherited(self, record: wire.Record) -> bool:
        """Tells whether the trouble is from before the edit.

        A fix must not fail because of the Pods that it is about to replace, nor because its own are still starting.
        """
        if self._inherited is None:
            self._inherited = _broken_before(record, self._edited_at(record))
        self._inherited.discard(record.details.get("revision", ""))
        breaking = {_revision(cause) for cause in record.causes if not _is_starting(cause)}
        return bool(self._inherited and record.causes) and breaking <= self._inherited

    def _edited_at(self, record: wire.Record) -> float:
        change = record.last_change
        is_this_edit = change and change.generation == record.generation
        return self.goal.edited_at or (seconds(change.time) if change and is_this_edit else 0)


def _has_stopped_rolling(record: wire.Record) -> bool:
    """A Deployment's controller clears this reason as soon as an edit makes it replace a Pod."""
    resource = record.resource
    return (resource.group, resource.kind) == DEPLOYMENT and record.reason == "ProgressDeadlineExceeded"


def _broken_before(record: wire.Record, edited_at: float) -> set[str]:
    """Returns the revisions whose Pods were broken before the edit.

    It also reads the history, because a Pod in a crash loop can be ready for a moment.
    """
    falls = [entry for entry in record.history if entry.health is Health.DEGRADED]
    causes = [entry.cause for entry in falls if entry.cause and 0 < edited_at - seconds(entry.time) < _LOOP_SECONDS]
    if seconds(health_since(record)) < edited_at:
        causes += record.causes
    breaking = [cause for cause in causes if not _is_starting(cause)]
    return {_revision(cause) for cause in breaking or causes}


def _is_starting(cause: wire.Cause) -> bool:
    return reason_of(cause).rank >= Rank.PROBE


def _revision(cause: wire.Cause) -> str:
    """Without a revision label, the Pods of one revision are taken to differ only in the last part of their name."""
    return cause.revision or cause.name.rpartition("-")[0] or cause.name


def state_in_words(record: wire.Record, when: str = "") -> str:
    state = ", ".join([wording.state_of(record) + when, *wording.flags_of(record)])
    return wording.sentence(state, wording.why_of(record))
