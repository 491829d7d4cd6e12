"""Decides what one receiver is told, by comparing the records with what it has been told.

It looks at states and not at events, so it has no position to lose. After a restart it makes the same comparison. A
step looks only at the tops that have changed and at the decisions that have come due.
"""

from msgspec import structs

from statusflow.notify.dispatch import membership, opening, resolving, starting, summaries, updating
from statusflow.notify.dispatch.receiver_state import ReceiverState
from statusflow.notify.state.rows import Resolution, TrackedAlert

_MEMBERS_PER_SECOND = 200
"""A review reads all members of an alert. So a large alert gathers changes for one second per this many members."""


def step(receiver: ReceiverState, now: float) -> None:
    """Call this once after each refresh of the sightings."""
    receiver.now, sightings, notifications = now, receiver.sightings, receiver.notifications
    if not receiver.has_stepped:
        starting.begin(receiver)
    _note_what_is_forgotten(receiver)

    changed, keys = [*sightings.changed, *receiver.top_timers.take_due(now)], receiver.alert_timers.take_due(now)
    if sightings.has_staleness_changed:
        changed += notifications.checkpoints
        keys += notifications.alerts
    unopened: set[object] = set()
    for id in dict.fromkeys(changed):
        if id not in sightings.by_id and id in notifications.checkpoints and not sightings.model.stale:
            notifications.set_checkpoint(id, None)
        if tracked := notifications.alert_of(id) or opening.consider(receiver, id, unopened):
            if wait := len(tracked.members) // _MEMBERS_PER_SECOND:
                receiver.alert_timers.set(tracked.alert.key, now + wait)
            else:
                keys.append(tracked.alert.key)

    endings = []
    for tracked in filter(None, map(notifications.find_open, dict.fromkeys(keys))):
        if tracked.alert.is_summary:
            summaries.review(receiver, tracked)
        elif resolution := _review(receiver, tracked):
            endings.append((tracked, resolution))
    summaries.resolve(receiver, [(tracked, resolution) for tracked, resolution in endings if tracked.is_open])
    opening.open_due(receiver)
    receiver.has_stepped = True


def _review(receiver: ReceiverState, tracked: TrackedAlert) -> Resolution | None:
    """Returns how the alert ends, if its end is due. Its tops are then marked as handled, and the caller closes it."""
    before = structs.astuple(tracked)
    is_silenced = membership.release_members(receiver, tracked)
    members = membership.members_of(receiver, tracked)
    if any(member.trouble.ended is None or member.trouble.failed_at for member in members):
        updating.update(receiver, tracked, members)
    if not tracked.is_open:
        return None
    members = membership.members_of(receiver, tracked)
    resolution = Resolution.SILENCED if is_silenced else resolving.await_end(receiver, tracked, members)
    if resolution:
        tracked.alert = resolving.at_its_end(receiver, tracked, members)
        receiver.mark_handled(members, have_recovered=True)
    elif structs.astuple(tracked) != before:
        receiver.notifications.save(tracked)
    return resolution


def _note_what_is_forgotten(receiver: ReceiverState) -> None:
    """Stores how far the model has forgotten finished runs.

    This must happen before their checkpoints are removed, or a restart could read those runs and report them again.
    """
    started, until = receiver.notifications.started, min(receiver.sightings.model.forgotten_until, receiver.now)
    if started and until > started.forgotten_until:
        receiver.notifications.start(structs.replace(started, forgotten_until=until))
