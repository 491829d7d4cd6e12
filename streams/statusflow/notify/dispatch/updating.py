"""Updates and resolves the alerts that a receiver has already been sent."""

from collections.abc import Sequence

from msgspec import structs

from statusflow.incidents.troubles import TroublePeriod, is_between_falls
from statusflow.model.health import UNWELL, Health
from statusflow.notify.dispatch import alerts
from statusflow.notify.dispatch.receiver_state import ReceiverState
from statusflow.notify.state.rows import Alert, NoticeStep, Resolution, TrackedAlert
from statusflow.records.derived_fields import health_since, seconds
from statusflow.records.entries import Entry


def update_top(receiver: ReceiverState, tracked: TrackedAlert) -> None:
    before = structs.astuple(tracked)
    if trouble := _ongoing(receiver, tracked.members[0]):
        alert, state = _renewed(receiver, tracked, [trouble]), alerts.state_of(trouble)
        if trouble.is_failure:
            is_news = alerts.is_new(trouble, tracked.sent_states)
        elif alert.severities != tracked.alert.severities:
            is_news = _has_lasted(receiver, tracked, "critical")
        else:
            is_news = (
                alerts.is_new(trouble, tracked.sent_states)
                and alerts.has_a_cause(trouble)
                and _has_lasted(receiver, tracked, state)
            )
        _update(receiver, tracked, alert, state if is_news else None)
    _end_or_keep(receiver, tracked, [trouble] if trouble else [], before)


def update_node(receiver: ReceiverState, tracked: TrackedAlert, joiners: list[TroublePeriod]) -> None:
    """Updates the alert of a lost Node.

    Tops that fail later are added to it without a notification, unless the Node was lost again after the team was last
    notified.
    """
    before, node = structs.astuple(tracked), tracked.alert.incident.node
    is_lost_anew = any(one.loss and seconds(one.loss.time) > tracked.told_at for one in joiners)
    if is_lost_anew and not receiver.is_due(joiners, of_a_node=True):
        is_lost_anew, joiners = False, []
    ongoing = {id: _ongoing(receiver, id) for id in tracked.members}
    staying = {id: trouble for id, trouble in ongoing.items() if not trouble or receiver.group(trouble).node == node}
    tracked.members = [*staying, *(joiner.entry.id for joiner in joiners)]

    if troubled := [trouble for id in tracked.members if (trouble := _ongoing(receiver, id))]:
        if is_lost_anew:
            tracked.alert = structs.replace(tracked.alert, expires_at=None)
        alert = _renewed(receiver, tracked, troubled)
        has_risen = alert.severities != tracked.alert.severities and _has_lasted(receiver, tracked, "critical")
        _update(receiver, tracked, alert, "worse" if is_lost_anew or has_risen else None)
    _end_or_keep(receiver, tracked, troubled, before)


def resolve_summaries(receiver: ReceiverState) -> None:
    """Resolves each summary once the last incident that it stood for is over."""
    open_alerts = receiver.notifications.open_alerts()
    standing = {tracked.summary for tracked in open_alerts}
    for tracked in open_alerts:
        if tracked.alert.is_summary and tracked.alert.key not in standing:
            tracked.is_open = False
            receiver.notifications.enqueue(tracked, NoticeStep.RESOLVED, receiver.now, Resolution.EXPIRED)


def _ongoing(receiver: ReceiverState, id: str) -> TroublePeriod | None:
    """Returns the top's trouble if it still goes on.

    A failure goes on after its top is deleted, or nobody would be told of a Job that cleans up after itself.
    """
    if not (trouble := receiver.unreported(receiver.tops.by_id.get(id))):
        return None
    entry = trouble.entry
    if trouble.is_over:
        return trouble if trouble.is_failure and entry.health is Health.DELETED else None
    return trouble if entry.stuck or entry.health in UNWELL else None


def _has_lasted(receiver: ReceiverState, tracked: TrackedAlert, state: str) -> bool:
    return receiver.timers.reached(receiver.timers.since((tracked.alert.key, state)) + receiver.policy.hold)


