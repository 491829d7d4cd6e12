"""Handles the troubles that ended before this process started.

A receiver that is new, or whose routes have changed, is not notified of trouble that is long over. A pager may also
hold open alerts that the stored state does not show, because the state was lost or could not be written. An alert's key
can be derived from the records, and a pager ignores the resolution of an alert that is not open. So those keys are
resolved.
"""

import heapq
from collections.abc import Iterable, Sequence

from statusflow.incidents import blind_spots
from statusflow.notify.dispatch import alerts, summaries
from statusflow.notify.dispatch.receiver_state import ReceiverState
from statusflow.notify.dispatch.sightings import Sighting
from statusflow.notify.state.rows import NoticeStep, Resolution, TrackedAlert

MOST_RESOLVED = 200
_SUMMARY_KEYS = 5


def begin(receiver: ReceiverState) -> None:
    is_first = receiver.notifications.started is None
    unreported = list(filter(receiver.is_unreported, receiver.sightings.by_id.values()))
    # If only the routes have changed, recent trouble is still reported. It may have happened during the restart.
    recent = receiver.now - receiver.policy.failure_lasts
    past = [top for top in unreported if (end := top.member.trouble.ended) is not None and (is_first or end < recent)]
    if receiver.may_hold_unknown_alerts:
        expired = [top for top in unreported if is_first and is_expired(receiver, top)]
        over = [
            top for top in unreported if top.member.trouble.ended and (is_first or not top.member.trouble.failed_at)
        ]
        _resolve_what_may_be_open(receiver, [top for top in (*over, *expired) if top.member.trouble.is_proven])
        receiver.mark_handled(top.member for top in over)
    if receiver.is_starting:
        receiver.mark_handled(top.member for top in past)


def is_expired(receiver: ReceiverState, top: Sighting) -> bool:
    trouble = top.member.trouble
    return trouble.ended is None and receiver.now - (trouble.failed_at or receiver.now) > receiver.policy.failure_lasts


def resolve_unopened(receiver: ReceiverState, top: Sighting) -> None:
    """Resolves a trouble that was there at the start, and that ended before this process could open an alert for it."""
    if receiver.may_hold_unknown_alerts and receiver.sightings.was_there_first(top):
        _resolve(receiver, [top.member.id])
        receiver.mark_handled([top.member])


def _resolve_what_may_be_open(receiver: ReceiverState, over: Sequence[Sighting]) -> None:
    sightings = receiver.sightings
    latest = heapq.nlargest(MOST_RESOLVED, over, key=lambda top: top.member.trouble.updated)
    _resolve(receiver, (top.member.id for top in latest))
    _resolve(receiver, map(summaries.key_number, range(_SUMMARY_KEYS if latest else 0)))
    clusters = {"", *sightings.model.freshness.last_heartbeats()}.difference(sightings.index.blind_spots)
    _resolve(receiver, map(blind_spots.id_for, sorted(clusters)))


def _resolve(receiver: ReceiverState, keys: Iterable[str]) -> None:
    for key in keys:
        if key not in receiver.notifications.alerts:
            closed = TrackedAlert(alerts.unknown(key, receiver.now), {}, is_open=False)
            receiver.notifications.enqueue(closed, NoticeStep.RESOLVED, receiver.now, Resolution.EXPIRED)
