"""Turns an incident, or one team's share of it, into the message that lists and notifications hold."""

import heapq
from collections import Counter
from collections.abc import Collection, Sequence

from statusflow.incidents import blind_spots, ids
from statusflow.incidents.groupings import nodes, schedules, sweeps
from statusflow.incidents.groups import SharedCause
from statusflow.incidents.index import Incident
from statusflow.incidents.members import Member, severity_of
from statusflow.incidents.troubles import has_recovery_after_failures
from statusflow.kinds.children.pod_reasons import NODE_REBOOTED
from statusflow.kinds.declaration import NODE
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.model.times import format_time
from statusflow.records.lossless import Lossless
from statusflow.records.text import wording

_PAST_TENSE = {
    "is": "was",
    "cannot": "could not",
    "fails": "failed",
    "has": "had",
    "holds": "held",
    "lacks": "lacked",
    "places": "placed",
    "provides": "provided",
    "refuses": "refused",
}
"""The verbs with which the groupings say what is wrong with a cause."""


def is_shared(incident: Incident) -> bool:
    """Tells whether the incident is named after its cause. Otherwise it is named after its only top."""
    if not incident.cause or len(incident.members) > 1:
        return incident.cause is not None
    (member,) = incident.members.values()
    return member.is_blind_spot or bool(member.span.lost and not member.trouble.is_node)


def workloads_among(members: Collection[Member]) -> list[Member]:
    """Leaves out the Nodes, unless there is nothing else."""
    return [member for member in members if not member.trouble.is_node] or list(members)


def of_top(member: Member) -> Lossless[wire.Incident]:
    incident, trouble = described(ids.id_of([member]), "", [member]), member.trouble
    (root,) = incident.value.roots
    if root.flapping and not trouble.failed_at:
        state = "flapping"
    else:
        word = ("stuck" if root.stuck else "recovering") if root.health == Health.PROGRESSING else root.health
        state = ", ".join(filter(None, (word, wording.serving(root))))
    verb = "has" if trouble.failed_at else "is" if trouble.ended is None else "was"
    return incident.replace(title=f"{wording.title_of(root.resource)} {verb} {state}")


def of_share(
    incident: Incident, members: Sequence[Member], most_roots: int | None = None, more: int = 0
) -> Lossless[wire.Incident]:
    """Describes these members of a shared incident. `more` others belong to the share, and are only counted."""
    cause = incident.cause
    assert cause
    is_loss = cause.kind == NODE[1] and any(member.span.lost for member in members)
    id = ids.id_of(incident.members.values())
    return described(id, title_of(incident, members, more), members, most_roots, more).replace(
        cause=Lossless.of(wire.IncidentCause(kind=cause.kind, namespace=cause.namespace, name=cause.name)),
        node=cause.name if is_loss else None,
    )


def described(
    id: str, title: str, members: Sequence[Member], most_roots: int | None = None, more: int = 0
) -> Lossless[wire.Incident]:
    worst = heapq.nsmallest(most_roots or len(members), members, key=lambda member: member.rank)
    ends = [member.trouble.failed_at or member.trouble.ended for member in members]
    incident = wire.Incident(
        id=id,
        title=title,
        severity=severity_of(worst[:1]),
        since=format_time(min(member.trouble.began for member in members)),
        ended=None if None in ends else format_time(max(filter(None, ends), default=0)),
        cluster=worst[0].entry.cluster,
        node=None,
        teams=sorted({member.team for member in members} - {""}),
        total=len(members) + more,
        roots=[],
    )
    return Lossless.of(incident).replace(roots=[member.affected() for member in worst])


