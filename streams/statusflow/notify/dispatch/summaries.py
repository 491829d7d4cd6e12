"""A summary stands for many incidents: those that were there at a first start, or those that came past the rate."""

from collections.abc import Sequence
from itertools import count

from msgspec import structs

from statusflow.incidents.groups import stable_id
from statusflow.model.times import format_time
from statusflow.notify.dispatch import alerts, tracking
from statusflow.notify.dispatch.alerts import Share
from statusflow.notify.dispatch.receiver_state import ReceiverState
from statusflow.notify.state.rows import NoticeStep, Resolution, TrackedAlert
from statusflow.records.text.wording import counted


def key_number(number: int) -> str:
    """Summaries take the lowest free number, so that their keys can be found again if the state is lost."""
    return stable_id("summary", str(number))


def open_first(receiver: ReceiverState, shares: Sequence[Share]) -> str:
    """Sends the summary of a first start, and returns its key."""
    return _open(receiver, f"Already broken when statusflow first looked: {counted(len(shares), 'incident')}", shares)


def open_digest(receiver: ReceiverState, shares: Sequence[Share]) -> None:
    if len(shares) == 1:
        tracking.open_alert(receiver, shares[0])
        return
    key = _open(receiver, f"Too many to tell one by one: {counted(len(shares), 'incident')}", shares)
    for share in shares:
        if _has_failed(share) and len(share.members) == 1:
            receiver.mark_handled(share.members)  # nothing more will be said of it
            tracking.skip_nodes(receiver, share)
        else:
            tracking.open_alert(receiver, share, key)


def _has_failed(share: Share) -> bool:
    return all(member.trouble.failed_at for member in share.members)


def _open(receiver: ReceiverState, title: str, shares: Sequence[Share]) -> str:
    notifications, now = receiver.notifications, receiver.now
    key = next(key for key in map(key_number, count()) if key not in notifications.alerts)
    alert, recoverable = alerts.summary(key, title, shares, now), sum(not _has_failed(share) for share in shares)
    expires_at = None if recoverable else now + receiver.policy.failure_lasts
    alert = structs.replace(alert, expires_at=expires_at, tells_of_failures=recoverable < len(shares))
    notifications.enqueue(TrackedAlert(alert, {}, stands_for=recoverable), NoticeStep.SUMMARY, now)
    receiver.alert_timers.set(key, now)
    return key


def review(receiver: ReceiverState, tracked: TrackedAlert) -> None:
    """Resolves a summary once its last incident is over. A large summary is also updated whenever half are over."""
    notifications, now, alert = receiver.notifications, receiver.now, tracked.alert
    left, is_large = notifications.covered[alert.key], tracked.stands_for > receiver.resolutions.most
    if not left and receiver.sightings.index.is_blind_to(alert.incident.cluster):
        return  # every alert is reviewed again when the data is fresh
    if not left and now < (alert.expires_at or 0):
        receiver.alert_timers.set(alert.key, alert.expires_at or 0)
    elif not left:
        tracking.close(receiver, tracked)
        tracked.alert = structs.replace(alert, lossless=alert.lossless.replace(ended=format_time(now)))
        resolution = Resolution.EXPIRED if alert.expires_at else Resolution.RECOVERED
        notifications.enqueue(tracked, NoticeStep.RESOLVED, now, resolution)
    elif is_large and 2 * left <= tracked.stands_for and not receiver.recovering:
        tracked.stands_for, tracked.sent_states = left, [*tracked.sent_states, str(left)]
        tracked.alert = structs.replace(alert, summarized=(), overall_title=f"{counted(left, 'incident')} still open")
        notifications.enqueue(tracked, NoticeStep.UPDATED, now)


def resolve(receiver: ReceiverState, endings: Sequence[tuple[TrackedAlert, Resolution]]) -> None:
    """Resolves these alerts. Of those that a summary stood for, only as many are told as the budget allows."""
    covered = (
        receiver.recovering.union(tracked.alert.key for tracked, _ in endings if tracked.summary) if endings else ()
    )
    if len(covered) > receiver.resolutions.left(receiver.now):
        receiver.left_to_summary.update(covered)
    for tracked, resolution in endings:
        if not tracked.summary:
            is_told = True
        elif receiver.traits.keeps_alerts_open:
            is_told = tracked.may_be_open
        elif is_told := tracked.alert.key not in receiver.left_to_summary:
            receiver.resolutions.spend(receiver.now)
        tracking.close(receiver, tracked)
        if is_told:
            receiver.notifications.enqueue(tracked, NoticeStep.RESOLVED, receiver.now, resolution)
        else:
            receiver.notifications.save(tracked)
