"""Opens an alert for each share of an incident that a receiver has not been told of, once it has lasted long enough."""

from collections import defaultdict
from collections.abc import Iterable

from statusflow.incidents.index import Incident
from statusflow.incidents.members import SEVERITIES, Member
from statusflow.notify.dispatch import alerts, membership, starting, summaries, tracking
from statusflow.notify.dispatch.alerts import Share
from statusflow.notify.dispatch.receiver_state import Queue, ReceiverState
from statusflow.notify.dispatch.sightings import Sighting
from statusflow.notify.state.rows import Started, TrackedAlert

_RECHECK_SECONDS = 5


def consider(receiver: ReceiverState, id: str, unopened: set[object]) -> TrackedAlert | None:
    """Decides what becomes of a top that is in no alert. Returns the open alert that it has joined, if there is one.

    `unopened` remembers through one step which shares have no alert, so that a storm is not searched for each top.
    """
    receiver.dequeue(id)
    if not (top := receiver.sightings.by_id.get(id)) or receiver.name not in top.receivers:
        return None
    member, trouble = top.member, top.member.trouble
    if not receiver.is_unreported(top):
        _keep_unreported(receiver, top)
        return None
    if tracked := _alert_to_join(receiver, top, unopened):
        if trouble.is_node and tracked.members and not membership.is_of_nodes(receiver, tracked):
            _leave_to_workloads(receiver, tracked, member)
            return None
        tracking.join(receiver, tracked, member)
        return tracked
    if trouble.ended is not None and not trouble.failed_at and receiver.traits.keeps_alerts_open:
        starting.resolve_unopened(receiver, top)
        return None  # nobody is paged for a problem that is over
    if trouble.is_unwell or trouble.is_proven:
        queue, due = _queue_for(receiver, top), _due_at(receiver, top)
        queue.pending[id] = None
        if due <= receiver.now:
            queue.due[id] = None
        else:
            receiver.top_timers.set(id, due)
        if queue is receiver.old:
            queue.not_before = max(queue.not_before, top.seen_at + receiver.wait_times.group_wait)
    return None


def _leave_to_workloads(receiver: ReceiverState, tracked: TrackedAlert, node: Member) -> None:
    """Marks a Node as reported by this alert, unless the update that names it may yet be called off."""
    if receiver.awaits_update(tracked):
        receiver.top_timers.set(node.id, receiver.now + _RECHECK_SECONDS)
    else:
        receiver.mark_handled([node])


def _keep_unreported(receiver: ReceiverState, top: Sighting) -> None:
    """Stores each reason not to report a trouble that a restart, or the end of an annotation, would take away."""
    member, checkpoint = top.member, receiver.notifications.checkpoints.get(top.member.id)
    if receiver.is_handled(member):
        if checkpoint and checkpoint.until < member.trouble.first_seen:
            receiver.mark_handled([member])
    elif receiver.name in top.too_late_for or receiver.was_silenced(member):
        if not member.trouble.is_ongoing:
            receiver.mark_handled([member])
    else:
        receiver.top_timers.set(member.id, member.silenced_until)


def _alert_to_join(receiver: ReceiverState, top: Sighting, unopened: set[object]) -> TrackedAlert | None:
    """Finds an open alert of the top's incident that the top can join.

    Any top can join an alert that is only about Nodes. Otherwise a workload needs the alert of its own share, and a
    Node needs one that reports the incident's cause.
    """
    incident, share = receiver.sightings.incident_of(top), receiver.share_of(top.member)
    is_new_loss = share is None and _is_a_new_loss(top.member, incident)
    if (incident, share, is_new_loss) in unopened:
        return None
    of_nodes = None
    for other in reversed(incident.members.values()):
        if (tracked := membership.alert_for(receiver, other)) and len(tracked.members) < tracking.MAX_MEMBERS:
            if share is None and not _can_stand_for_nodes(receiver, tracked, other, incident):
                continue
            if is_new_loss and not membership.is_of_nodes(receiver, tracked):
                continue
            if share is None or share == receiver.share_of(other):
                return tracked
            if _may_take_over(receiver, tracked, top.member):
                of_nodes = tracked
    if not of_nodes:
        unopened.add((incident, share, is_new_loss))
    return of_nodes


def _can_stand_for_nodes(receiver: ReceiverState, tracked: TrackedAlert, member: Member, incident: Incident) -> bool:
    """Tells whether this member's alert reports the incident's cause, or is about to.

    It may be about something else, because evidence can come late, an outage can grow, and a flapping top keeps its
    alert from one trouble to the next. An alert whose workloads have recovered has only good news left to send.
    """
    has_recovered = tracked.well_since is not None and not tracked.alert.expires_at
    if has_recovered or not alerts.names(tracked.alert, incident.cause):
        return membership.is_of_nodes(receiver, tracked)
    # A flapping top gets one update for each reason, so the loss of a second Node changes its text in silence.
    return bool(tracked.alert.incident.cause) or not member.entry.flapping or receiver.awaits_update(tracked)


def _is_a_new_loss(node: Member, incident: Incident) -> bool:
    """Tells whether the Node was lost after the incident's earlier Nodes were all back, and has hit no workload."""
    began, has_earlier = node.trouble.began, False
    for other in incident.members.values():
        trouble = other.trouble
        if not trouble.is_node:
            if trouble.ended is None and other.span.cause == node.span.cause:
                return False
        elif trouble.began < began:
            if trouble.ended is None or trouble.ended > began:
                return False
            has_earlier = True
    return has_earlier


