"""Remembers that a service has been healthy since its Pods failed, so that those Pods explain no later problem.

Evicted and failed Pods can stay for weeks. The rule does not apply to a job, whose failed Pods count towards its retry
limit, or to a service that never recovered.
"""

from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext, RuleState
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.health import Health


def _failed_at(pod: PodFacts) -> float | None:
    return max((finding.ended_at or 0 for finding in pod.causes), default=None) if pod.phase == "Failed" else None


FAILED = Index(PodFacts, _failed_at)


class OldFailures(RuleState):
    before: float = 0
    """The service has recovered from every failure before this time."""


def evaluate(context: RuleContext[OldFailures]) -> Opinion:
    if not context.children.has(FAILED):
        context.state = OldFailures()
    elif context.verdict.health is Health.HEALTHY and not context.kind.is_job:
        count = context.lasted(FAILED, context.durations.restart_window)
        context.state.before = context.children.position_at(FAILED, count - 1) + 1 if count else 0
    return NO_OPINION


RULE = Rule("old failures", evaluate, watches=[FAILED], state=OldFailures)
