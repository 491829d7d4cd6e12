"""Whether a root's record ends a wait. It reads no clock and does no I/O."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum

from statusflow.model.health import WELL, Health
from statusflow.view import wording
from statusflow.view.readings import Json, health_since, observed_generation, seconds

TIMEOUT, GRACE, SETTLE = 20 * 60, 60, 15

_STARTING = ("NotReady", "Unhealthy")
_LOOP_SECONDS = 600
_ENDS = (Health.FAILED, Health.SUCCEEDED, Health.DELETED)


class Outcome(Enum):
    WAITING = "waiting"
    PASSED = "passed"
    FAILED = "failed"


@dataclass(frozen=True)
class Goal:
    healths: Collection[Health] = WELL
    grace: float = GRACE
    """How long it may be Degraded."""
    settle: float = SETTLE
    """How long a controller that tells no generation is given to react to an edit."""
    generation: int = 0
    """A record below it is from before the edit."""
    edited_at: float | None = None
    is_by_uid: bool = False
    """The record cannot be a namesake's."""


class Gate:
    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self._edit: tuple[int, float, str] | None = None
        """The generation, when it was first seen, and the record's `since` then."""
        self._degraded_at: float | None = None
        self._has_lived = False
        self._inherited: set[str] | None = None

    def judge(self, record: Json, now: float) -> tuple[Outcome, str]:
        """With the record in words."""
        health, words = record["health"], _state(record)
        if behind := self._why_behind(record, now):
            self._degraded_at = None
            return Outcome.WAITING, behind
        if health in self.goal.healths:
            return Outcome.PASSED, words
        if health in _ENDS:
            return Outcome.FAILED, words
        if health != Health.DEGRADED:
            self._degraded_at = None
            return Outcome.WAITING, words
        if self._is_inherited(record):
            return Outcome.WAITING, f"{words} (as before the edit)"
        if self._degraded_at is None:
            self._degraded_at = now
        return Outcome.FAILED if now - self._degraded_at >= self.goal.grace else Outcome.WAITING, words

    def _why_behind(self, record: Json, now: float) -> str | None:
        """Why the record may still show the state from before the edit."""
        generation, observed = record.get("generation") or 0, observed_generation(record)
        self._has_lived = self._has_lived or record["health"] != Health.DELETED
        if record["health"] == Health.DELETED:
            is_meant = self._has_lived or self.goal.is_by_uid or Health.DELETED in self.goal.healths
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
            self._edit = generation, now, record["since"]
        _, seen_at, since = self._edit
        has_reacted = generation <= 1 or record["since"] != since or now - seen_at >= self.goal.settle
        return None if has_reacted else f"{record['health']}, but its controller may not have seen the edit yet"

    def _is_inherited(self, record: Json) -> bool:
        """A fix must not fail for the Pods that it is about to replace, nor for its own while they start."""
        if self._inherited is None:
            self._inherited = _broken_before(record, self._edited_at(record))
        breaking = {_revision(cause) for cause in record["causes"] if cause["reason"] not in _STARTING}
        return bool(self._inherited and record["causes"]) and breaking <= self._inherited

    def _edited_at(self, record: Json) -> float:
        change = record.get("last_change")
        is_this_edit = change and change["generation"] == record.get("generation")
        return self.goal.edited_at or (seconds(change["time"]) if change and is_this_edit else 0)


def _broken_before(record: Json, edited_at: float) -> set[str]:
    """The history counts too: a Pod in a crash loop can be ready for a moment."""
    falls = [entry for entry in record["history"] if entry["health"] == Health.DEGRADED and entry.get("cause")]
    causes = [entry["cause"] for entry in falls if 0 < edited_at - seconds(entry["time"]) < _LOOP_SECONDS]
    if seconds(health_since(record)) < edited_at:
        causes += record["causes"]
    breaking = [cause for cause in causes if cause["reason"] not in _STARTING]
    return {_revision(cause) for cause in breaking or causes}


def _revision(cause: Json) -> str:
    """The Pods of one revision differ only in the last part of their name."""
    return str(cause["name"].rpartition("-")[0] or cause["name"])


def _state(record: Json) -> str:
    return wording.sentence(", ".join([wording.state_of(record), *wording.flags_of(record)]), wording.why_of(record))
