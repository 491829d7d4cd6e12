"""Brings a root's record up to date, and decides which of its changes are announced."""

import operator
from itertools import takewhile
from typing import Any

import msgspec

from statusflow.diagnosis.catalogue import family_of, fault_of
from statusflow.diagnosis.last_resort import OWN_STATUS
from statusflow.engine.evaluate import episodes, outputs, recent_history
from statusflow.engine.evaluate.effects import Transition
from statusflow.engine.evaluate.evaluation import BRIEF_BYTES, SETTLE_SECONDS, Evaluation, RecordFields, Trigger, brief
from statusflow.engine.evaluate.flapping import follow_flapping
from statusflow.engine.evaluate.stuck import follow_wait
from statusflow.engine.policy import Policy
from statusflow.engine.state import interning
from statusflow.engine.state.rows import StatusRow
from statusflow.kinds.resolver import Verdict
from statusflow.model import event_types, wire
from statusflow.model.health import UNHEALTHY, UNWELL, WELL, Health
from statusflow.model.texts import clip
from statusflow.model.times import format_time, parse_time
from statusflow.model.wire import Record, Resource

INVENTORY_AGE = 5 * 60
INITIAL_SECONDS = 60
MAX_RECORD_BYTES = 96 * 1024

DELETED = Verdict("Deleted", Health.DELETED, "Deleted")


_fields_of = operator.attrgetter(*RecordFields._fields)


def report(status: StatusRow, evaluation: Evaluation, trigger: Trigger, policy: Policy) -> Transition | None:
    """Updates the root's record, and adds an event to its outbox for each change that is announced.

    Returns a transition if one of those events is `status.changed`.
    """
    old, initial = status.record, _is_inventory(status, evaluation, trigger)
    stuck = follow_wait(status, evaluation, trigger, policy, initial)
    flapping = follow_flapping(status, evaluation.verdict, trigger, policy, initial)
    truncated = status.truncated and evaluation.verdict.health is not Health.DELETED
    _wait_for_status_to_settle(status, evaluation, trigger)
    now, since = format_time(trigger.time), _health_since(old, evaluation, trigger, initial)
    began = _stuck_since(status, evaluation, since) if stuck else since
    episode = episodes.following(old.episode if old else None, evaluation, is_stuck=stuck, since=began, now=now)
    history = recent_history.without_pods(old.history, evaluation.deleted_crashes) if old else []
    has_news = evaluation.milestones or evaluation.crash
    is_same = old and (old.stuck, old.flapping, old.episode, old.history) == (stuck, flapping, episode, history)
    quiet = old if is_same and not has_news else None
    if quiet and _says(quiet, evaluation, truncated):
        return None
    if smaller := cut_down(evaluation.resource, evaluation.verdict):
        (evaluation.resource, evaluation.verdict), truncated = smaller, True
        if quiet and _says(quiet, evaluation, truncated):
            return None

    verdict = evaluation.verdict
    moved = not old or old.status != verdict.status or old.health != verdict.health
    changed = not old or moved or explanation(old) != explanation(verdict) or _is_newly_explained(old, verdict)
    events = _news(evaluation, old)
    if changed:
        events.append((event_types.CHANGED, _change_fields(status, verdict, trigger.time)))
    for milestone in evaluation.milestones:
        events.append((event_types.MILESTONE, milestone))
    if stuck and not (old and old.stuck) and status.waiting_since is not None:
        seconds = round(trigger.clock - status.waiting_since, 3)
        events.append((event_types.STUCK, {"seconds": seconds, "initial": status.waiting_is_initial}))
    if flapping and not (old and old.flapping):
        events.append((event_types.FLAPPING, {"count": len(status.degradations)}))

    sequence = old.sequence if old else 0
    record = status.record = Record(
        resource=evaluation.resource,
        status=verdict.status,
        health=verdict.health,
        reason=verdict.reason,
        message=verdict.message,
        causes=list(verdict.causes),
        details=interning.shared_details(verdict.details),
        stuck=stuck,
        flapping=flapping,
        truncated=truncated,
        history=recent_history.following(history, evaluation, now, changed),
        first_seen=old.first_seen if old else now,
        since=old.since if old and not moved else now,
        updated=now,
        sequence=sequence + len(events),
        version=old.version + 1 if old else 1,
        health_since=since,
        episode=episode,
        **evaluation.fields._asdict(),
    )
    for number, (type, more) in enumerate(events, sequence + 1):
        outputs.announce(status, type, record, number, {"initial": initial, **more})
    if old and not events and _accounted(old) != _accounted(record):
        outputs.revise(status, record)
    if not changed:
        return None
    transition = Transition(record, old.health if old else None, initial, trigger.received)
    if moved:
        _move(status, transition, trigger.time)
    return transition


