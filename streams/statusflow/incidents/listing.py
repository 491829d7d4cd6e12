"""The incidents that are open now, as `incidents`, the page and the metrics list them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from statusflow.incidents import describing, troubles
from statusflow.incidents.index import Incident, IncidentIndex
from statusflow.incidents.members import SEVERITIES, Member, Severity, severity_of
from statusflow.incidents.policy import IncidentPolicy
from statusflow.incidents.troubles import Trouble
from statusflow.model import wire
from statusflow.model.times import format_time
from statusflow.records.filters import Filter
from statusflow.records.lossless import Lossless
from statusflow.records.scope import EVERYTHING, Scope


@dataclass(frozen=True)
class OpenIncident:
    incident: Incident
    members: list[Member]
    """The members that fit the filter and the scope, including those that have recovered."""
    severity: Severity
    is_held: bool
    is_expired: bool
    silenced_until: float | None

    def described(self) -> Lossless[wire.ListedIncident]:
        if describing.is_shared(self.incident):
            message = describing.of_share(self.incident, describing.workloads_among(self.members))
        else:
            message = describing.of_top(self.members[0])
        until = self.silenced_until and format_time(self.silenced_until)
        flags = {"held": self.is_held, "expired": self.is_expired, "silenced_until": until}
        return message.recast(wire.ListedIncident, severity=self.severity, ended=None, **flags)


def listed(index: IncidentIndex, wanted: Filter, now: float, scope: Scope = EVERYTHING) -> list[OpenIncident]:
    """Returns the open incidents of the tops that match, the most harmful first."""
    index.refresh(now)
    return sorted(_open(index, wanted, now, scope), key=_most_pressing_first)


def _open(index: IncidentIndex, wanted: Filter, now: float, scope: Scope) -> Iterator[OpenIncident]:
    policy = index.policy
    living = {index.incident_of[id]: None for id, member in index.members.items() if member.trouble.ended is None}
    fits = fitting([member for incident in living for member in incident.members.values()], wanted, scope)
    for incident in living:
        members = [member for member in incident.members.values() if member.id in fits]
        if not (present := [member for member in members if member.trouble.ended is None]):
            continue
        is_expired = _is_expired(incident, members, policy, now)
        audible = [member for member in present if member.silenced_until <= now]
        yield OpenIncident(
            incident,
            members,
            severity_of(describing.workloads_among(audible or present)),
            is_held=all(member.trouble.is_held(now, policy.hold) for member in members),
            is_expired=is_expired,
            silenced_until=None if audible else min(member.silenced_until for member in present),
        )


def fitting(members: list[Member], wanted: Filter, scope: Scope = EVERYTHING) -> set[str]:
    """Returns the ids of the members that match. A blind spot affects its whole cluster, so only `cluster` hides it."""
    members = visible(members, scope)
    if wanted == Filter():
        return {member.id for member in members}
    blind = [member.entry for member in members if member.is_blind_spot]
    return {
        *(entry.id for entry in wanted.select([member.as_entry() for member in members])),
        *(entry.id for entry in blind if not entry.cluster or Filter(cluster=wanted.cluster).select([entry])),
    }


def visible(members: list[Member], scope: Scope) -> list[Member]:
    """Returns the tops that the scope may see, and the blind spots of the pipeline and of its clusters."""
    if scope.is_everything:
        return members
    own = {entry.id for entry in scope.select([member.entry for member in members])}
    return [
        member
        for member in members
        if member.id in own
        or (member.is_blind_spot and (not member.entry.cluster or scope.allows_cluster(member.entry.cluster)))
    ]


def _is_expired(incident: Incident, members: list[Member], policy: IncidentPolicy, now: float) -> bool:
    """Tells whether only failures are left, and every team's share of them is over."""
    if any(member.trouble.is_ongoing for member in members):
        return False
    shares: defaultdict[str, list[Trouble]] = defaultdict(list)
    for member in members:
        shares[member.team].append(member.trouble)
    return incident.is_superseded or all(
        troubles.has_recovery_after_failures(share)
        or all(now - (one.failed_at or 0) > policy.failure_lasts for one in share)
        for share in shares.values()
    )


def _most_pressing_first(found: OpenIncident) -> tuple[object, ...]:
    """Returns a sort key. Blind spots come first, because all other incidents may then be out of date."""
    first = found.members[0]
    return (
        found.is_expired,
        found.silenced_until is not None,
        not first.is_blind_spot,
        SEVERITIES.index(found.severity),
        -len(found.members),
        -min(member.trouble.began for member in found.members),
        first.entry.order[2:],
    )