def _may_take_over(receiver: ReceiverState, tracked: TrackedAlert, workload: Member) -> bool:
    """Tells whether an alert of Nodes alone can tell of this workload too.

    Only an opening pages, so worse news needs its own. So does a receiver that routes alerts by the workloads' labels.
    """
    is_worse = SEVERITIES.index(workload.severity) < SEVERITIES.index(tracked.alert.severities[0])
    needs_its_own = is_worse or tracked.summary or receiver.traits.groups_itself
    return not needs_its_own and membership.is_of_nodes(receiver, tracked)


def _queue_for(receiver: ReceiverState, top: Sighting) -> Queue:
    member = top.member
    is_old = member.trouble.is_inventory or (receiver.is_starting and receiver.sightings.was_there_first(top))
    if is_old and not member.is_blind_spot and not member.silenced_until:
        return receiver.old
    return receiver.critical if member.severity == "critical" else receiver.other


def _due_at(receiver: ReceiverState, top: Sighting) -> float:
    trouble, hold, group_wait = top.member.trouble, receiver.policy.hold, receiver.wait_times.group_wait
    if top.member.is_blind_spot:
        return top.seen_at + hold  # after a start, the workers' first heartbeat may be on its way
    # Where the start was not seen here, only the record can tell how long it has lasted.
    is_timed_by_record = receiver.sightings.was_there_first(top) or trouble.is_inventory
    if trouble.is_ongoing and (routed_at := top.receivers[receiver.name]) > top.seen_at:
        due = routed_at + hold  # it may be critical for only a moment
    elif trouble.is_proven or (is_timed_by_record and trouble.began_unseen):
        due = top.finished_at or top.seen_at
    else:
        due = min(trouble.began, top.seen_at) + hold if is_timed_by_record else top.seen_at + hold
    if trouble.is_node:
        return max(due, top.seen_at) + group_wait  # so that its workloads can be reported in its place
    return max(due, top.seen_at + group_wait) if top.member.span.bucket else due


def open_due(receiver: ReceiverState) -> None:
    blind = [spot.id for spot in receiver.sightings.index.blind_spots.values() if spot.id in receiver.critical.due]
    for share in _shares(receiver, blind):  # no budget holds these up
        tracking.open_alert(receiver, share)
    for queue in receiver.queues:
        if queue.due and queue.not_before <= receiver.now and receiver.notifications.backlog < queue.most_waiting:
            (_open_old if queue is receiver.old else _open_within_budget)(receiver, queue)
    if receiver.is_starting and not receiver.old.pending:
        started = receiver.notifications.started
        receiver.notifications.start(
            Started(receiver.sightings.routes.digest, started.forgotten_until if started else 0)
        )


def _open_within_budget(receiver: ReceiverState, queue: Queue) -> None:
    """Opens the due shares one by one if the budget allows, and otherwise as a digest.

    Shares that are still within their hold count too. A storm then becomes one digest, and leaves the budget for the
    incidents that follow it.
    """
    budget, now = queue.budget, receiver.now
    coming = _shares(receiver, queue.pending) if len(queue.pending) > budget.most else []
    shares = coming if len(coming) > budget.most else _shares(receiver, queue.due)
    if len(shares) <= budget.left(now):
        for share in shares:
            budget.spend(now)
            tracking.open_alert(receiver, share)
    elif now < budget.next_digest:
        queue.not_before = budget.next_digest
    else:
        budget.spend_digest(now)
        summaries.open_digest(receiver, shares)


def _open_old(receiver: ReceiverState, queue: Queue) -> None:
    if len(queue.due) < len(queue.pending):
        return
    shares, by_id = _shares(receiver, queue.due), receiver.sightings.by_id
    expired = [all(starting.is_expired(receiver, by_id[one.id]) for one in share.members) for share in shares]
    summary = None
    if not receiver.traits.groups_itself and (len(shares) > 1 or any(expired)):
        summary = summaries.open_first(receiver, shares)
    for share, is_expired in zip(shares, expired, strict=True):
        if is_expired:
            receiver.mark_handled(share.members)
        else:
            tracking.open_alert(receiver, share, summary, may_be_open=True)


def _shares(receiver: ReceiverState, ids: Iterable[str]) -> list[Share]:
    """Returns the shares that these tops are in, each with all of its unreported tops."""
    by_id, shares = receiver.sightings.by_id, []
    wanted: defaultdict[Incident, set[str]] = defaultdict(set)
    for id in ids:
        wanted[receiver.sightings.index.incident_of[id]].add(id)
    for incident, chosen in wanted.items():
        unreported = [member for id, member in incident.members.items() if receiver.is_unreported(by_id[id])]
        workloads = [member for member in unreported if not member.trouble.is_node]
        # A Node needs no alert if its workloads get one. So it waits for those that are still within their hold.
        if any(member.id in queue.pending for member in workloads for queue in receiver.queues):
            unreported = workloads
        else:
            unreported = [member for member in unreported if member.trouble.is_node]
        by_share: defaultdict[object, list[Member]] = defaultdict(list)
        for member in unreported:
            by_share[receiver.share_of(member)].append(member)
        for members in by_share.values():
            if any(member.id in chosen for member in members):
                shares.append(Share(incident, members[: tracking.MAX_MEMBERS]))
    return shares
