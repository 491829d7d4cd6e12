"""The states that a root has left already, as its record's history tells them."""

from statusflow.model import wire
from statusflow.model.health import UNWELL, Health
from statusflow.records.derived_fields import changes_in, seconds
from statusflow.records.lossless import Lossless

FINISHED = (Health.SUCCEEDED, Health.FAILED)
_TERMINATING = (Health.PROGRESSING, "Terminating")


def is_going(state: wire.Snapshot | wire.State) -> bool:
    """Tells whether the root is deleted or being deleted. The state is a record or an entry of its history."""
    return state.health == Health.DELETED or (state.health, state.reason) == _TERMINATING


def finish_of(record: Lossless[wire.Record]) -> Lossless[wire.Record] | None:
    """The record as it was before its removal, if the root had succeeded or failed by then."""
    stayed = [entry for entry in changes_in(record.value.history) if not is_going(entry)]
    has_finished = is_going(record.value) and stayed and stayed[-1].health in FINISHED
    return as_of(record, stayed[-1]) if has_finished else None


def states_since(record: Lossless[wire.Record], time: float) -> list[Lossless[wire.Record]]:
    """The record as it was in each earlier state that began at that time or later, oldest first.

    A moment of health that was followed by trouble is left out, because a Pod in a crash loop has such moments.
    """
    changes = changes_in(record.value.history)
    return [
        as_of(record, entry)
        for number, entry in enumerate(changes[:-1])
        if seconds(entry.time) >= time
        and not (entry.health is Health.HEALTHY and any(later.health in UNWELL for later in changes[number:]))
    ]


def as_of(record: Lossless[wire.Record], entry: wire.HistoryEntry) -> Lossless[wire.Record]:
    """The record as it was at that entry. The history keeps only the first cause, and neither message nor details."""
    causes, history = [record.part(entry.cause)] if entry.cause else [], record.value.history
    return record.replace(
        status=entry.status,
        health=entry.health,
        reason=entry.reason,
        since=entry.time,
        health_since=entry.time,
        updated=entry.time,
        message="",
        details={},
        causes=causes,
        causes_total=len(causes),
        unlisted_causes=None,
        recent_crash=None,
        chain=[],
        available=None,
        stuck=False,
        flapping=False,
        history=[record.part(earlier) for earlier in history[: history.index(entry) + 1]],
    )