def title_of(incident: Incident, members: Collection[Member], more: int = 0) -> str:
    cause = incident.cause
    assert cause
    if cause.kind in blind_spots.KINDS:
        title = f"statusflow is blind: {name_of(cause) if cause.cluster else 'its pipeline'} {cause.what}"
        return _in_the_past(title) if _is_cause_over(incident) else title
    headline = _of_nodes(incident, cause, members) if cause.kind in nodes.KINDS else _of_subject(incident, cause)
    if not (count := sum(not member.span.is_subject for member in members) + more):
        return headline
    teams = {member.team for member in members} - {""}
    whose = f" of {len(teams):,} teams" if len(teams) > 1 else "".join(f" of team {team}" for team in teams)
    is_of_runs = cause.kind == sweeps.SWEEP or cause.what == schedules.WHAT
    return f"{headline}: {wording.counted(count, 'run' if is_of_runs else 'workload')}{whose}{_later_causes(members)}"


def _later_causes(members: Collection[Member]) -> str:
    """A workload stays in its incident until it serves, so the title must say when something else holds it up now."""
    if not (reasons := Counter(filter(None, (member.later_reason for member in members)))):
        return ""
    [(reason, _)], count = reasons.most_common(1), reasons.total()
    others = " or another cause" if len(reasons) > 1 else ""
    return f"; {count:,} now {'has' if count == 1 else 'have'} {reason}{others}"


def _of_subject(incident: Incident, cause: SharedCause) -> str:
    return f"{name_of(cause)} {_in_the_past(cause.what) if _is_cause_over(incident) else cause.what}"


def is_named_after(title: str, cause: SharedCause | None) -> bool:
    """Tells whether a title that counts workloads names this cause, and says the same of it in either tense."""
    if not cause:
        return False
    return any(title.startswith(f"{name_of(cause)} {what}:") for what in (cause.what, _in_the_past(cause.what)))


def _is_cause_over(incident: Incident) -> bool:
    if any(member.trouble.is_ongoing and not member.trouble.origin_ended for member in incident.members.values()):
        return False
    every = [member.trouble for member in incident.members.values()]
    has_failures = any(one.failed_at and one.ended is None and not one.origin_ended for one in every)
    return not has_failures or incident.is_superseded or has_recovery_after_failures(every)


def _in_the_past(what: str) -> str:
    return " ".join(_PAST_TENSE.get(word, word) for word in what.split(" "))


def name_of(cause: SharedCause) -> str:
    """Returns its kind and its path. A registry's or an image's name has no room for the cluster, which follows it."""
    path = "/".join(filter(None, (cause.namespace, cause.name)))
    is_plain = cause.cluster == "default" or cause.kind in blind_spots.KINDS
    return f"{cause.kind} {path}{'' if is_plain else f' in {cause.cluster}'}"


def _of_nodes(incident: Incident, cause: SharedCause, share: Collection[Member]) -> str:
    members = incident.members.values()
    own = [member for member in members if member.trouble.is_node]
    # Without the Nodes' own records, only their workloads can tell that they are back.
    is_back = all(member.trouble.ended or (not own and member.trouble.origin_ended) for member in own or members)
    if cause.kind != NODE[1]:
        lost = {member.span.cause for member in members}
        back = {member.span.cause for member in own if member.trouble.ended}
        if is_back:
            count, verb = len(lost), "were"
        elif back and not all(member.trouble.is_node for member in share):
            count, verb = len(lost), "became"  # the workloads are those of all the Nodes, not only of those still down
        else:
            count, verb = len(lost - back), "is" if len(lost - back) == 1 else "are"
        place = "zone" if cause.kind == nodes.ZONE else "pool"
        where = "" if cause.cluster == "default" else f" in {cause.cluster}"
        return f"{wording.counted(count, 'Node')} of {place} {cause.name}{where} {verb} NotReady"
    origins = [member.trouble.origin for member in members if member.span.lost]
    if not origins:
        return f"{name_of(cause)} {'was' if is_back and own else 'is'} unhealthy"
    name = cause.name if cause.cluster == "default" else f"{cause.cluster}/{cause.name}"
    # A Node that reboots quickly is never marked as not ready.
    if all(origin and origin.code == NODE_REBOOTED.code for origin in origins):
        return f"{name} was rebooted"
    return f"{name} {'was' if is_back else 'is'} NotReady"
