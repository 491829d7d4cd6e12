"""Decides what one receiver is told, by comparing the records with what it has been told.

It looks at states and not at events, so it has no position to lose. After a restart it makes the same comparison.
"""

from statusflow.notify.dispatch import opening, updating
from statusflow.notify.dispatch.alerts import AlertGroup
from statusflow.notify.dispatch.receiver_state import ReceiverState


def step(receiver: ReceiverState, now: float) -> None:
    receiver.begin_step(now)
    groups = opening.unreported_groups(receiver)
    for tracked in receiver.notifications.open_alerts():
        if node := tracked.alert.incident.node:
            updating.update_node(receiver, tracked, groups.pop(AlertGroup(tracked.alert.key, node), []))
        elif not tracked.alert.is_summary:
            updating.update_top(receiver, tracked)
    opening.open_due(receiver, groups)
    updating.resolve_summaries(receiver)
