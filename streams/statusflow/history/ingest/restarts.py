"""Joins what a restarted engine announces to what the history knows.

Without Kafka the engine starts empty, and announces each root as if it had never been seen.
"""

from dataclasses import replace

from statusflow.engine.evaluate.change_detection import explanation
from statusflow.history.ingest import pending_entries
from statusflow.history.ingest.pending_entries import PendingEntry
from statusflow.model import event_types, wire
from statusflow.model.health import WELL, Health
from statusflow.records.lossless import Lossless


def is_repeat(pending: PendingEntry, known: wire.Snapshot) -> bool:
    """Tells whether the event only repeats what was `known` before the restart."""
    if pending.event and pending.event.type == event_types.STUCK:
        return known.stuck
    return _is_first_sight(pending) and _state(pending.snapshot) == _state(known)


def as_change(pending: PendingEntry, known: wire.Snapshot) -> PendingEntry:
    """Turns a first sight into a change from the `known` state, since the root changed while nothing watched it.

    Other events are returned as they are.
    """
    if not _is_first_sight(pending):
        return pending
    event = Lossless.decode(pending.value, wire.StatusChanged)
    data = event.part(event.value.data).replace(
        initial=False,
        previous=Lossless.of(wire.State(status=known.status, health=known.health, reason=known.reason)),
        recovered=known.health is Health.DEGRADED and pending.snapshot.health in WELL,
    )
    return pending_entries.of_event(wire.encode_json(event.replace(data=data).fields)) or pending


def as_revision(pending: PendingEntry, history: list[wire.HistoryEntry]) -> PendingEntry:
    """Turns a repeated event into a revision.

    Its record is still stored, because it is the root's state from now on.
    """
    return replace(pending, value=pending.record(history), event=None)


def _is_first_sight(pending: PendingEntry) -> bool:
    return (
        pending.event is not None and pending.event.type == event_types.CHANGED and pending.event.data.previous is None
    )


def _state(snapshot: wire.Snapshot) -> tuple[object, ...]:
    """Returns the parts of a record whose change the engine announces."""
    return snapshot.status, snapshot.health, explanation(snapshot)
