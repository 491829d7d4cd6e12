"""Reports a job that stays suspended after Kueue has admitted it. Such a job holds its quota and never starts.

The rule waits for `mismatch_after`, and ignores a job that MultiKueue runs in another cluster.
"""

from statusflow.diagnosis.pod_sums import PENDING_PODS, STARTED_PODS
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.scheduling.kueue import WorkloadFacts
from statusflow.model.health import Health
from statusflow.model.reasons import Fault, Rank, Reason

NOT_STARTED = Reason(
    "AdmittedButSuspended",
    Rank.CULPRIT,
    Fault.INFRASTRUCTURE,
    "Kueue has admitted the job's Workload, but the job is still suspended.",
    advice="Look in Kueue's log for a failed update of this job, such as one that a webhook refused.",
)

ADMITTED = Index(WorkloadFacts, lambda workload: workload.admitted_at)


def evaluate(context: RuleContext[None]) -> Opinion:
    children, workload = context.children, context.children.first(ADMITTED)
    is_suspended = context.verdict.health is Health.SUSPENDED and not context.root.activity.paused
    if (
        not (workload and is_suspended and context.kind.is_job)
        or children.has(PENDING_PODS)
        or children.has(STARTED_PODS)
    ):
        return NO_OPINION
    # A job that is suspended again keeps its admission for a moment.
    since = max(workload.facts.admitted_at, context.root.settled_at or 0)
    if not context.clock.has_lasted(since, context.durations.mismatch_after):
        return NO_OPINION
    message = "Kueue has admitted the Workload, which holds its quota, but the job is still suspended"
    causes = workload.with_origin(Finding(NOT_STARTED.code, message, time=since, hint=NOT_STARTED.advice))
    return Opinion(health=Health.DEGRADED, despite_suspension=True, since=since, causes=causes)


RULE = Rule("admissions", evaluate, watches=[ADMITTED], consults=[PENDING_PODS.is_zero, STARTED_PODS.is_zero])
