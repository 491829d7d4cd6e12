"""Adds to an unschedulable Pod's cause the constraint that is at fault, and any Node that has lost the GPUs it needs.

The scheduler applies its filters in a fixed order, and counts each Node under the first filter that rejects it. So the
last of the filters in its message is the one that rejected the Nodes that came closest. The rule removes the rejections
of Nodes that the Pod could never use. It leaves a message in any other form unchanged.
"""

import re
from collections.abc import Iterator

from msgspec import structs

from statusflow.diagnosis.inputs import Join, Part, Related, Search
from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules import faulty_nodes
from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_placement import Placement, PlacementSpec, labels_text, read_placement
from statusflow.kinds.children.pod_reasons import UNSCHEDULABLE
from statusflow.kinds.declaration import NODE, POD, Reads
from statusflow.kinds.quantities import is_gpu
from statusflow.model.wire import CauseSubject

_NODES_NAMED = 3
_CORDONED, _TAINTED, _NOT_SELECTED = "were unschedulable", "taint", "node affinity/selector"

_summary = re.compile(
    r"(0/\d+ nodes are available: )(\d.*?)\.(?: no new claims to deallocate,)?(?: preemption: .*)?"
).fullmatch
_refusals = re.compile(r", (?=\d+ [A-Za-z])").split
_insufficient = re.compile(r"Insufficient ([\w./-]*\w)").findall
_is_control_plane = re.compile(r"node-role\.kubernetes\.io/(?:control-plane|master)|CriticalAddonsOnly").search


def _is_unschedulable(pod: PodFacts) -> bool:
    return any(finding.code == UNSCHEDULABLE.code for finding in pod.causes)


def _gpu_resources(event: WatchEvent) -> Iterator[str]:
    return filter(is_gpu, read_placement(event).requests)


_FIELDS = Reads(spec=[PlacementSpec])
PLACEMENT = Part("placement", [POD], Placement, read_placement, _FIELDS, only_for=_is_unschedulable)
POD_TO_NODES_WITHOUT_GPUS = Search(POD, faulty_nodes.GPUS, _gpu_resources, _FIELDS, only_for=_is_unschedulable)


def _join(pod: PodFacts, related: Related) -> None:
    if placement := PLACEMENT.of(pod):
        pod.causes = tuple(
            _explained(one, placement, related) if one.code == UNSCHEDULABLE.code else one for one in pod.causes
        )


def _explained(finding: Finding, placement: Placement, related: Related) -> Finding:
    message = _without_other_nodes(finding.message)
    sentences, subject = list(_constraints(message, placement)), None
    short = [
        (node.name, gpus.count)
        for node, gpus in related.find(faulty_nodes.GPUS)
        if gpus.count.resource in _insufficient(message)
        and placement.could_use(gpus.labels, gpus.count.resource, gpus.count.most)
    ]
    if short:
        sentences += [f"Node {name} has lost GPUs: {count.text}." for name, count in short[:_NODES_NAMED]]
        subject = CauseSubject(NODE[1], short[0][0])
    if not sentences and finding.message.startswith(message):
        return finding
    return structs.replace(finding, message=" ".join([f"{message.rstrip('.')}.", *sentences]), subject=subject)


def _without_other_nodes(message: str) -> str:
    if not (found := _summary(message)):
        return message
    refusals = _refusals(found[2])
    refusals = [one for one in refusals if not _is_control_plane(one)] or refusals
    closest = [one for one in refusals if not any(early in one for early in (_CORDONED, _TAINTED, _NOT_SELECTED))]
    if closest:
        # Every Node without GPUs reports too few of them, so the Nodes with GPUs may be the cordoned or tainted ones.
        lacks_gpus = any(map(is_gpu, _insufficient(found[2])))
        refusals = [one for one in refusals if one in closest or (lacks_gpus and _NOT_SELECTED not in one)]
    return f"{found[1]}{', '.join(refusals)}."


def _constraints(message: str, placement: Placement) -> Iterator[str]:
    """Yields a sentence for each of the Pod's constraints that the scheduler's message blames."""
    if _NOT_SELECTED in message and placement.node_selector:
        yield f"The Pod's nodeSelector is {labels_text(placement.node_selector)}."
    if _NOT_SELECTED in message and placement.node_affinity:
        yield f"The Pod's node affinity requires {placement.node_affinity}."
    if asked := [f"{amount} {name}" for name in _insufficient(message) if (amount := placement.requests.get(name))]:
        yield f"The Pod asks for {' and '.join(dict.fromkeys(asked))}."
    if "pod affinity rules" in message and placement.pod_affinity:
        yield f"The Pod's affinity requires {placement.pod_affinity}."
    if "match pod anti-affinity" in message and placement.pod_anti_affinity:
        yield f"The Pod's anti-affinity forbids {placement.pod_anti_affinity}."
    if "topology spread" in message and placement.spread:
        yield f"The Pod must be spread over {placement.spread}."
    if (found := _summary(message)) and all(_CORDONED in one for one in _refusals(found[2])):
        yield "Every Node that it could use is cordoned."


RULE: Rule[None] = Rule(
    "placement",
    reads=[PLACEMENT, faulty_nodes.GPUS],
    follows=[POD_TO_NODES_WITHOUT_GPUS],
    joins=[Join(PodFacts, _join)],
)
