"""Incidents, as a pure function of records: one for each top in trouble, or one for all that a lost Node took down."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from statusflow.diagnosis.catalogue import is_lost
from statusflow.incidents import troubles
from statusflow.incidents.troubles import TroublePeriod
from statusflow.kinds.children.pod_reasons import NODE_REBOOTED
from statusflow.model import wire
from statusflow.model.health import WORST_FIRST, Health
from statusflow.records.derived_fields import began_unseen, health_since, seconds
from statusflow.records.entries import Entry
from statusflow.records.filters import Filter
from statusflow.records.lossless import Lossless
from statusflow.records.read_model import ReadModel
from statusflow.records.text import wording
from statusflow.settings import Settings


@dataclass(frozen=True)
class IncidentPolicy:
    hold: float
    failure_lasts: float
    team_label: str

    @classmethod
    def of(cls, settings: Settings) -> "IncidentPolicy":
        return cls(settings.hold, settings.failure_lasts, settings.team_label)

    def team_of(self, root: wire.Snapshot) -> str:
        return root.resource.labels.get(self.team_label, "")


def id_of(*names: str) -> str:
    return hashlib.blake2b("\0".join(names).encode(errors="replace"), digest_size=10).hexdigest()


def node_id(cluster: str, node: str) -> str:
    return id_of("node", cluster, node)


def lost_node(trouble: TroublePeriod, model: ReadModel) -> str | None:
    """Returns the lost Node whose incident this trouble belongs to.

    A top that stays broken after the Node is back gets an incident of its own.
    """
    if not (loss := trouble.loss):
        return None
    is_its_cause = trouble.is_over or any(map(is_lost, trouble.root.causes))
    return None if not is_its_cause and is_back(model, trouble.entry.cluster, loss) else loss.node


def is_back(model: ReadModel, cluster: str, loss: wire.Cause) -> bool:
    """Tells whether the Node became healthy after the loss.

    It compares times, because the Node's record may lag behind those of its workloads.
    """
    node = model.node(cluster, loss.node or "")
    return bool(node and node.health is Health.HEALTHY and seconds(node.since) > seconds(loss.time))


def of_top(trouble: TroublePeriod, policy: IncidentPolicy) -> Lossless[wire.Incident]:
    entry, root = trouble.entry, trouble.root
    state: str = "flapping" if root.flapping else "stuck" if root.health == Health.PROGRESSING else root.health
    state = ", ".join(filter(None, (state, wording.serving(root) if state != "flapping" else "")))
    verb = "has" if trouble.is_failure else "was" if trouble.is_over else "is"
    title = f"{wording.title_of(root.resource)} {verb} {state}"
    id = node_id(entry.cluster, entry.name) if trouble.is_node else entry.id
    return described(id, title, [trouble], policy)


def of_node(
    node: str, members: Sequence[TroublePeriod], model: ReadModel, policy: IncidentPolicy, most_roots: int | None = None
) -> Lossless[wire.Incident]:
    cluster, teams = members[0].entry.cluster, {policy.team_of(member.root) for member in members} - {""}
    whose = (
        f" of {wording.counted(len(teams), 'team')}" if len(teams) > 1 else "".join(f" of team {one}" for one in teams)
    )
    name = node if cluster == "default" else f"{cluster}/{node}"
    verb = "was" if all(member.loss and is_back(model, cluster, member.loss) for member in members) else "is"
    # A Node that reboots quickly is never marked as not ready.
    is_reboot = all(member.loss and member.loss.code == NODE_REBOOTED.code for member in members)
    state = "was rebooted" if is_reboot else f"{verb} NotReady"
    title = f"{name} {state}: {wording.counted(len(members), 'workload')}{whose}"
    return described(node_id(cluster, node), title, members, policy, most_roots).replace(node=node)


def described(
    id: str, title: str, members: Sequence[TroublePeriod], policy: IncidentPolicy, most_roots: int | None = None
) -> Lossless[wire.Incident]:
    ordered = sorted(members, key=_worst_first)
    incident = wire.Incident(
        id=id,
        title=title,
        severity="critical" if any(member.is_critical for member in members) else "warning",
        since=health_since(min(members, key=lambda member: member.began).root),
        cluster=ordered[0].entry.cluster,
        node=None,
        teams=sorted({policy.team_of(member.root) for member in members} - {""}),
        total=len(members),
        roots=[],
    )
    return Lossless.of(incident).replace(roots=[member.affected for member in ordered[:most_roots]])


def _worst_first(member: TroublePeriod) -> tuple[object, ...]:
    return not member.is_critical, WORST_FIRST.index(member.root.health), member.entry.order[2:]


def listed(model: ReadModel, wanted: Filter, policy: IncidentPolicy, now: float) -> list[Lossless[wire.ListedIncident]]:
    """Returns the incidents of the tops that match. Lost Nodes come first, then what is critical, then the newest."""
    alone: list[TroublePeriod] = []
    by_node: defaultdict[tuple[str, str], list[TroublePeriod]] = defaultdict(list)
    for trouble in _present(wanted.select(list(model.troubled.values()))):
        # A failure keeps its cause for good, and must not join the Node's next loss.
        if not _has_expired(trouble, policy, now) and (node := lost_node(trouble, model)):
            by_node[trouble.entry.cluster, node].append(trouble)
        else:
            alone.append(trouble)

    groups = [(of_node(node, members, model, policy), members) for (_, node), members in by_node.items()]
    for trouble in alone:
        if not (trouble.is_node and (trouble.entry.cluster, trouble.entry.name) in by_node):
            groups.append((of_top(trouble, policy), [trouble]))
    found = (
        incident.recast(
            wire.ListedIncident,
            held=all(is_held(member, policy, now) for member in members),
            expired=all(_has_expired(member, policy, now) for member in members),
        )
        for incident, members in groups
    )
    return sorted(found, key=_most_pressing_first)


def _most_pressing_first(listed: Lossless[wire.ListedIncident]) -> tuple[object, ...]:
    incident = listed.value
    return (
        incident.expired,
        not incident.node,
        incident.severity,
        -seconds(incident.since),
        incident.title,
    )


def _has_expired(trouble: TroublePeriod, policy: IncidentPolicy, now: float) -> bool:
    return trouble.is_failure and now - trouble.began > policy.failure_lasts


def is_held(trouble: TroublePeriod, policy: IncidentPolicy, now: float) -> bool:
    return not (trouble.is_failure or began_unseen(trouble.root) or now - trouble.began >= policy.hold)


def _present(entries: Iterable[Entry]) -> Iterable[TroublePeriod]:
    return filter(None, (troubles.present(entry, entry.lossless()) for entry in entries if troubles.is_present(entry)))
