"""A Pod that no Node fits also says what the autoscaler last had to say of it: that a Node is coming, or why not."""

from msgspec import structs

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules import placement
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_reasons import UNSCHEDULABLE

# Nominated is Karpenter's. The others are the cluster autoscaler's.
_REASONS = ("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp", "Nominated")


def _join(pod: PodFacts, related: Related) -> None:
    if told := [event for event in related.events if event.reason in _REASONS]:
        pod.causes = tuple(
            structs.replace(one, message=f"{one.message} {told[-1].message}") if one.code == UNSCHEDULABLE.code else one
            for one in pod.causes
        )


RULE: Rule[None] = Rule("scale-ups", joins=[Join(PodFacts, _join)], after=[placement.RULE])
