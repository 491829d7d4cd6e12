"""Treats a plain Pod as waiting on purpose while Kueue holds its group, and gives it Kueue's reason as its cause."""

import msgspec

from statusflow.diagnosis.inputs import Join, Part, Reference, Related
from statusflow.diagnosis.rule import Rule
from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_reasons import GATED
from statusflow.kinds.declaration import POD, WORKLOAD, Reads
from statusflow.kinds.scheduling.kueue import WorkloadFacts

_GROUP_LABEL = "kueue.x-k8s.io/pod-group-name"


class Hold(msgspec.Struct, frozen=True):
    causes: tuple[Finding, ...] = ()


def _read(event: WatchEvent) -> Hold | None:
    """Reads only the Workload of a Pod group, which has each Pod as an owner and has no controller."""
    if event.deleted or event.metadata.controller:
        return None
    facts = WorkloadFacts.read(event)
    return Hold(facts.causes) if facts.holds else None


def _group_name(event: WatchEvent) -> list[str]:
    """Returns the name of a plain Pod's group. A Pod with a controller is held through that controller instead."""
    name = event.metadata.labels.get(_GROUP_LABEL)
    return [name] if name and not event.metadata.controller else []


HOLD = Part("held group", [WORKLOAD], Hold, _read, Reads())
POD_TO_WORKLOAD = Reference(POD, WORKLOAD, _group_name, Reads())


def _join(pod: PodFacts, related: Related) -> None:
    for workload in related.follow(POD_TO_WORKLOAD):
        if (hold := HOLD.of(workload.facts)) and any(finding.code == GATED.code for finding in pod.causes):
            pod.holds, pod.causes = True, hold.causes or pod.causes


RULE: Rule[None] = Rule("pod groups", reads=[HOLD], follows=[POD_TO_WORKLOAD], joins=[Join(PodFacts, _join)])
