"""Explains a CronJob whose last run failed with that run's Pod, and keeps it Degraded until a run succeeds.

Only the CronJob's own status decides that a run has failed. So the rule ignores a failed attempt within a run that goes
on to succeed.
"""

from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext, RuleState
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.children.pod_facts import RunFailure
from statusflow.model.health import Health

FAILURES = Index(RunFailure, lambda run: -(run.failure.time or 0))
"""The latest comes first."""


class LastFailure(RuleState):
    finding: Finding | None = None
    """The failure is remembered because its Pod is often deleted together with its Job."""
    failed_run_at: float | None = None
    """When the last run that failed was due."""


def evaluate(context: RuleContext[LastFailure]) -> Opinion:
    state, health, activity = context.state, context.verdict.health, context.root.activity
    if not context.kind.activity:
        return NO_OPINION  # this kind does not report when a run has succeeded
    if pod := context.children.first(FAILURES):
        (latest,) = pod.with_origin(pod.facts.failure)
        state.finding = max(latest, state.finding or latest, key=lambda finding: finding.time or 0)

    # While the next run is active, a CronJob's own status says nothing of the last one.
    if health is Health.DEGRADED:
        state.failed_run_at = activity.scheduled_at
    elif health is not Health.HEALTHY or (state.failed_run_at or 0) <= (activity.succeeded_at or 0):
        state.failed_run_at = None
    failed_at = (state.finding and state.finding.time) or 0
    if failed_at <= (activity.succeeded_at or 0) or failed_at < (state.failed_run_at or 0):
        state.finding = None  # it belongs to an earlier run
    if not state.failed_run_at:
        return NO_OPINION
    return Opinion(health=Health.DEGRADED, causes=[state.finding] if state.finding else ())


RULE = Rule("scheduled runs", evaluate, watches=[Input.SCHEDULE, FAILURES], state=LastFailure)
