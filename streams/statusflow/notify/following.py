"""Follows an incident that a receiver has heard of: to its updates, and to its end."""

from collections.abc import Sequence

from msgspec import structs

from statusflow.incidents.troubles import Trouble, is_between_falls
from statusflow.model.health import UNWELL, Health
from statusflow.notify import alerts
from statusflow.notify.receiver_state import ReceiverState
from statusflow.notify.rows import Alert, Resolution, Step, Thread
from statusflow.records.entries import Entry
from statusflow.records.readings import health_since, seconds


def top(desk: ReceiverState, thread: Thread) -> None:
    before = structs.astuple(thread)
    if trouble := _ongoing(desk, thread.members[0]):
        alert, state = _renewed(desk, thread, [trouble]), alerts.state_of(trouble)
        if trouble.is_failure:
            is_news = state not in thread.said
        elif alert.severities != thread.alert.severities:
            is_news = _has_lasted(desk, thread, "critical")
        else:
            is_news = state not in thread.said and alerts.has_a_cause(trouble) and _has_lasted(desk, thread, state)
        _update(desk, thread, alert, state if is_news else None)
    _end_or_keep(desk, thread, [trouble] if trouble else [], before)


def share(desk: ReceiverState, thread: Thread, joiners: list[Trouble]) -> None:
    """Of a lost Node. Tops that join late are no news, unless the Node was lost anew since the team last heard."""
    before, node = structs.astuple(thread), thread.alert.incident.node
    is_lost_anew = any(one.loss and seconds(one.loss.time) > thread.told_at for one in joiners)
    if is_lost_anew and not desk.is_due(joiners, of_a_node=True):
        is_lost_anew, joiners = False, []
    ongoing = {id: _ongoing(desk, id) for id in thread.members}
    staying = {id: trouble for id, trouble in ongoing.items() if not trouble or desk.subject(trouble).node == node}
    thread.members = [*staying, *(joiner.entry.id for joiner in joiners)]

    if troubled := [trouble for id in thread.members if (trouble := _ongoing(desk, id))]:
        if is_lost_anew:
            thread.alert = structs.replace(thread.alert, expires_at=None)
        alert = _renewed(desk, thread, troubled)
        has_risen = alert.severities != thread.alert.severities and _has_lasted(desk, thread, "critical")
        _update(desk, thread, alert, "worse" if is_lost_anew or has_risen else None)
    _end_or_keep(desk, thread, troubled, before)


def summaries(desk: ReceiverState) -> None:
    """One ends with the last incident that it stood for."""
    threads = desk.book.open_threads()
    standing = {thread.summary for thread in threads}
    for thread in threads:
        if thread.alert.is_summary and thread.alert.key not in standing:
            thread.is_open = False
            desk.book.tell(thread, Step.RESOLVED, desk.now, Resolution.EXPIRED)


def _ongoing(desk: ReceiverState, id: str) -> Trouble | None:
    """A failure is not ended by its deletion, or a Job that cleans up after itself would never be heard of."""
    if not (trouble := desk.untold(desk.fleet.tops.get(id))):
        return None
    entry = trouble.entry
    if trouble.is_over:
        return trouble if trouble.is_failure and entry.health is Health.DELETED else None
    return trouble if entry.stuck or entry.health in UNWELL else None


def _has_lasted(desk: ReceiverState, thread: Thread, state: str) -> bool:
    return desk.timers.reached(desk.timers.since((thread.alert.key, state)) + desk.terms.hold)


def _renewed(desk: ReceiverState, thread: Thread, troubled: Sequence[Trouble]) -> Alert:
    expires_at = None
    if all(trouble.is_failure for trouble in troubled):
        expires_at = thread.alert.expires_at or desk.now + desk.terms.failure_lasts
    return structs.replace(alerts.renewed(thread.alert, troubled, desk.fleet), expires_at=expires_at)


def _update(desk: ReceiverState, thread: Thread, alert: Alert, news: str | None) -> None:
    """Without `news` nothing is sent, but a receiver that is reminded gets the present words."""
    if news:
        thread.alert, thread.said, thread.told_at = alert, [*thread.said, news], desk.now
        desk.book.tell(thread, Step.UPDATED, desk.now)
    elif alerts.differs(alert, thread.alert):
        thread.alert = structs.replace(alert, severities=thread.alert.severities)


def _end_or_keep(desk: ReceiverState, thread: Thread, troubled: Sequence[Trouble], before: tuple[object, ...]) -> None:
    failed = {trouble.entry.id for trouble in troubled if trouble.is_failure}
    others = {id: desk.fleet.model.root(id) for id in thread.members if id not in failed}
    living = [entry for entry in others.values() if entry and not entry.is_part and entry.health is not Health.DELETED]
    is_out_of_sight = None in others.values() and desk.fleet.model.stale

    if len(failed) < len(troubled) or is_out_of_sight or any(_is_mending(desk, thread, entry) for entry in living):
        thread.calm_since = None
    elif thread.calm_since is None:
        thread.calm_since = desk.now

    if resolution := _resolution(desk, thread, living):
        _close(desk, thread, failed, resolution)
    elif structs.astuple(thread) != before:
        desk.book.keep(thread)


def _is_mending(desk: ReceiverState, thread: Thread, entry: Entry) -> bool:
    """It is in no trouble, but has not recovered either: a fix is rolling out, or the next fall is on its way."""
    if entry.health is not Health.PROGRESSING:
        return False
    record = entry.snapshot()
    first_seen = seconds(record.first_seen)
    # With --direct, a restart forgets for how long a top has waited.
    was_forgotten = first_seen > thread.alert.opened_at and seconds(health_since(record)) <= first_seen
    may_be_stuck = was_forgotten and desk.now < first_seen + desk.patience.stuck_after
    return bool(record.causes) or record.available is False or may_be_stuck


def _resolution(desk: ReceiverState, thread: Thread, living: Sequence[Entry]) -> Resolution | None:
    """`living` are the members that could recover: neither failed nor deleted."""
    if thread.calm_since is None or any(map(is_between_falls, living)):
        return None
    if not living and thread.alert.expires_at:
        resolution, due = Resolution.EXPIRED, thread.alert.expires_at
    elif not living and thread.members:
        resolution, due = Resolution.DELETED, desk.now
    elif any(entry.health is Health.UNKNOWN for entry in living):
        resolution, due = Resolution.EXPIRED, thread.calm_since + max(desk.terms.hold, desk.patience.stuck_after)
    else:
        relapse = desk.patience.flapping_window if thread.is_relapse else 0
        resolution, due = Resolution.RECOVERED, thread.calm_since + max(desk.terms.hold, relapse)
    return resolution if desk.timers.reached(due) else None


def _close(desk: ReceiverState, thread: Thread, failed: set[str], resolution: Resolution) -> None:
    for id in thread.members:
        desk.let_go(id, has_failed=id in failed, has_recovered=id not in failed)
    incident = thread.alert.incident
    if incident.node and (node := desk.fleet.model.node(incident.cluster, incident.node)):
        desk.let_go(node.id)
    thread.is_open = False
    desk.book.tell(thread, Step.RESOLVED, desk.now, resolution)
