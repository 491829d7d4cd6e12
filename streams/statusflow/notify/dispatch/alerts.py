"""Builds what a receiver is shown: the alert for one share of an incident, or a summary of many."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from statusflow.diagnosis.catalogue import family_of, fault_of
from statusflow.incidents import describing
from statusflow.incidents.groupings.sweeps import SWEEP
from statusflow.incidents.groups import SharedCause
from statusflow.incidents.index import Incident
from statusflow.incidents.members import SEVERITIES, Member, severity_of
from statusflow.model import wire
from statusflow.model.times import format_time, sortable
from statusflow.notify.state.rows import CAUSE, ONGOING, Alert, TrackedAlert, state_of_cause
from statusflow.records.lossless import Lossless
from statusflow.records.text import wording

MAX_ROOTS = 10
ALERT_NAME = "StatusflowIncident"

_KEY_DIGITS = 6
_OWN_LABELS = ("alertname", "severity", "source", "cause", "fault", "cluster", "namespace", "kind", "name")


class Share(NamedTuple):
    """The tops of one incident that a receiver is told of together."""

    incident: Incident
    members: list[Member]

    def described(self) -> Lossless[wire.Incident]:
        if describing.is_shared(self.incident):
            return describing.of_share(self.incident, self.members, MAX_ROOTS)
        return describing.of_top(self.members[0])


def opened(key: str, share: Share, incident: Lossless[wire.Incident], now: float) -> Alert:
    """`incident` is the share's description."""
    labels, overall_title = _labels(key, share, incident.value), _overall_title(share.incident, incident.value)
    return Alert(key, incident, labels, (incident.value.severity,), now, None, overall_title)


def unknown(key: str, now: float) -> Alert:
    """Returns a placeholder for an alert of which only the key is known."""
    incident = wire.Incident(
        id=key,
        title="statusflow has started again, and this alert is over",
        severity="info",
        since=format_time(now),
        cluster="",
        node=None,
        teams=[],
        total=0,
        roots=[],
    )
    return Alert(key, Lossless.of(incident), {}, (incident.severity,), now, is_summary=True)


def is_about(alert: Alert, cause: SharedCause | None) -> bool:
    """Tells whether the alert names this cause, or was opened for the first top that it hit."""
    if not cause:
        return False
    return _path(cause) in (alert.labels.get("cause"), alert.incident.cause and _path(alert.incident.cause))


def names(alert: Alert, cause: SharedCause | None) -> bool:
    """Tells whether the alert's present text names this cause, either as the shared one or as that of a top."""
    if not cause:
        return False
    named = alert.incident.cause, *(one.subject for root in alert.incident.roots for one in root.causes)
    return any(one and (one.kind, one.name) == (cause.kind, cause.name) for one in named)


def _path(cause: SharedCause | wire.IncidentCause) -> str:
    return "/".join(filter(None, (cause.kind, cause.namespace, cause.name)))


def renewed(tracked: TrackedAlert, share: Share) -> Alert:
    """Returns the alert with the present state of its tops. It keeps its labels, its start, its teams and its size."""
    alert, before, (incident, members) = tracked.alert, tracked.alert.incident, share
    # A flapping top stays in its alert from one trouble to the next, and the next may have another cause.
    has_left_cause = not incident.cause and any(member.entry.flapping for member in members)
    if (has_left_cause or not before.cause) and len(tracked.members) + tracked.departed == 1:
        now = describing.of_top(members[0])
    elif has_left_cause or not (before.cause or incident.cause):
        title = _title_without_cause(members) or before.title
        now = describing.described(before.id, title, members, MAX_ROOTS, tracked.departed)
    elif incident.cause:
        now = describing.of_share(incident, members, MAX_ROOTS, tracked.departed)
    else:
        # After a restart with --direct or an upgrade, the records may no longer name what the tops had in common.
        now = describing.described(before.id, before.title, members, MAX_ROOTS, tracked.departed)
        now = now.replace(node=before.node, cause=before.cause and Lossless.of(before.cause))
    since = min(before.since, now.value.since, key=sortable)
    now = now.replace(id=before.id, since=since, teams=sorted({*before.teams, *now.value.teams}))
    return structs.replace(alert, lossless=now, overall_title=_overall_title(incident, now.value))


def _title_without_cause(members: Sequence[Member]) -> str | None:
    """Names or counts the tops that are still in trouble. Returns None if there are none."""
    troubled = [member for member in members if member.entry.flapping or member.trouble.is_ongoing]
    if len(troubled) < 2:
        return describing.of_top(troubled[0]).value.title if troubled else None
    state = "flapping" if all(member.entry.flapping for member in troubled) else "unhealthy"
    return f"{len(troubled):,} workloads are {state}"


def has_risen(alert: Alert) -> bool:
    return SEVERITIES.index(alert.incident.severity) < SEVERITIES.index(alert.severities[-1])


def differs(alert: Alert, other: Alert) -> bool:
    """Tells whether the alerts differ in more than the times and counters that each new version changes."""
    return _essentials(alert) != _essentials(other)


