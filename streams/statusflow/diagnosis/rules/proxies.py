"""Reports a Pod that a proxy keeps running after its work has ended. Its job would never finish.

The rule waits for `sidecar_after`, and ignores a helper container that ends before the work does.
"""

from statusflow.diagnosis.rule import MAX_CAUSES, NO_OPINION, Opinion, Rule, RuleContext
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index, Span
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.health import Health
from statusflow.model.reasons import Fault, Rank, Reason

STILL_RUNNING = Reason(
    "SidecarStillRunning",
    Rank.EXITED,
    Fault.WORKLOAD,
    "The Pod's work has ended, but a proxy keeps the Pod running.",
    advice="Run the proxy as a native sidecar, or have the main container stop it when the work is done.",
    waiting_helps=False,
)

AFTER_SUCCESS = Index(
    PodFacts,
    lambda pod: pod.lingering.since if pod.lingering and not pod.causes else None,
    code=lambda _: STILL_RUNNING.code,
)
AFTER_FAILURE = Index(PodFacts, lambda pod: pod.lingering.since if pod.lingering and pod.causes else None)
"""These Pods need no cause from this rule, because their failed work is already a cause."""


def evaluate(context: RuleContext[None]) -> Opinion:
    count, failed = (context.lasted(index, context.durations.sidecar_after) for index in (AFTER_SUCCESS, AFTER_FAILURE))
    if not (count or failed):
        return NO_OPINION
    causes = []
    for child in context.children.firsts(AFTER_SUCCESS, min(count, MAX_CAUSES)):
        running, since = child.facts.lingering.running, child.facts.lingering.since
        message = f"The work has ended, but the Pod is kept running by {', '.join(running)}"
        causes += child.with_origin(Finding(STILL_RUNNING.code, message, running[0], since))
    return Opinion(
        health=Health.DEGRADED, causes=causes, unlisted=count - len(causes), blamed=[Span(AFTER_SUCCESS, stop=count)]
    )


RULE = Rule("proxies", evaluate, watches=[AFTER_SUCCESS, AFTER_FAILURE])
