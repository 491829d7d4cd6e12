"""Brings an open alert up to date with its tops, and sends an update if something important has changed."""

from collections.abc import Hashable, Sequence

from msgspec import structs

from statusflow.incidents import troubles
from statusflow.incidents.members import Member
from statusflow.notify.dispatch import alerts, membership, tracking
from statusflow.notify.dispatch.receiver_state import ReceiverState
from statusflow.notify.state.rows import Alert, NoticeStep, TrackedAlert

_GROWTH_HOLDS = 10
"""An incident that keeps growing is reported as a shared one after so many holds at the latest."""
_RISEN = "risen"
"""The state of an alert that has become more severe."""


def update(receiver: ReceiverState, tracked: TrackedAlert, members: Sequence[Member]) -> None:
    """Sends an update if there is news. Otherwise it only keeps the new text, for receivers that get reminders."""
    share = membership.share_in(receiver, members)
    alert = structs.replace(alerts.renewed(tracked, share), expires_at=_expiry(receiver, tracked, share.members))
    states = alerts.states_of(alert, share.members)
    news = [state for state in states if not alerts.is_reported(state, tracked.sent_states)]
    if any(map(alerts.names_a_cause, news)) and not (tracked.summary or receiver.traits.groups_itself):
        before = tracked.members
        membership.merge_with_peers(receiver, tracked, share)
        if not tracked.is_open or tracked.members != before:
            return  # the next step reviews the merged alert

    has_risen, has_just_failed = alerts.has_risen(alert), bool(news and not alert.incident.cause and alert.expires_at)
    if tracked.summary and not (has_risen or has_just_failed):
        news = []  # a summary may stand for thousands, so only a worsening is sent
    if not (_await_hold(receiver, alert, [_RISEN] if has_risen else news) or has_just_failed):
        if alerts.differs(alert, tracked.alert):
            tracked.alert = alert
    elif tracked.summary:
        _reopen(receiver, tracked)
    else:
        severities = (*alert.severities, alert.incident.severity) if has_risen else alert.severities
        tracked.alert = structs.replace(alert, severities=severities)
        tracked.sent_states = [*tracked.sent_states, *(news or [_RISEN])]
        receiver.notifications.enqueue(tracked, NoticeStep.UPDATED, receiver.now)
        if alerts.names(alert, share.incident.cause):
            tracking.skip_nodes(receiver, share)


def _expiry(receiver: ReceiverState, tracked: TrackedAlert, members: Sequence[Member]) -> float | None:
    """Returns when the alert expires. Only an alert that has nothing but failures left in it does."""
    its_troubles = [member.trouble for member in members]
    if any(trouble.is_ongoing for trouble in its_troubles) or troubles.has_recovery_after_failures(its_troubles):
        return None
    return tracked.alert.expires_at or receiver.now + receiver.policy.failure_lasts


def _await_hold(receiver: ReceiverState, alert: Alert, states: Sequence[str]) -> bool:
    """Tells whether one of these unreported states has lasted for a hold, and sets the timer if none has.

    An alert of one top that turns out to share its cause waits until it has stopped growing, so that it can tell its
    size.
    """
    key, now, hold = alert.key, receiver.now, receiver.policy.hold
    earlier, since, times = receiver.states_since.pop(key, {}), dict[Hashable, float](), []
    for state in states:
        due = since.setdefault(state, earlier.get(state, now)) + hold
        if alerts.names_a_cause(state):
            sized = state, alert.incident.total
            due = min(since.setdefault(sized, earlier.get(sized, now)) + hold, due + _GROWTH_HOLDS * hold)
        times.append(due)
    if times and min(times) > now:
        receiver.states_since[key] = since
        receiver.alert_timers.set(key, min(times))
    return bool(times) and min(times) <= now


def _reopen(receiver: ReceiverState, tracked: TrackedAlert) -> None:
    """Closes an alert that a summary stood for, so that its tops are reported again within the usual budget."""
    if summary := receiver.notifications.find_open(tracked.summary):
        # The summary then ends as expired, because not all that it stood for has recovered.
        summary.alert = structs.replace(summary.alert, expires_at=summary.alert.expires_at or receiver.now)
        receiver.notifications.save(summary)
    tracking.close(receiver, tracked)
    receiver.notifications.save(tracked)
    for id in tracked.members:
        receiver.top_timers.set(id, receiver.now)
