"""Which tops a receiver hears of together, and the alert that stands for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from statusflow.incidents import grouping
from statusflow.incidents.troubles import Trouble
from statusflow.kinds.children.findings import cause_class
from statusflow.model import wire
from statusflow.notify.fleet import Fleet
from statusflow.notify.rows import Alert
from statusflow.records.lossless import Lossless
from statusflow.records.text import wording

MAX_ROOTS = 10


@dataclass(frozen=True, slots=True)
class Subject:
    """One top, or one team's share of a lost Node."""

    key: str
    node: str | None = None


def subject_of(trouble: Trouble, fleet: Fleet, *, by_namespace: bool) -> Subject:
    """`by_namespace` makes a namespace stand in for the team of tops that name none."""
    entry = trouble.entry
    if not (node := grouping.lost_node(trouble, fleet.model)):
        return Subject(entry.id)
    team = fleet.terms.team_of(trouble.root)
    return Subject(
        grouping.id_of(entry.cluster, node, team, entry.namespace if by_namespace and not team else ""), node
    )


def opened(subject: Subject, members: Sequence[Trouble], fleet: Fleet, now: float) -> Alert:
    incident, whole = _incident(subject.node, members, fleet)
    return Alert(subject.key, incident, _labels(subject.node, members), (incident.value.severity,), now, whole=whole)


def renewed(alert: Alert, members: Sequence[Trouble], fleet: Fleet) -> Alert:
    """Its labels stay, and its severity only rises."""
    incident, whole = _incident(alert.incident.node, members, fleet)
    incident = incident.replace(since=alert.incident.since)
    has_risen = incident.value.severity == "critical" and "critical" not in alert.severities
    severities = (*alert.severities, "critical") if has_risen else alert.severities
    return msgspec.structs.replace(alert, lossless=incident, whole=whole, severities=severities)


def differs(alert: Alert, other: Alert) -> bool:
    """In more than the times and counters that every new version of a record moves."""
    return _gist(alert) != _gist(other)


def _gist(alert: Alert) -> tuple[object, ...]:
    incident = alert.incident
    roots = [(root.id, wording.why_of(root), root.last_change) for root in incident.roots]
    return incident.title, incident.severity, roots, alert.expires_at, alert.whole


def summary(groups: Sequence[Sequence[Trouble]], fleet: Fleet, now: float) -> Alert:
    members = [member for group in groups for member in group]
    key = grouping.id_of("summary", str(now))
    title = f"Already broken when statusflow first looked: {wording.counted(len(groups), 'incident')}"
    # Yesterday's failed jobs are no reason to wake anybody.
    severity = "critical" if any(one.is_critical and not one.is_failure for one in members) else "warning"
    incident = grouping.described(key, title, members, fleet.terms, MAX_ROOTS).replace(severity=severity)
    return Alert(key, incident, {}, (severity,), now, is_summary=True)


def state_of(trouble: Trouble) -> str:
    """What must differ for an update to be worth telling."""
    root = trouble.root
    cause = cause_class(root.causes[0].reason) if root.causes else root.reason
    return f"{root.health}/{cause}/{trouble.severity}"


def has_a_cause(trouble: Trouble) -> bool:
    """That its Pods are not ready is none. It is all that is left to say while a fix starts."""
    return all(cause.reason != "NotReady" for cause in trouble.root.causes)


def _incident(node: str | None, members: Sequence[Trouble], fleet: Fleet) -> tuple[Lossless[wire.Incident], str]:
    if not node:
        return grouping.of_top(members[0], fleet.terms), ""
    incident = grouping.of_node(node, members, fleet.model, fleet.terms, MAX_ROOTS)
    whole = fleet.whole(incident.value.cluster, node)
    return incident, "" if whole == incident.value.title else whole


def _labels(node: str | None, members: Sequence[Trouble]) -> dict[str, str]:
    """Of a share, those that all its tops have in common."""
    each = [_own_labels(member).items() for member in members]
    common = dict(sorted(set(each[0]).intersection(*each[1:])))
    return common | {"kind": "Node", "name": node} if node else common


def _own_labels(trouble: Trouble) -> dict[str, str]:
    resource = trouble.root.resource
    identity = {
        "cluster": resource.cluster,
        "namespace": resource.namespace,
        "kind": resource.kind,
        "name": resource.name,
    }
    taken = (*identity, "alertname", "severity")
    return {f"label_{name}" if name in taken else name: value for name, value in resource.labels.items()} | identity
