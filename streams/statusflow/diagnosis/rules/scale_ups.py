"""Adds the autoscaler's latest Event to an unschedulable Pod's cause. It says that a Node is coming, or why none is.

If no Node has the labels that the Pod requires and the autoscaler cannot create such a Node, waiting cannot help, and
the root becomes Degraded. An autoscaler that is at its limit or backing off changes no health, because that may pass.
"""

import re

from msgspec import structs

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import Opinion, Rule, RuleContext
from statusflow.diagnosis.rules import placement
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_reasons import UNSCHEDULABLE
from statusflow.model.reasons import Fault, Rank, Reason

NO_SUCH_NODE = Reason(
    "NoSuchNode",
    Rank.NOT_STARTED,
    Fault.WORKLOAD,
    "No Node has the labels that the Pod requires, and the autoscaler cannot create such a Node.",
    advice="Correct the Pod's `nodeSelector` or node affinity, or add a node pool with those labels.",
    waiting_helps=False,
)

# Karpenter writes Nominated. The cluster autoscaler writes the others.
_REASONS = ("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp", "Nominated")
_NOT_SELECTED = r"\d+ node\(s\) didn't match Pod's node affinity/selector"
_none_is_selected = re.compile(rf"0/\d+ nodes are available: {_NOT_SELECTED}\.").match
_can_make_none = re.compile(rf"scale-up: {_NOT_SELECTED}$|does not have known values").search


def _join(pod: PodFacts, related: Related) -> None:
    if events := [event for event in related.events if event.reason in _REASONS or event.is_of_karpenter]:
        pod.causes = tuple(
            _with_autoscaler_message(one, events[-1].message) if one.code == UNSCHEDULABLE.code else one
            for one in pod.causes
        )


def _with_autoscaler_message(finding: Finding, message: str) -> Finding:
    if _none_is_selected(finding.message) and _can_make_none(message):
        finding = structs.replace(finding, code=NO_SUCH_NODE.code, word=finding.code)
    return structs.replace(finding, message=f"{finding.message} {message}")


WITHOUT_MATCHING_NODE = Index(
    PodFacts, lambda pod: next((one.time for one in pod.causes if one.code == NO_SUCH_NODE.code), None)
)


def evaluate(context: RuleContext[None]) -> Opinion:
    return context.degraded_after(WITHOUT_MATCHING_NODE, context.durations.mismatch_after)


RULE = Rule(
    "scale-ups", evaluate, joins=[Join(PodFacts, _join)], watches=[WITHOUT_MATCHING_NODE], after=[placement.RULE]
)
