"""A root is stuck once it has waited, or been Degraded, for longer than its limit."""

from statusflow.engine.evaluate.evaluation import Evaluation, Trigger
from statusflow.engine.policy import Policy
from statusflow.engine.state.rows import StatusRow
from statusflow.model.health import Health


def stuck_at(status: StatusRow, policy: Policy) -> float | None:
    record = status.record
    if not record or record.stuck or status.waiting_since is None:
        return None
    limit = policy.stuck_limit(record.resource.group, record.resource.kind)
    return status.waiting_since + limit if limit else None


def follow_wait(status: StatusRow, evaluation: Evaluation, trigger: Trigger, policy: Policy, initial: bool) -> bool:
    """Starts or ends the root's wait, and returns whether it is stuck.

    The wait follows the health and not the status, because a crash loop keeps changing the status.
    """
    old, health = status.record, evaluation.verdict.health
    if not evaluation.can_become_stuck:
        status.waiting_since = None
        return False
    if not old or old.health != health or status.waiting_since is None:
        # A child's later event can arrive before this event. The wait starts at the later of the two times.
        status.waiting_since, status.waiting_is_initial = trigger.due or max(trigger.clock, trigger.time), initial
        return False
    return is_stuck(status, health, trigger, policy)


def is_stuck(status: StatusRow, health: Health, trigger: Trigger, policy: Policy) -> bool:
    """Returns whether a root with this health is stuck. The caller has checked that it can become stuck."""
    old = status.record
    if not old or old.health != health or status.waiting_since is None:
        return False
    due = stuck_at(status, policy) if trigger.ticked else None
    return old.stuck or (due is not None and trigger.clock >= due)
