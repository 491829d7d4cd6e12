"""Opens an alert for each incident that a receiver has not been told of, once the incident has lasted long enough."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import structs

from statusflow.incidents.troubles import TroublePeriod
from statusflow.notify.dispatch import alerts
from statusflow.notify.dispatch.alerts import AlertGroup
from statusflow.notify.dispatch.receiver_state import ReceiverState
from statusflow.notify.state.rows import NoticeStep, TrackedAlert

Groups = dict[AlertGroup, list[TroublePeriod]]


def unreported_groups(receiver: ReceiverState) -> Groups:
    """Returns the troubles that belong to no open alert, grouped as they would be reported."""
    open_alerts = receiver.notifications.open_alerts()
    known = {id for tracked in open_alerts for id in tracked.members}
    found: Groups = defaultdict(list)
    for id, top in receiver.tops.by_id.items():
        if receiver.name in top.receivers and id not in known and (trouble := receiver.unreported(top)):
            found[receiver.group(trouble)].append(trouble)

    # A Node whose workloads tell of it needs no word of its own.
    shared = {(members[0].entry.cluster, group.node) for group, members in found.items()}
    shared |= {(tracked.alert.incident.cluster, tracked.alert.incident.node) for tracked in open_alerts}
    for cluster, name in shared:
        if name and (node := receiver.tops.model.node(cluster, name)):
            found.pop(AlertGroup(node.id), None)
    return found


def open_due(receiver: ReceiverState, groups: Groups) -> None:
    old: Groups = {}
    old_are_due = True
    for group, members in groups.items():
        is_due = receiver.is_due(members, of_a_node=bool(group.node))
        if all(_is_old(receiver, member) for member in members):
            old[group] = members
            old_are_due &= is_due
        elif is_due:
            _open(receiver, group, members)
    if old:
        latest = max(receiver.seen_at(member) for members in old.values() for member in members)
        if not (receiver.timers.reached(latest + receiver.wait_times.group_wait) and old_are_due):
            return
        _open_old(receiver, old)
    if receiver.is_starting:
        receiver.notifications.start(receiver.tops.routes.digest)


def _is_old(receiver: ReceiverState, trouble: TroublePeriod) -> bool:
    return trouble.is_inventory or (receiver.is_starting and receiver.was_there_first(trouble))


def _open(
    receiver: ReceiverState, group: AlertGroup, members: Sequence[TroublePeriod], summary: str | None = None
) -> None:
    checkpoints = (receiver.notifications.checkpoints.get(member.entry.id) for member in members)
    recoveries = [checkpoint.recovered_at for checkpoint in checkpoints if checkpoint and checkpoint.recovered_at]
    alert = alerts.opened(group, members, receiver.tops, receiver.now)
    if all(member.is_failure for member in members):
        alert = structs.replace(alert, expires_at=receiver.now + receiver.policy.failure_lasts)
    tracked = TrackedAlert(
        alert,
        [member.entry.id for member in members],
        [alerts.state_of(members[0])],
        told_at=receiver.now,
        is_relapse=any(receiver.now - time < receiver.wait_times.flapping_window for time in recoveries),
        summary=summary,
    )
    if summary:
        receiver.notifications.save(tracked)
    else:
        receiver.notifications.enqueue(tracked, NoticeStep.OPENED, receiver.now)


def _open_old(receiver: ReceiverState, old: Groups) -> None:
    summary, lasts = None, receiver.policy.failure_lasts
    expired = [
        group
        for group, members in old.items()
        if all(member.is_failure and receiver.now - member.began > lasts for member in members)
    ]
    if not receiver.groups_itself and (len(old) > 1 or expired):
        tracked = TrackedAlert(alerts.summary(list(old.values()), receiver.tops, receiver.now), [])
        receiver.notifications.enqueue(tracked, NoticeStep.SUMMARY, receiver.now)
        summary = tracked.alert.key
    for group in expired:
        for member in old.pop(group):
            receiver.mark_handled(member.entry.id, has_failed=True)
    for group, members in old.items():
        _open(receiver, group, members, summary)
