"""A Pod that no Node fits also says what the autoscaler last had to say of it: that a Node is coming, or why not.

If no Node has the labels that the Pod asks for, and the autoscaler can make none that has, waiting cannot mend it. The
rule is quiet about an autoscaler that is at its limit or backs off, because that may pass.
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
    "No Node has the labels that the Pod asks for, and the autoscaler can make none that has.",
    waiting_helps=False,
)

# Nominated is Karpenter's. The others are the cluster autoscaler's.
_REASONS = ("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp", "Nominated")
_NOT_SELECTED = r"\d+ node\(s\) didn't match Pod's node affinity/selector"
_none_is_selected = re.compile(rf"0/\d+ nodes are available: {_NOT_SELECTED}\.").match
_can_make_none = re.compile(rf"scale-up: {_NOT_SELECTED}$|does not have known values").search


def _join(pod: PodFacts, related: Related) -> None:
    if told := [event for event in related.events if event.reason in _REASONS or event.is_of_karpenter]:
        pod.causes = tuple(
            _with_word(one, told[-1].message) if one.code == UNSCHEDULABLE.code else one for one in pod.causes
        )


def _with_word(finding: Finding, word: str) -> Finding:
    if _none_is_selected(finding.message) and _can_make_none(word):
        finding = structs.replace(finding, code=NO_SUCH_NODE.code, word=finding.code)
    return structs.replace(finding, message=f"{finding.message} {word}")


HOPELESS = Index(PodFacts, lambda pod: next((one.time for one in pod.causes if one.code == NO_SUCH_NODE.code), None))


def evaluate(context: RuleContext[None]) -> Opinion:
    return context.degraded_after(HOPELESS, context.durations.mismatch_after)


RULE = Rule("scale-ups", evaluate, joins=[Join(PodFacts, _join)], watches=[HOPELESS], after=[placement.RULE])
