"""Keeps a root Degraded after its failed or looping Pod is deleted.

A controller often deletes such a Pod just before it fails the job, which must not look like a recovery. The root stays
Degraded until a replacement appears, or until a newer version of the root reports that it is healthy.
"""

from statusflow.diagnosis.pod_sums import PENDING_PODS, STARTED_PODS
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext, RuleState
from statusflow.diagnosis.rules import retries
from statusflow.diagnosis.rules.broken_pods import BROKEN
from statusflow.diagnosis.rules.crashes import CRASHED
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.pod_exits import as_loop
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.health import Health


class DeletedFailure(RuleState):
    deleted_at: float | None = None
    causes: tuple[Finding, ...] = ()


def evaluate(context: RuleContext[DeletedFailure]) -> Opinion:
    for change in context.changes:
        before = change.before
        if not before and change.after and change.after.is_live:
            context.state = DeletedFailure()  # this Pod is the replacement
        elif context.state.deleted_at is None:
            if before and change.is_leaving and (failures := _failures(context, before)):
                context.state = DeletedFailure(change.time, tuple(change.child.with_origin(*failures)))
        elif change.after and (now := change.child.with_origin(*change.after.last_causes)):
            context.state.causes = tuple(
                next((new for new in now if new.adds_to(old)), old) for old in context.state.causes
            )

    deleted_at, health = context.state.deleted_at, context.verdict.health
    if deleted_at is None:
        return NO_OPINION
    lacks_nothing = context.root.activity.unready_replicas == 0 and context.children.has(STARTED_PODS)
    says_it_is_well = (health is Health.HEALTHY or lacks_nothing) and context.root_time > deleted_at
    if says_it_is_well or health in (Health.FAILED, Health.SUCCEEDED, Health.SUSPENDED):
        context.state = DeletedFailure()
        return NO_OPINION
    causes, rounds = context.state.causes, context.state_of(retries.RULE).rounds
    if rounds and (context.fails_together or all(cause.follows_peer for cause in causes)):
        causes += (rounds[-1].first,)  # the first rank to be deleted may not have failed first
    return Opinion(health=Health.DEGRADED, leading=causes)


def _failures(context: RuleContext[DeletedFailure], pod: PodFacts) -> tuple[Finding, ...]:
    """Returns the failures with which the Pod made its root Degraded."""
    if pod.broken and pod.phase == "Failed":
        return pod.causes
    return (as_loop(pod.crash),) if context.kind.is_job and pod.crash and pod.loops_at(context.now) else ()


RULE = Rule(
    "deleted failures",
    evaluate,
    watches=[BROKEN, CRASHED],
    consults=[PENDING_PODS, STARTED_PODS, retries.ENDED],
    state=DeletedFailure,
    after=[retries.RULE],
)
