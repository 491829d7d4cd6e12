"""Opens an alert, adds tops to it, and closes it."""

from itertools import count

from msgspec import structs

from statusflow.incidents.groups import stable_id
from statusflow.incidents.members import Member
from statusflow.notify.dispatch import alerts
from statusflow.notify.dispatch.alerts import Share
from statusflow.notify.dispatch.receiver_state import ReceiverState
from statusflow.notify.state.rows import NoticeStep, TrackedAlert

MAX_MEMBERS = 15_000
"""An alert's row must fit into one message of Kafka. More tops than this get a second alert."""


def open_alert(receiver: ReceiverState, share: Share, summary: str | None = None, *, may_be_open: bool = False) -> None:
    """With the key of a `summary`, the alert is only kept track of, and no opening is sent."""
    notifications, now, members = receiver.notifications, receiver.now, share.members
    alert = alerts.opened(_free_key(receiver, members), share, receiver.sightings.described(share), now)
    if all(member.trouble.failed_at for member in members):
        alert = structs.replace(alert, expires_at=now + receiver.policy.failure_lasts)
    checkpoints = filter(None, (notifications.checkpoints.get(member.id) for member in members))
    recovered_at = max((checkpoint.recovered_at or 0 for checkpoint in checkpoints), default=0)
    tracked = TrackedAlert(
        alert,
        {member.id: member.trouble.updated for member in members},
        alerts.states_of(alert, members),
        is_relapse=0 < recovered_at > now - receiver.wait_times.flapping_window,
        summary=summary,
        may_be_open=may_be_open and summary is not None,
    )
    if summary:
        notifications.save(tracked)
    else:
        notifications.enqueue(tracked, NoticeStep.OPENED, now)
    for member in members:
        receiver.dequeue(member.id)
    if not all(member.trouble.is_ongoing for member in members):
        receiver.alert_timers.set(alert.key, now)  # its end may be due without a further change
    skip_nodes(receiver, share)


def skip_nodes(receiver: ReceiverState, share: Share) -> None:
    """Marks an incident's Nodes as reported, because an alert about its workloads already names them."""
    nodes = (member for member in share.incident.members.values() if member.trouble.is_node)
    receiver.mark_handled([node for node in nodes if receiver.is_unreported(receiver.sightings.by_id[node.id])])


def _free_key(receiver: ReceiverState, members: list[Member]) -> str:
    """The key is the id of the top that broke first, so that it can be found again if the state is lost."""
    first = min(members, key=lambda member: (member.trouble.began, member.id)).id
    keys = (stable_id(first, str(number)) if number else first for number in count())
    return next(key for key in keys if not receiver.notifications.find_open(key))


def join(receiver: ReceiverState, tracked: TrackedAlert, member: Member) -> None:
    receiver.notifications.add_member(tracked, member.id, member.trouble.updated)
    if member.trouble.failed_at:
        tracked.alert = structs.replace(tracked.alert, expires_at=None)


def close(receiver: ReceiverState, tracked: TrackedAlert) -> None:
    """The caller must save the alert, or enqueue its resolution."""
    tracked.is_open, key = False, tracked.alert.key
    receiver.alert_timers.cancel(key)
    receiver.states_since.pop(key, None)
    receiver.recovering.discard(key)
    receiver.left_to_summary.discard(key)
    if tracked.summary:
        receiver.alert_timers.set(tracked.summary, receiver.now)
