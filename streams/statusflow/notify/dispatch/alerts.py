"""Decides which tops are reported together, and builds the alert for them."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import msgspec

from statusflow.diagnosis.catalogue import family_of
from statusflow.incidents import grouping
from statusflow.incidents.troubles import TroublePeriod
from statusflow.model import wire
from statusflow.notify.dispatch.troubled_tops import TroubledTops
from statusflow.notify.state.rows import Alert
from statusflow.records.lossless import Lossless
from statusflow.records.text import wording

MAX_ROOTS = 10


@dataclass(frozen=True, slots=True)
class AlertGroup:
    """The tops that share one alert: a single top, or those of one team that a lost Node took down."""

    key: str
    node: str | None = None


def group_of(trouble: TroublePeriod, tops: TroubledTops, *, by_namespace: bool) -> AlertGroup:
    """With `by_namespace`, the tops of a lost Node that name no team are grouped by their namespace."""
    entry = trouble.entry
    if not (node := grouping.lost_node(trouble, tops.model)):
        return AlertGroup(entry.id)
    team = tops.policy.team_of(trouble.root)
    return AlertGroup(
        grouping.id_of(entry.cluster, node, team, entry.namespace if by_namespace and not team else ""), node
    )


def opened(group: AlertGroup, members: Sequence[TroublePeriod], tops: TroubledTops, now: float) -> Alert:
    incident, overall_title = _incident(group.node, members, tops)
    return Alert(
        group.key, incident, _labels(group.node, members), (incident.value.severity,), now, overall_title=overall_title
    )


def renewed(alert: Alert, members: Sequence[TroublePeriod], tops: TroubledTops) -> Alert:
    """Returns the alert with the present state of its tops. Its labels stay the same, and its severity never falls."""
    incident, overall_title = _incident(alert.incident.node, members, tops)
    incident = incident.replace(since=alert.incident.since)
    has_risen = incident.value.severity == "critical" and "critical" not in alert.severities
    severities = (*alert.severities, "critical") if has_risen else alert.severities
    return msgspec.structs.replace(alert, lossless=incident, overall_title=overall_title, severities=severities)


def differs(alert: Alert, other: Alert) -> bool:
    """Tells whether the alerts differ in more than the times and counters that each new version changes."""
    return _essentials(alert) != _essentials(other)


def _essentials(alert: Alert) -> tuple[object, ...]:
    incident = alert.incident
    roots = [(root.id, wording.why_of(root), root.last_change, wording.suspect_of(root)) for root in incident.roots]
    return incident.title, incident.severity, roots, alert.expires_at, alert.overall_title


def summary(groups: Sequence[Sequence[TroublePeriod]], tops: TroubledTops, now: float) -> Alert:
    members = [member for group in groups for member in group]
    key = grouping.id_of("summary", str(now))
    title = f"Already broken when statusflow first looked: {wording.counted(len(groups), 'incident')}"
    # Yesterday's failed jobs are no reason to wake anybody.
    severity = "critical" if any(one.is_critical and not one.is_failure for one in members) else "warning"
    incident = grouping.described(key, title, members, tops.policy, MAX_ROOTS).replace(severity=severity)
    return Alert(key, incident, {}, (severity,), now, is_summary=True)


def state_of(trouble: TroublePeriod) -> str:
    """Sums up the trouble in a short text. An update is sent only when this text changes."""
    return _state(trouble, trouble.severity)


def is_new(trouble: TroublePeriod, sent_states: Container[str]) -> bool:
    """Tells whether the trouble is of another kind than those that were sent, or worse.

    It is no news that a top serves again. Each crash loop does so before it is believed to have recovered.
    """
    return state_of(trouble) not in sent_states and _state(trouble, "critical") not in sent_states


def _state(trouble: TroublePeriod, severity: str) -> str:
    root = trouble.root
    cause = family_of(root.causes[0].reason) if root.causes else root.reason
    return f"{root.health}/{cause}/{severity}"


def has_a_cause(trouble: TroublePeriod) -> bool:
    """Tells whether the cause is more than "not ready", which is all that a record says while a fix is starting."""
    return all(cause.reason != "NotReady" for cause in trouble.root.causes)


def _incident(
    node: str | None, members: Sequence[TroublePeriod], tops: TroubledTops
) -> tuple[Lossless[wire.Incident], str]:
    if not node:
        return grouping.of_top(members[0], tops.policy), ""
    incident = grouping.of_node(node, members, tops.model, tops.policy, MAX_ROOTS)
    overall_title = tops.overall_title(incident.value.cluster, node)
    return incident, "" if overall_title == incident.value.title else overall_title


def _labels(node: str | None, members: Sequence[TroublePeriod]) -> dict[str, str]:
    """Returns the alert's labels. For a lost Node, these are the labels that all of the team's tops have in common."""
    each = [_own_labels(member).items() for member in members]
    common = dict(sorted(set(each[0]).intersection(*each[1:])))
    return common | {"kind": "Node", "name": node} if node else common


def _own_labels(trouble: TroublePeriod) -> dict[str, str]:
    resource = trouble.root.resource
    identity = {
        "cluster": resource.cluster,
        "namespace": resource.namespace,
        "kind": resource.kind,
        "name": resource.name,
    }
    taken = (*identity, "alertname", "severity")
    return {f"label_{name}" if name in taken else name: value for name, value in resource.labels.items()} | identity
