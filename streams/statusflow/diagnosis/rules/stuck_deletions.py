"""Reports a Pod that still exists long after its deletion should have finished. Its root may be waiting for it."""

from statusflow.diagnosis.rule import MAX_CAUSES, NO_OPINION, Input, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules import outages
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index, Span
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.reasons import Fault, NextStep, Rank, Reason
from statusflow.model.times import format_time

STUCK_TERMINATING = Reason(
    "StuckTerminating",
    Rank.PREEMPTED,
    Fault.INFRASTRUCTURE,
    "The Pod still exists well after its deletion should have finished.",
    advice="Check the Node's kubelet, and look for a volume that cannot be unmounted or a finalizer on the Pod.",
    next_step=NextStep.NODE,
    follows_disruption=True,
)

TERMINATING = Index(
    PodFacts, lambda pod: pod.deletion.deadline if pod.deletion else None, code=lambda _: STUCK_TERMINATING.code
)


def evaluate(context: RuleContext[None]) -> Opinion:
    count, causes = context.lasted(TERMINATING, context.durations.terminating_after), []
    for child in context.children.firsts(TERMINATING, min(count, MAX_CAUSES)):
        deadline = child.facts.deletion.deadline
        message = f"The Pod should have ended by {format_time(deadline)}"
        causes += child.with_origin(Finding(STUCK_TERMINATING.code, message, time=deadline))
    blamed = [Span(TERMINATING, stop=count)]
    return Opinion(causes=causes, unlisted=count - len(causes), blamed=blamed) if causes else NO_OPINION


RULE = Rule("stuck deletions", evaluate, watches=[TERMINATING], consults=[Input.HEALTH], after=[outages.RULE])