def _essentials(alert: Alert) -> tuple[object, ...]:
    incident = alert.incident
    roots = [(root.id, wording.why_of(root), root.last_change, wording.suspect_of(root)) for root in incident.roots]
    return incident.title, incident.severity, incident.total, roots, alert.expires_at, alert.overall_title


def summary(key: str, title: str, shares: Sequence[Share], now: float) -> Alert:
    members = [member for share in shares for member in share.members]
    incident = describing.described(key, title, members, MAX_ROOTS)

    def worst_first(share: Share) -> tuple[object, ...]:
        return SEVERITIES.index(severity_of(share.members)), -len(share.members), share.members[0].rank

    lines = [_line(share.described().value) for share in heapq.nsmallest(MAX_ROOTS, shares, key=worst_first)]
    if more := len(shares) - len(lines):
        lines.append(f"and {more:,} more")
    return Alert(key, incident, {}, (incident.value.severity,), now, is_summary=True, summarized=tuple(lines))


def _line(incident: wire.Incident) -> str:
    return incident.title if incident.cause else wording.sentence(incident.title, wording.why_of(incident.roots[0]))


def states_of(alert: Alert, members: Sequence[Member]) -> list[str]:
    """Sums up the alert in a few short texts. An update is sent only for a text that has not been reported."""
    troubled = [member for member in members if member.trouble.is_unwell or member.trouble.failed_at]
    if not (cause := alert.incident.cause):
        return list(dict.fromkeys(_state(member) for member in troubled if _is_explained(member)))
    states = [state_of_cause(cause.kind, cause.name)]
    if all(member.trouble.is_node for member in members):
        return [f"{states[0]}/nodes"]  # so that it is news when the first workloads join
    if cause.kind == SWEEP:  # its name stays the same when its runs go wrong in another way
        ways = dict.fromkeys(member.span.cause.what for member in troubled if member.span.cause)
        states += [f"{states[0]}/{way}" for way in ways]
    if any(member.trouble.is_ongoing for member in troubled):
        states.append(ONGOING)
    # A workload stays in its incident until it serves again, but its team must learn that it now has another cause.
    moved_on = (member for member in troubled if member.trouble.origin_ended and _is_explained(member))
    return [*states, *dict.fromkeys(f"then/{_family(member)}" for member in moved_on)]


def names_a_cause(state: str) -> bool:
    return state.startswith(CAUSE)


def is_reported(state: str, sent_states: Sequence[str]) -> bool:
    """A state of one top ends with the severity at which it was sent, which is compared by itself."""
    return any(_without_severity(sent) == _without_severity(state) for sent in sent_states)


def _without_severity(state: str) -> str:
    start, _, end = state.rpartition("/")
    return start if end in SEVERITIES else state


def _state(member: Member) -> str:
    health = "Failed" if member.trouble.failed_at else member.entry.health
    return f"{health}/{_family(member)}/{member.severity}"


def _family(member: Member) -> str:
    return family_of(cause.reason) if (cause := member.trouble.cause) else ""


def _is_explained(member: Member) -> bool:
    """Tells whether the top has a cause worth an update. `NotReady` is none, as it also shows while a fix starts."""
    trouble = member.trouble
    is_down_now = member.entry.stuck or member.entry.health in ("Degraded", "Failed")
    return bool(trouble.failed_at or (is_down_now and trouble.cause and trouble.cause.reason != "NotReady"))


def _overall_title(incident: Incident, share: wire.Incident) -> str:
    if not (share.cause and incident.cause) or len(incident.members) <= share.total:
        return ""
    title = describing.title_of(incident, describing.workloads_among(incident.members.values()))
    return "" if title == share.title else title


def _labels(key: str, share: Share, incident: wire.Incident) -> dict[str, str]:
    """Returns the labels that all of the share's tops have in common, and those that name the incident."""
    each = [_own_labels(member).items() for member in share.members]
    labels, first = dict(sorted(set(each[0]).intersection(*each[1:]))), incident.roots[0]
    if incident.cause:
        labels |= {"kind": incident.cause.kind, "name": incident.cause.name}
    # A top that is the first to be hit by a shared cause is grouped with those of other teams that follow.
    cause = share.incident.cause
    named = cause or wire.IncidentCause(kind=labels["kind"], namespace=labels["namespace"], name=labels["name"])
    # Usual inhibit rules let a critical alert mute each warning of the same name, so no two alerts may share one.
    # One cause can have several at once: for each team, and for outages at different times.
    path = [labels.get(name) for name in ("cluster", "kind", "namespace", "name")]
    path += (share.members[0].team, key[:_KEY_DIGITS]) if incident.cause else ()
    return labels | {
        "alertname": f"{ALERT_NAME}:{'/'.join(filter(None, path))}",
        "source": "statusflow",
        "cause": _path(named),
        **({"fault": fault_of(first.causes[0]).value} if first.causes else {}),
    }


def _own_labels(member: Member) -> dict[str, str]:
    resource = member.trouble.resource
    given = {f"label_{name}" if name in _OWN_LABELS else name: value for name, value in resource.labels.items()}
    return given | {key: getattr(resource, key) for key in ("cluster", "namespace", "kind", "name")}
