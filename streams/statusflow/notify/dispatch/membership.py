"""Decides which tops stay in an open alert, and merges alerts that turn out to be about one incident."""

from collections.abc import Collection, Sequence

from statusflow.incidents import describing
from statusflow.incidents.groupings.sweeps import SWEEP
from statusflow.incidents.groups import stable_id
from statusflow.incidents.index import Incident
from statusflow.incidents.members import Member
from statusflow.notify.dispatch import alerts, tracking
from statusflow.notify.dispatch.alerts import Share
from statusflow.notify.dispatch.receiver_state import ReceiverState
from statusflow.notify.state.rows import NoticeStep, Resolution, TrackedAlert

MAX_FAILURES = 50
"""An alert keeps its latest failures as members, and only counts the others. A sweep may go on for days."""


def members_of(receiver: ReceiverState, tracked: TrackedAlert) -> list[Member]:
    """Leaves out the tops whose records are gone or show no trouble."""
    known = receiver.sightings.index.members
    return [member for id in tracked.members if (member := known.get(id))]


def share_in(receiver: ReceiverState, members: Sequence[Member]) -> Share:
    """Returns these members of one alert as a share of their largest incident. One with a cause comes first."""
    incident_of = receiver.sightings.index.incident_of
    incidents = (incident_of[member.id] for member in members)
    incident = max(incidents, key=lambda one: (one.cause is not None, len(one.members)))
    return Share(incident, describing.workloads_among(members))


def is_of_nodes(receiver: ReceiverState, tracked: TrackedAlert) -> bool:
    known = receiver.sightings.index.members
    return all(id in known and known[id].trouble.is_node for id in tracked.members)


def alert_for(receiver: ReceiverState, member: Member) -> TrackedAlert | None:
    """Returns the open alert that tells of the top's present trouble, and not just of an earlier one."""
    notifications = receiver.notifications
    if (tracked := notifications.alert_of(member.id)) and _has_relapsed(tracked, member):
        before = tracked.members
        _follow_relapses(receiver, tracked)
        if tracked.members != before:
            notifications.save(tracked)
            receiver.alert_timers.set(tracked.alert.key, receiver.now)
    return notifications.alert_of(member.id)


def release_members(receiver: ReceiverState, tracked: TrackedAlert) -> bool:
    """Takes out the tops that need no place in the alert any more. Tells whether all that are broken are silenced."""
    _follow_relapses(receiver, tracked)
    _release_runs_with_another_cause(receiver, tracked)
    members, model = members_of(receiver, tracked), receiver.sightings.model
    broken = [member for member in members if member.trouble.ended is None]
    silenced = {member.id for member in broken if member.silenced_until > receiver.now}
    _release(receiver, tracked, silenced)  # they are not counted, because they may join again

    failures = [member for member in members if member.trouble.failed_at and member.id not in silenced][:-MAX_FAILURES]
    receiver.mark_handled(failures)
    departed = {member.id for member in failures}
    if members and not model.stale:
        departed.update(id for id in tracked.members if not (id in receiver.sightings.by_id or model.root(id)))
    _remove(tracked, departed)
    tracked.departed += len(departed)
    return bool(silenced) and len(silenced) == len(broken)


def _has_relapsed(tracked: TrackedAlert, member: Member) -> bool:
    """Tells whether the top has recovered and broken again since it joined.

    Two cases only look like a relapse. A record that was rebuilt, as after a restart with --direct, gives the same
    trouble a new start. A flapping top begins one episode after another, but is in trouble the whole time.
    """
    trouble = member.trouble
    return trouble.first_seen <= tracked.members[member.id] < trouble.began and not member.entry.flapping


