"""Decides when an open alert ends, and how."""

from collections.abc import Sequence

from msgspec import structs

from statusflow.incidents import describing
from statusflow.incidents.members import Member
from statusflow.model.health import Health
from statusflow.model.times import format_time
from statusflow.notify.dispatch import alerts, membership
from statusflow.notify.dispatch.receiver_state import ReceiverState
from statusflow.notify.state.rows import Alert, Resolution, TrackedAlert
from statusflow.records.derived_fields import health_since, seconds
from statusflow.records.entries import Entry

_RECHECK_SECONDS = 5


def await_end(receiver: ReceiverState, tracked: TrackedAlert, members: Sequence[Member]) -> Resolution | None:
    """Returns the resolution if the alert's end is due. If the end is due later, it sets a timer and returns None."""
    model, index, key = receiver.sightings.model, receiver.sightings.index, tracked.alert.key
    untroubled = [model.root(id) for id in tracked.members if id not in index.members]
    if may_be_starting := any(entry and _may_be_starting(receiver, tracked, entry) for entry in untroubled):
        receiver.alert_timers.set(key, receiver.now + _RECHECK_SECONDS)
    # Nothing is resolved on stale data. A blind spot's own trouble goes on for as long as that lasts.
    is_stale = index.is_blind_to(tracked.alert.incident.cluster) or (None in untroubled and model.stale)
    if is_stale or may_be_starting or any(member.trouble.is_ongoing for member in members):
        tracked.well_since = None
        receiver.recovering.discard(key)
        return None
    if tracked.well_since is None:
        tracked.well_since = receiver.now

    workloads, hold, wait_times = describing.workloads_among(members), receiver.policy.hold, receiver.wait_times
    entries = (*untroubled, *(member.entry for member in workloads if not member.trouble.failed_at))
    living = [entry for entry in entries if entry and not entry.is_part and entry.health is not Health.DELETED]
    if tracked.alert.expires_at and (not living or any(member.trouble.failed_at for member in workloads)):
        resolution, due = Resolution.EXPIRED, tracked.alert.expires_at
    elif not living:
        resolution, due = Resolution.DELETED if tracked.members else Resolution.RECOVERED, receiver.now
    elif any(entry.health is Health.UNKNOWN for entry in living):
        resolution, due = Resolution.EXPIRED, tracked.well_since + max(hold, wait_times.stuck_after)
    else:
        wait = max(hold, wait_times.flapping_window) if tracked.is_relapse else hold
        resolution, due = Resolution.RECOVERED, tracked.well_since + wait
        if tracked.summary:
            receiver.recovering.add(key)
    if due <= receiver.now:
        return resolution
    receiver.alert_timers.set(key, due)
    return None


def _may_be_starting(receiver: ReceiverState, tracked: TrackedAlert, entry: Entry) -> bool:
    """Tells whether a top whose record has lost its episode is not well yet. A restart with --direct loses them."""
    if entry.health is not Health.PROGRESSING:
        return False
    record = entry.snapshot()
    first_seen = seconds(record.first_seen)
    was_forgotten = first_seen > tracked.alert.opened_at and seconds(health_since(record)) <= first_seen
    may_be_stuck = was_forgotten and receiver.now < first_seen + receiver.wait_times.stuck_after
    return bool(record.causes) or record.available is False or may_be_stuck


def at_its_end(receiver: ReceiverState, tracked: TrackedAlert, members: Sequence[Member]) -> Alert:
    """Returns the alert with the true end and size. It keeps the tops as they were last described while broken."""
    alert = tracked.alert
    ended = max((member.trouble.failed_at or member.trouble.ended or 0 for member in members), default=0)
    changes: dict[str, object] = {"ended": format_time(ended or tracked.well_since or receiver.now)}
    if members and alert.incident.cause:
        final = alerts.renewed(tracked, membership.share_in(receiver, members)).incident
        changes |= {"title": final.title, "total": max(final.total, alert.incident.total)}
    return structs.replace(alert, lossless=alert.lossless.replace(**changes))
