"""During an outage, lists the unready Pods that have no other cause. At any other time an unready Pod is normal."""

from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules import outages
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Span, index_where
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.reasons import Fault, Rank, Reason

NOT_READY = Reason(
    "NotReady",
    Rank.NOT_READY,
    Fault.WORKLOAD,
    "The workload has no ready replica, and nothing shows why this Pod is not ready.",
    advice="Check the Pod's conditions and log to see whether it is still starting.",
    follows_disruption=True,
)


def _is_unexplained(pod: PodFacts) -> bool:
    return pod.unready is not None and not (pod.causes or pod.kept or pod.warnings or pod.leaving or pod.is_excused)


UNEXPLAINED = index_where(PodFacts, _is_unexplained, is_routine=True, code=lambda _: NOT_READY.code)


def evaluate(context: RuleContext[None]) -> Opinion:
    if not outages.is_out(context, context.state_of(outages.RULE)):
        return NO_OPINION
    causes = []
    for child in context.children.firsts(UNEXPLAINED):
        pod = child.facts
        message, log = f"The Pod is {pod.phase or 'Pending'} and not ready", "current" if pod.unready.running else None
        causes += child.with_origin(Finding(NOT_READY.code, message, time=pod.unready.since, log=log))
    return Opinion(
        causes=causes, unlisted=context.children.count(UNEXPLAINED) - len(causes), blamed=[Span(UNEXPLAINED)]
    )


RULE = Rule(
    "unready pods",
    evaluate,
    watches=[UNEXPLAINED],
    consults=[Input.UNWELL, outages.SERVING.is_zero],
    after=[outages.RULE],
)
