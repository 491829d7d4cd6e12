"""A job whose Pod is behind a scheduling gate waits on purpose, so it never becomes stuck.

The rule is quiet about a service, which lacks its replicas whatever the reason. It is also quiet about Kueue's gates,
because Kueue's Workload tells whether that wait is meant.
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
