"""Makes a root that has passed its gate stay well for a time. Like the gate, it reads no clock and does no I/O."""

import math

from statusflow.model import wire
from statusflow.model.health import UNWELL, Health
from statusflow.model.times import format_time
from statusflow.records.derived_fields import seconds
from statusflow.records.lossless import Lossless
from statusflow.records.text import wording
from statusflow.waiting import earlier_states
from statusflow.waiting.gate import ENDS, Goal, WaitDecision, WaitOutcome, state_in_words


class Soak:
    """Once the root has been well, a crash or a moment of being unwell fails it at once.

    Any other change starts the time again, because a scale-up or a drained Node is no fault of the release.
    """

    def __init__(self, goal: Goal) -> None:
        self._goal, self._accepted = goal, {*goal.healths, *goal.tolerated}
        self._seen: set[tuple[str, Health, bool]] | None = None
        """The entries of the history at the last look. It is None until the root has been well."""
        self._crash: wire.Cause | None = None
        """The record's recent crash at the last look."""
        self._counts_from = goal.started_at
        self._began: float | None = None
        self._generation: int | None = None
        self._failure: WaitDecision | None = None

    def judge(
        self, decision: WaitDecision, record: Lossless[wire.Record], now: float, watched_since: float | None
    ) -> WaitDecision:
        """Takes the gate's decision on the record. `watched_since` is None while the data may be outdated."""
        has_passed, history = decision.outcome is WaitOutcome.PASSED, record.value.history
        if self._seen is None and not has_passed:
            return decision
        news = [] if self._seen is None else [entry for entry in history if _key(entry) not in self._seen]
        if failure := self._failure_among(news, record) or self._failure or self._unannounced_crash(record):
            self._failure = failure
            return failure
        self._seen, self._crash = set(map(_key, history)), record.value.recent_crash
        if watched_since is not None:
            self._counts_from = -math.inf  # no older entry can still arrive, whatever this machine's clock says

        is_steady = record.value.generation == self._generation and all(one.health in self._accepted for one in news)
        self._generation = record.value.generation
        if not has_passed or decision.record.value.health in ENDS:
            self._began = None
            return decision
        if watched_since is None:
            self._began = None
            return WaitDecision(WaitOutcome.WAITING, f"{decision.words} (yet to soak)", record)
        if self._began is None or not is_steady or watched_since > self._began:
            self._began = now
        if now < (due := self._began + self._goal.soak):
            words = f"{decision.words} (soaking until {format_time(math.ceil(due))})"
            return WaitDecision(WaitOutcome.WAITING, words, record)
        return decision._replace(due=due)

    def _failure_among(self, news: list[wire.HistoryEntry], record: Lossless[wire.Record]) -> WaitDecision | None:
        for entry in news:
            health = Health.DEGRADED if entry.crash else entry.health
            if health not in UNWELL or health in self._accepted or seconds(entry.time) < self._counts_from:
                continue
            if record.value.health is health:  # the present record tells more than an entry of its history does
                state = record
            elif entry.crash and entry.cause:
                return _crashed(record, entry.cause)
            else:
                state = earlier_states.as_of(record, entry)
            return WaitDecision(WaitOutcome.FAILED, state_in_words(state.value, " during the soak"), state)
        return None

    def _unannounced_crash(self, record: Lossless[wire.Record]) -> WaitDecision | None:
        """The history has at most one crash a minute, but every crash becomes the record's `recent_crash`."""
        crash = record.value.recent_crash
        if not crash or self._seen is None or Health.DEGRADED in self._accepted:
            return None
        is_known = self._crash is not None and _exit(crash) == _exit(self._crash)
        # The kubelet cuts its times to whole seconds.
        return None if is_known or seconds(crash.time) + 1 <= self._counts_from else _crashed(record, crash)


def _crashed(record: Lossless[wire.Record], crash: wire.Cause) -> WaitDecision:
    state = record.replace(causes=[record.part(crash)], causes_total=1, unlisted_causes=None)
    words = f"not stable, because a container crashed during the soak: {wording.why_of(state.value)}"
    return WaitDecision(WaitOutcome.FAILED, words, state)


def _exit(crash: wire.Cause) -> tuple[str, str | None, str | None]:
    """Identifies a crash. The other fields of its cause change when its log is read or its Pod is deleted."""
    return crash.name, crash.container, crash.time


def _key(entry: wire.HistoryEntry) -> tuple[str, Health, bool]:
    """An entry's cause is left out, because it is amended when its Pod is deleted."""
    return entry.time, entry.health, entry.crash
