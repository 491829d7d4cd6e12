"""Change detection: which verdicts are news, and what time makes of them (initial, stuck, flapping)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from statusflow.engine.facts import Root
from statusflow.engine.outputs import Outputs, Transition
from statusflow.engine.policy import Policy
from statusflow.engine.row import Change, Record, Track
from statusflow.model import event_types
from statusflow.model.health import Health
from statusflow.model.times import format_time
from statusflow.resolvers.base import Verdict
from statusflow.resolvers.diagnosis import cause_class

HISTORY_LENGTH = 10
INVENTORY_AGE = 5 * 60
INITIAL_SECONDS = 60

DELETED = Verdict("Deleted", Health.DELETED, "Deleted")

_WELL = (Health.HEALTHY, Health.SUCCEEDED)
_UNWELL = (Health.DEGRADED, Health.FAILED, Health.UNKNOWN)


@dataclass(slots=True)
class Moment:
    """The circumstances of one step."""

    time: float
    """For reports."""
    received: float
    """For timers."""
    ticked: bool
    policy: Policy
    outputs: Outputs


def start_track(root: Root, time: float) -> Track:
    return Track(time, time, inventory=root.created is not None and time - root.created > INVENTORY_AGE)


def stuck_at(track: Track, policy: Policy) -> float | None:
    record = track.record
    if not record or record.stuck or track.waiting_since is None:
        return None
    limit = policy.stuck_limit(record.resource.group, record.resource.kind)
    return track.waiting_since + limit if limit else None


def report(
    track: Track,
    root: Root,
    verdict: Verdict,
    moment: Moment,
    *,
    truncated: bool = False,
    milestones: Sequence[dict[str, Any]] = (),
) -> None:
    """Brings the record up to `verdict`, and announces what is worth an event."""
    old, causes = track.record, list(verdict.causes)
    initial = _is_initial(track, moment.time)
    moved = not old or old.status != verdict.status or old.health != verdict.health
    changed = not old or moved or _explanation_changed(old, verdict)
    stuck = _follow_stay(track, verdict, moment, initial)
    flapping = _follow_flapping(track, verdict, moment, initial)

    content = (
        *(root.resource, verdict.status, verdict.health, verdict.reason, verdict.message),
        *(causes, verdict.details, stuck, flapping, truncated),
    )
    if old and not milestones and content == _content(old):
        return

    events: list[tuple[str, dict[str, Any]]] = []
    now, history = format_time(moment.time), old.history if old else []
    if changed:
        events.append((event_types.CHANGED, _change_fields(track, verdict, moment.time)))
        history = [*history[1 - HISTORY_LENGTH :], Change(now, verdict.status, verdict.health, verdict.reason)]
    events += [(event_types.MILESTONE, milestone) for milestone in milestones]
    if stuck and not (old and old.stuck) and track.waiting_since is not None:
        seconds = round(moment.received - track.waiting_since, 3)
        events.append((event_types.STUCK, {"seconds": seconds, "initial": track.waiting_is_initial}))
    if flapping and not (old and old.flapping):
        events.append((event_types.FLAPPING, {"count": len(track.degradations)}))

    sequence = old.sequence if old else 0
    record = track.record = Record(
        *content,
        history=history,
        first_seen=old.first_seen if old else now,
        since=old.since if old and not moved else now,
        updated=now,
        sequence=sequence + len(events),
        version=old.version + 1 if old else 1,
    )
    moment.outputs.records[root.resource.uid] = record
    for number, (type, fields) in enumerate(events, sequence + 1):
        moment.outputs.announce(type, record, number, {"initial": initial, **fields})
    if changed:
        transition = Transition(record, old.health if old else None, initial, moment.received)
        moment.outputs.transitions.append(transition)
        if moved:
            _move(track, root, transition, moment.time)


def _content(r: Record) -> tuple[object, ...]:
    return r.resource, r.status, r.health, r.reason, r.message, r.causes, r.details, r.stuck, r.flapping, r.truncated


def _is_initial(track: Track, time: float) -> bool:
    return track.inventory and time - track.first_seen < INITIAL_SECONDS


def _explanation_changed(old: Record, verdict: Verdict) -> bool:
    """While there are causes they stand in for the reason, which follows the kubelet's cycle in some kinds."""
    if old.causes or verdict.causes:
        return {cause_class(c.reason) for c in old.causes} != {cause_class(c.reason) for c in verdict.causes}
    return old.reason != verdict.reason and verdict.health in _UNWELL


def _change_fields(track: Track, verdict: Verdict, time: float) -> dict[str, Any]:
    last = track.record.history[-1] if track.record else None
    return {
        "previous": {"status": last.status, "health": last.health, "reason": last.reason} if last else None,
        "seconds_in_previous": round(time - track.since, 3) if last else None,
        "recovered": verdict.health in _WELL and track.degraded_at is not None,
    }


def _move(track: Track, root: Root, transition: Transition, time: float) -> None:
    """Notes a new status or health, and measures what it ends. What began as inventory has no known start."""
    health = transition.record.health
    if transition.previous and not _is_initial(track, track.since):
        transition.seconds_in_previous = time - track.since
    track.since = time

    if health in _WELL:
        if transition.previous and not (track.was_ready or track.inventory) and root.created is not None:
            transition.seconds_to_ready = max(0, time - root.created)
        if track.degraded_at is not None and not _is_initial(track, track.degraded_at):
            transition.seconds_to_recover = time - track.degraded_at
        track.was_ready, track.degraded_at = True, None
    elif health is Health.DEGRADED and track.degraded_at is None:
        track.degraded_at = time
    elif health is Health.DELETED:
        track.degraded_at = None


def _follow_stay(track: Track, verdict: Verdict, moment: Moment, initial: bool) -> bool:
    """Whether the root is stuck. A stay follows health, not status, which a crash loop keeps changing."""
    old, health = track.record, verdict.health
    if not (health is Health.DEGRADED or (health is Health.PROGRESSING and verdict.reason != "Running")):
        track.waiting_since = None
        return False
    if not old or old.health != health or track.waiting_since is None:
        track.waiting_since, track.waiting_is_initial = moment.received, initial
        return False
    due = stuck_at(track, moment.policy) if moment.ticked else None
    return old.stuck or (due is not None and moment.received >= due)


def _follow_flapping(track: Track, verdict: Verdict, moment: Moment, initial: bool) -> bool:
    """Whether the root is flapping. An episode ends once a whole window passes without its entering Degraded."""
    old, policy = track.record, moment.policy
    if verdict.health is Health.DEGRADED and not initial and not (old and old.health is Health.DEGRADED):
        recent = [time for time in track.degradations if moment.time - time <= policy.flapping_window]
        track.degradations = [*recent, moment.time][-policy.flapping_count :]
        if track.calm_at is not None or len(track.degradations) >= policy.flapping_count:
            track.calm_at = moment.received + policy.flapping_window
    elif verdict.health is Health.DELETED or (moment.ticked and track.calm_at and moment.received >= track.calm_at):
        track.degradations, track.calm_at = [], None
    return track.calm_at is not None
