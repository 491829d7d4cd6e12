"""Joins what a restarted engine announces to what the history knows.

Without Kafka the engine starts empty, and announces each root as if it had never been seen.
"""

from dataclasses import replace

from statusflow.engine.evaluate.change_detection import explanation
from statusflow.history.ingest import drafts
from statusflow.history.ingest.drafts import Draft
from statusflow.model import event_types, wire
from statusflow.model.health import WELL, Health
from statusflow.records.lossless import Lossless


def is_repeat(draft: Draft, known: wire.Snapshot) -> bool:
    """Whether the event only tells again what was `known` before the restart."""
    if draft.event and draft.event.type == event_types.STUCK:
        return known.stuck
    return _is_first_sight(draft) and _state(draft.snapshot) == _state(known)


def as_change(draft: Draft, known: wire.Snapshot) -> Draft:
    """A first sight in another state is news: the root changed while nothing watched it. Other events stay the same."""
    if not _is_first_sight(draft):
        return draft
    event = Lossless.decode(draft.value, wire.StatusChanged)
    data = event.part(event.value.data).replace(
        initial=False,
        previous=Lossless.of(wire.State(status=known.status, health=known.health, reason=known.reason)),
        recovered=known.health is Health.DEGRADED and draft.snapshot.health in WELL,
    )
    return drafts.of_event(wire.encode_json(event.replace(data=data).fields)) or draft


def as_revision(draft: Draft, history: list[wire.HistoryEntry]) -> Draft:
    """The record is still kept, since it is the root's state from now on."""
    return replace(draft, value=draft.record(history), event=None)


def _is_first_sight(draft: Draft) -> bool:
    return draft.event is not None and draft.event.type == event_types.CHANGED and draft.event.data.previous is None


def _state(snapshot: wire.Snapshot) -> tuple[object, ...]:
    """All that the engine announces a change of."""
    return snapshot.status, snapshot.health, explanation(snapshot)