def _accounted(record: Record) -> tuple[object, ...]:
    """Returns the fields that history queries depend on. A change in them is sent as a revision.

    The history cannot get them from the `current` topic, because a turn writes only a root's last record there.
    """
    first = record.causes[0] if record.causes else None
    why = (family_of(first.reason), first.node, fault_of(first)) if first else record.reason
    origin, crash = record.episode and record.episode.origin, record.recent_crash and record.recent_crash.reason
    return record.available, record.gpus, record.stuck, why, record.resource, origin, crash


def _news(evaluation: Evaluation, old: Record | None) -> list[tuple[str, dict[str, Any]]]:
    """Returns the events that precede a status change because they may explain it. They are never `initial`."""
    events: list[tuple[str, dict[str, Any]]] = []
    if old and (edit := evaluation.fields.last_change) and edit != old.last_change:
        events.append((event_types.SPEC_CHANGED, {"changes": edit.changes, "initial": False}))
    if evaluation.crash:
        events.append((event_types.CONTAINER_FAILED, {"cause": evaluation.crash, "initial": False}))
    return events


def _wait_for_status_to_settle(status: StatusRow, evaluation: Evaluation, trigger: Trigger) -> None:
    """Keeps the old status for a few seconds if the root returns to a status that it has only just left.

    While a job's Pods are being created, its status goes back and forth with each Pod. Nobody would act on that.
    """
    old, verdict = status.record, evaluation.verdict
    if not old or trigger.ticked or old.status == verdict.status:
        return
    left = SETTLE_SECONDS - (trigger.time - status.since)
    if left <= 0 or old.health is not verdict.health or explanation(old) != explanation(verdict):
        return
    stay = takewhile(lambda entry: entry.health is old.health, reversed(old.history))
    if any(entry.status == verdict.status for entry in stay):
        evaluation.verdict = msgspec.structs.replace(verdict_of(old), causes=verdict.causes)
        status.wake_at = min(filter(None, (status.wake_at, trigger.clock + left)))


def _health_since(old: Record | None, evaluation: Evaluation, trigger: Trigger, initial: bool) -> Any:
    if old and old.health is evaluation.verdict.health:
        if old.health_since:
            return old.health_since
        # A record from release 0.1 has no `health_since`.
        stay = list(takewhile(lambda entry: entry.health is old.health, reversed(old.history)))
        return stay[-1].time if stay else old.since
    was_unseen = initial or not old
    return format_time(min(evaluation.began, trigger.time) if was_unseen and evaluation.began else trigger.time)


def _stuck_since(status: StatusRow, evaluation: Evaluation, health_since: str) -> str:
    """Returns when a stuck root's problem began. A job is always Progressing, so its wait may start much later."""
    if evaluation.verdict.health in UNWELL or status.waiting_is_initial or status.waiting_since is None:
        return health_since
    return format_time(status.waiting_since)


def cut_down(resource: Resource, verdict: Verdict) -> tuple[Resource, Verdict] | None:
    """Returns a smaller resource and verdict, or None if they already fit.

    The limit is needed because a status row holds the record, and another copy of it in each event of its outbox.
    """
    if len(wire.encode_json((resource, verdict))) <= MAX_RECORD_BYTES:
        return None
    causes = tuple(map(brief, verdict.causes))
    shorter = msgspec.structs.replace(verdict, message=clip(verdict.message, BRIEF_BYTES), details={}, causes=causes)
    return msgspec.structs.replace(resource, labels={}), shorter


