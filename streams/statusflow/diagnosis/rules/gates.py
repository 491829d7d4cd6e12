"""Keeps a job from becoming stuck while its Pod has a scheduling gate, because that wait is intended.

The rule does not excuse a service, which lacks its replicas whatever the reason. It also ignores Kueue's gates, because
Kueue's Workload shows whether that wait is intended.
"""

from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.kinds.children.indexes import index_where
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_reasons import GATED
from statusflow.kinds.declaration import WORKLOAD


def _is_gated(pod: PodFacts) -> bool:
    return any(one.code == GATED.code and WORKLOAD[0] not in one.message for one in pod.causes)


GATED_PODS = index_where(PodFacts, _is_gated)


def evaluate(context: RuleContext[None]) -> Opinion:
    return Opinion(is_excused=True) if context.kind.is_job and context.children.has(GATED_PODS) else NO_OPINION


RULE = Rule("gates", evaluate, watches=[GATED_PODS])
