"""An operator deletes a failed Pod before it fails the job, and that is no recovery.

The root stays Degraded until a replacement appears, or until a newer version of it says that all is well.
"""

from statusflow.diagnosis.pod_counters import PENDING_PODS, STARTED_PODS
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext, RuleState
from statusflow.diagnosis.rules.broken_pods import BROKEN
from statusflow.kinds.children.findings import Finding
from statusflow.model.health import Health


class DeletedFailure(RuleState):
    deleted_at: float | None = None
    causes: tuple[Finding, ...] = ()


def evaluate(context: RuleContext[DeletedFailure]) -> Opinion:
    for change in context.changes:
        before = change.before
        if before and before.broken and before.phase == "Failed" and change.is_leaving:
            if context.state.deleted_at is None:
                context.state = DeletedFailure(change.time, tuple(change.child.found(*before.causes)))
        elif not before and change.after and change.after.is_unfinished:
            context.state = DeletedFailure()  # its replacement

    deleted_at, health = context.state.deleted_at, context.verdict.health
    if deleted_at is None:
        return NO_OPINION
    says_it_is_well = health is Health.HEALTHY and context.root_time > deleted_at
    if says_it_is_well or health in (Health.FAILED, Health.SUCCEEDED, Health.SUSPENDED):
        context.state = DeletedFailure()
        return NO_OPINION
    return Opinion(health=Health.DEGRADED, leading=context.state.causes)


RULE = Rule("deleted failures", evaluate, watches=[BROKEN, PENDING_PODS, STARTED_PODS], state=DeletedFailure)