def _renewed(receiver: ReceiverState, tracked: TrackedAlert, troubled: Sequence[TroublePeriod]) -> Alert:
    expires_at = None
    if all(trouble.is_failure for trouble in troubled):
        expires_at = tracked.alert.expires_at or receiver.now + receiver.policy.failure_lasts
    return structs.replace(alerts.renewed(tracked.alert, troubled, receiver.tops), expires_at=expires_at)


def _update(receiver: ReceiverState, tracked: TrackedAlert, alert: Alert, news: str | None) -> None:
    """Sends an update if there is `news`. Otherwise it only stores the new text, for receivers that get reminders."""
    if news:
        tracked.alert, tracked.sent_states, tracked.told_at = alert, [*tracked.sent_states, news], receiver.now
        receiver.notifications.enqueue(tracked, NoticeStep.UPDATED, receiver.now)
    elif alerts.differs(alert, tracked.alert):
        tracked.alert = structs.replace(alert, severities=tracked.alert.severities)


def _end_or_keep(
    receiver: ReceiverState, tracked: TrackedAlert, troubled: Sequence[TroublePeriod], before: tuple[object, ...]
) -> None:
    failed = {trouble.entry.id for trouble in troubled if trouble.is_failure}
    others = {id: receiver.tops.model.root(id) for id in tracked.members if id not in failed}
    living = [entry for entry in others.values() if entry and not entry.is_part and entry.health is not Health.DELETED]
    is_unknown = None in others.values() and receiver.tops.model.stale

    if len(failed) < len(troubled) or is_unknown or any(_is_recovering(receiver, tracked, entry) for entry in living):
        tracked.well_since = None
    elif tracked.well_since is None:
        tracked.well_since = receiver.now

    if resolution := _resolution(receiver, tracked, living):
        _close(receiver, tracked, failed, resolution)
    elif structs.astuple(tracked) != before:
        receiver.notifications.save(tracked)


def _is_recovering(receiver: ReceiverState, tracked: TrackedAlert, entry: Entry) -> bool:
    """Tells whether a top is neither in trouble nor well yet: a fix is rolling out, or it is about to fail again."""
    if entry.health is not Health.PROGRESSING:
        return False
    record = entry.snapshot()
    first_seen = seconds(record.first_seen)
    # With --direct, a restart forgets for how long a top has waited.
    was_forgotten = first_seen > tracked.alert.opened_at and seconds(health_since(record)) <= first_seen
    may_be_stuck = was_forgotten and receiver.now < first_seen + receiver.wait_times.stuck_after
    # Releases before 0.3 published no episode.
    is_mending = record.episode.ended is None if record.episode else bool(record.causes)
    return is_mending or record.available is False or may_be_stuck


def _resolution(receiver: ReceiverState, tracked: TrackedAlert, living: Sequence[Entry]) -> Resolution | None:
    """Returns how the alert ends, if its end is due.

    `living` are the members that have neither failed nor been deleted.
    """
    if tracked.well_since is None or any(map(is_between_falls, living)):
        return None
    if not living and tracked.alert.expires_at:
        resolution, due = Resolution.EXPIRED, tracked.alert.expires_at
    elif not living and tracked.members:
        resolution, due = Resolution.DELETED, receiver.now
    elif any(entry.health is Health.UNKNOWN for entry in living):
        resolution, due = (
            Resolution.EXPIRED,
            tracked.well_since + max(receiver.policy.hold, receiver.wait_times.stuck_after),
        )
    else:
        relapse = receiver.wait_times.flapping_window if tracked.is_relapse else 0
        resolution, due = Resolution.RECOVERED, tracked.well_since + max(receiver.policy.hold, relapse)
    return resolution if receiver.timers.reached(due) else None


def _close(receiver: ReceiverState, tracked: TrackedAlert, failed: set[str], resolution: Resolution) -> None:
    for id in tracked.members:
        receiver.mark_handled(id, has_failed=id in failed, has_recovered=id not in failed)
    incident = tracked.alert.incident
    if incident.node and (node := receiver.tops.model.node(incident.cluster, incident.node)):
        receiver.mark_handled(node.id)
    tracked.is_open = False
    receiver.notifications.enqueue(tracked, NoticeStep.RESOLVED, receiver.now, resolution)
