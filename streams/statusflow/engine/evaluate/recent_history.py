"""The last few changes and crashes of a root, which its record carries as `history`."""

from collections.abc import Collection
from typing import Any

import msgspec

from statusflow.engine.evaluate.evaluation import Evaluation, brief
from statusflow.kinds.resolver import Verdict
from statusflow.model import wire

HISTORY_LENGTH = 10


def following(
    history: list[wire.HistoryEntry], evaluation: Evaluation, now: str, changed: bool
) -> list[wire.HistoryEntry]:
    verdict = evaluation.verdict
    if evaluation.crash:
        history = after_crash(history, now, evaluation.crash)
    return after_change(history, now, verdict) if changed else history


def without_pods(history: list[wire.HistoryEntry], deleted: Collection[str]) -> list[wire.HistoryEntry]:
    """Returns the history with the crashes of these Pods marked as gone, because their logs no longer exist."""

    def noted(entry: wire.HistoryEntry) -> wire.HistoryEntry:
        if not (entry.crash and entry.cause and entry.cause.name in deleted):
            return entry
        return msgspec.structs.replace(entry, cause=msgspec.structs.replace(entry.cause, log=None, gone=True))

    return list(map(noted, history)) if deleted else history


def of_deleted_pods(history: list[wire.HistoryEntry]) -> list[wire.HistoryEntry]:
    """Returns the crashes whose Pods have since been deleted. No event announces such a deletion."""
    return [entry for entry in history if entry.crash and entry.cause and entry.cause.gone]


def after_crash(history: list[wire.HistoryEntry], time: str, crash: wire.Cause) -> list[wire.HistoryEntry]:
    """Appends a crash. Its entry copies the state of the last entry, which must always be the announced state."""
    replace: Any = msgspec.structs.replace
    crashes = [replace(last, time=time, cause=brief(crash), crash=True) for last in history[-1:]]
    return [*history, *crashes][-HISTORY_LENGTH:]


def after_change(
    history: list[wire.HistoryEntry], time: Any, state: Verdict | wire.Snapshot
) -> list[wire.HistoryEntry]:
    causes: Any = state.causes
    cause: Any = brief(causes[0]) if causes else None
    entry = wire.HistoryEntry(time=time, status=state.status, health=state.health, reason=state.reason, cause=cause)
    return [*history, entry][-HISTORY_LENGTH:]