def with_top(record: Record, top: wire.Top) -> Record:
    replace: Any = msgspec.structs.replace
    changed: Record = replace(record, resource=replace(record.resource, part_of=top), version=record.version + 1)
    return changed


def verdict_of(record: Record) -> Verdict:
    return Verdict(record.status, record.health, record.reason, record.message, record.details, wire.causes_in(record))


def _says(record: Record, evaluation: Evaluation, truncated: bool) -> bool:
    """Returns whether the record already holds everything that the evaluation found."""
    if record.status != evaluation.verdict.status or _fields_of(record) != evaluation.fields:
        return False
    same_verdict = verdict_of(record) == evaluation.verdict
    return same_verdict and record.resource == evaluation.resource and record.truncated == truncated


def _is_inventory(status: StatusRow, evaluation: Evaluation, trigger: Trigger) -> bool:
    """Returns whether this state already existed when the root was first seen.

    Children that arrive in the first minute count too, because the rest of a first list may take that long.
    """
    if not status.inventory or not status.record:
        return status.inventory
    if trigger.ticked and trigger.evidence is not None:
        return trigger.evidence <= status.first_seen
    if not _is_initial(status, trigger.time):
        return False
    times = [trigger.evidence, *(parse_time(cause.time or "") for cause in evaluation.verdict.causes)]
    return all(time <= status.first_seen for time in times if time is not None)


def _is_initial(status: StatusRow, time: float) -> bool:
    return status.inventory and time - status.first_seen < INITIAL_SECONDS


def explanation(state: Record | Verdict | wire.Snapshot) -> object:
    """Returns the part of a state whose change is announced, besides the status and the health.

    If there are causes, they are used instead of the reason. In some kinds the reason changes with every restart.
    """
    families = {family_of(cause.reason) for cause in state.causes if cause.code != OWN_STATUS.code}
    return families or (state.health in UNHEALTHY and state.reason)


def _is_newly_explained(old: Record, verdict: Verdict) -> bool:
    """Returns whether the first cause has a log signature that was not announced yet.

    A log is read a moment after the crash. What it shows is announced once, and not again for each crash of a loop.
    """
    signature = verdict.causes[0].signature if verdict.causes else None
    told = takewhile(lambda entry: entry.health is old.health, reversed(old.history))
    return bool(signature) and not any(entry.cause and entry.cause.signature == signature for entry in told)


def _change_fields(status: StatusRow, verdict: Verdict, time: float) -> dict[str, Any]:
    last = status.record.history[-1] if status.record else None
    return {
        "previous": wire.State(status=last.status, health=last.health, reason=last.reason) if last else None,
        "seconds_in_previous": round(time - status.since, 3) if last else None,
        "recovered": verdict.health in WELL and status.degraded_at is not None,
    }


def _move(status: StatusRow, transition: Transition, time: float) -> None:
    """Records a new status or health, and measures the durations that end with it.

    A state that already existed when the root was first seen has no known start, so it is not measured.
    """
    health = transition.record.health
    if transition.previous and not _is_initial(status, status.since):
        transition.seconds_in_previous = time - status.since
    status.since = time

    if health in WELL:
        created = parse_time(str(transition.record.resource.created or ""))
        if transition.previous and not (status.was_ready or status.inventory) and created is not None:
            transition.seconds_to_ready = max(0, time - created)
        if status.degraded_at is not None and not _is_initial(status, status.degraded_at):
            transition.seconds_to_recover = time - status.degraded_at
        status.was_ready, status.degraded_at = True, None
    elif health is Health.DEGRADED and status.degraded_at is None:
        status.degraded_at = time
    elif health is Health.DELETED:
        status.degraded_at = None