def _follow_relapses(receiver: ReceiverState, tracked: TrackedAlert) -> None:
    """Removes the tops that have broken again in another incident, and renews the join time of those that stay."""
    incident_of, alert = receiver.sightings.index.incident_of, tracked.alert
    members = members_of(receiver, tracked)
    relapsed = {member.id for member in members if _has_relapsed(tracked, member)}
    others = [member for member in members if member.id not in relapsed]
    own, is_over = {incident_of[one.id] for one in others}, not any(one.trouble.is_ongoing for one in others)
    is_of_one_top = not alert.incident.cause and alert.incident.total == 1

    def is_its_own(incident: Incident) -> bool:
        if incident in own or (is_of_one_top and not describing.is_shared(incident)):
            return True
        return is_over and alerts.is_about(alert, incident.cause)  # it came back before the resolution was sent

    leaving = {id for id in relapsed if not is_its_own(incident_of[id])}
    _release(receiver, tracked, leaving)
    tracked.departed += len(leaving)
    # One top's relapse stays marked, because others may yet turn out to share its new cause.
    staying = (member for member in (others if is_of_one_top else members) if member.id not in leaving)
    tracked.members = tracked.members | {
        member.id: member.trouble.updated
        for member in staying
        if tracked.members[member.id] < max(member.trouble.began, member.trouble.first_seen)
    }


def _release_runs_with_another_cause(receiver: ReceiverState, tracked: TrackedAlert) -> None:
    """Removes the runs that no longer share the cause of a sweep's alert, so that their new cause is reported.

    Only a sweep is grouped by the present cause, and not by the first. If no run has the alert's cause any more, they
    all stay, and the alert is updated.
    """
    incident = tracked.alert.incident
    if not (incident.cause and incident.cause.kind == SWEEP):
        return
    members = members_of(receiver, tracked)
    others = [member for member in members if not describing.is_named_after(incident.title, member.span.cause)]
    if len(others) == len(members):
        return
    leaving, sent = set[str](), set(tracked.sent_states)
    for member in others:
        trouble, cause = member.trouble, member.span.cause
        if trouble.failed_at and trouble.failed_at > tracked.members[member.id]:
            leaving.add(member.id)
        elif trouble.is_ongoing and trouble.is_unwell and not member.entry.flapping:
            # A run leaves once for each cause. Otherwise one whose cause goes back and forth would page every time.
            state = f"left/{stable_id(member.id, cause.what if cause else '')}"
            if state not in sent:
                leaving.add(member.id)
                tracked.sent_states = [*tracked.sent_states, state]
    _release(receiver, tracked, leaving)


def _release(receiver: ReceiverState, tracked: TrackedAlert, ids: Collection[str]) -> None:
    """Removes these tops from the alert, so that the next step treats them as unreported."""
    _remove(tracked, ids)
    for id in ids:
        receiver.top_timers.set(id, receiver.now)


def _remove(tracked: TrackedAlert, ids: Collection[str]) -> None:
    if ids:
        tracked.members = {id: joined for id, joined in tracked.members.items() if id not in ids}


def merge_with_peers(receiver: ReceiverState, tracked: TrackedAlert, share: Share) -> None:
    """Leaves only the oldest alert of this share open, as when Nodes told one by one turn out to be a zone."""
    notifications, incident_of = receiver.notifications, receiver.sightings.index.incident_of
    wanted = receiver.share_of(share.members[0])
    holders = (alert_for(receiver, one) for one in share.incident.members.values() if receiver.share_of(one) == wanted)
    peers = [
        peer
        for peer in {one.alert.key: one for one in (tracked, *holders) if one and not one.summary}.values()
        if all(incident_of.get(id, share.incident) is share.incident for id in peer.members)
    ]
    if len(peers) < 2 or sum(len(peer.members) for peer in peers) > tracking.MAX_MEMBERS:
        return
    oldest, *younger = sorted(peers, key=lambda peer: (peer.alert.opened_at, peer.alert.key))
    for peer in younger:
        oldest.members, oldest.departed = oldest.members | peer.members, oldest.departed + peer.departed
        notifications.save(oldest)
        tracking.close(receiver, peer)
        notifications.enqueue(peer, NoticeStep.RESOLVED, receiver.now, Resolution.MERGED)
    receiver.alert_timers.set(oldest.alert.key, receiver.now)
