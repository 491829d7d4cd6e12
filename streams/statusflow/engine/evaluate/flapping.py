"""A root flaps when it enters Degraded several times within a window."""

from statusflow.engine.evaluate.evaluation import SETTLE_SECONDS, Trigger
from statusflow.engine.policy import Policy
from statusflow.engine.state.rows import StatusRow
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health


def follow_flapping(status: StatusRow, verdict: Verdict, trigger: Trigger, policy: Policy, initial: bool) -> bool:
    """Updates the flapping state and returns whether the root flaps. A window without a new failure ends that."""
    if verdict.health is Health.DEGRADED and not initial and not _is_still_degraded(status, trigger):
        recent = [time for time in status.degradations if trigger.time - time <= policy.flapping_window]
        status.degradations = [*recent, trigger.time][-policy.flapping_count :]
        if status.calm_at is not None or len(status.degradations) >= policy.flapping_count:
            status.calm_at = trigger.clock + policy.flapping_window
    elif verdict.health is Health.DELETED or (trigger.ticked and status.calm_at and trigger.clock >= status.calm_at):
        status.degradations, status.calm_at = [], None
    return status.calm_at is not None


def _is_still_degraded(status: StatusRow, trigger: Trigger) -> bool:
    """Returns whether this is the same failure as before.

    A job and its Pods report one failure a moment apart, and the job's health may briefly improve in between.
    """
    old = status.record
    if not old or old.health is Health.DEGRADED:
        return old is not None
    is_in_episode = old.episode is not None and old.episode.ended is None
    return is_in_episode and trigger.time - status.since < SETTLE_SECONDS
