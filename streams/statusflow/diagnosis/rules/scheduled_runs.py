"""A CronJob whose last run failed is explained by that run's Pod, and stays Degraded until a run succeeds.

Each run stands alone, so a run's Pods never change the CronJob's health. The rule is quiet about a failed attempt
within a run that goes on to succeed.
"""

from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext, RuleState
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.children.pod_facts import RunFailure
from statusflow.model.health import Health

FAILURES = Index(RunFailure, lambda run: -(run.failure.time or 0))
"""The latest comes first."""


class LastFailure(RuleState):
    finding: Finding | None = None
    """It outlasts its Pod, which is often removed with its Job."""
    has_failed_a_run: bool = False


def evaluate(context: RuleContext[LastFailure]) -> Opinion:
    state, health = context.state, context.verdict.health
    if not context.kind.activity:
        return NO_OPINION  # nothing tells when a run of this kind has succeeded
    if pod := context.children.first(FAILURES):
        (latest,) = pod.found(pod.facts.failure)
        state.finding = max(latest, state.finding or latest, key=lambda finding: finding.time or 0)
    if not state.finding or (state.finding.time or 0) <= (context.root.activity.succeeded_at or 0):
        context.state = LastFailure()
        return NO_OPINION

    # While the next run is active, a CronJob's own status says nothing of the last one.
    state.has_failed_a_run = health is Health.DEGRADED or (state.has_failed_a_run and health is Health.HEALTHY)
    return Opinion(health=Health.DEGRADED, causes=[state.finding]) if state.has_failed_a_run else NO_OPINION


RULE = Rule("scheduled runs", evaluate, watches=[FAILURES], state=LastFailure)
