"""Judges an InferenceService. `status` and `message` are Argo CD's, and `health` differs where Argo's would mislead."""

from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.kserve.facts import InferenceService, Status
from statusflow.kinds.resolver import OwnWords, Verdict
from statusflow.model.health import Health

FAILED_TRANSITIONS = ("BlockedByFailedLoad", "InvalidSpec")

# Reasons that an ordinary start never shows.
_HARD_REASONS = (
    *("RevisionFailed", "RevisionMissing", "RevisionDeleted", "RevisionNameTaken", "NotOwned"),
    *("ProgressDeadlineExceeded", "FailedCreate", "ReconcileFailed"),
)
_WAITING = "Waiting for InferenceService to report status..."
_SCRIPT_ERROR = "<string>:21: cannot perform concat operation between string and nil"


def judge(service: InferenceService, status: Status) -> Verdict:
    model, transition, conditions = status.model_status, status.transition, status.conditions

    if service.terminating:
        return Verdict("Progressing", Health.PROGRESSING, "Terminating", "Pending deletion")
    if model and transition is None:
        return Verdict("Unknown", Health.UNKNOWN, "ScriptError", _SCRIPT_ERROR)
    if conditions is None and transition in FAILED_TRANSITIONS:
        return Verdict("Progressing", Health.DEGRADED, transition, _WAITING)
    if conditions is None:
        return Verdict("Progressing", Health.PROGRESSING, "NoStatus", _WAITING)
    if find(conditions, "Stopped", "True"):
        return Verdict("Suspended", Health.SUSPENDED, "Stopped", "InferenceService is Stopped")

    unhappy = [c for c in conditions if c.status == "Unknown" or (c.status == "False" and c.type != "Stopped")]
    hard = next((c.reason for c in unhappy if c.status == "False" and c.reason in _HARD_REASONS), None)

    # ModelMesh leaves the transition status empty until it has handled the model. That is not a failure.
    if transition == "":
        ready = not unhappy and find(conditions, "Ready", "True")
        health = Health.HEALTHY if ready else Health.DEGRADED if hard else Health.PROGRESSING
        return Verdict("Degraded", health, "NoTransitionStatus", _message(transition, conditions))
    if transition and transition not in ("UpToDate", "InProgress"):
        return Verdict("Degraded", Health.DEGRADED, transition, _message(transition, conditions))
    if transition != "InProgress" and not unhappy:
        return Verdict("Healthy", Health.HEALTHY, "Ready", "InferenceService is healthy.")
    # Argo never calls conditions Degraded, so a revision that cannot start would be Progressing for ever.
    if hard and find(conditions, "Ready", "False"):
        return Verdict("Progressing", Health.DEGRADED, hard, _message(transition, conditions))
    # KServe says InProgress whenever there are no Pods, so an idle service would never be Healthy.
    if service.is_idle and not unhappy and find(conditions, "Ready", "True"):
        return Verdict("Progressing", Health.HEALTHY, "ScaledToZero", _message(transition, conditions))
    return Verdict("Progressing", Health.PROGRESSING, "InProgress", _message(transition, conditions))


def own_words(status: Status) -> OwnWords | None:
    """Returns the model's failure, or else the most specific unready condition. Argo's message would list them all."""
    failure = status.model_status.last_failure_info if status.model_status else None
    if failure and failure.message and status.transition in FAILED_TRANSITIONS:  # KServe keeps it after a recovery
        return failure.reason or status.transition or "", failure.message
    unready = [one for one in status.conditions or () if one.status != "True" and one.type != "Stopped"]
    # `Ready` only repeats another condition, and `PredictorRouteReady` says more than `PredictorReady`.
    best = max(unready, key=lambda one: (bool(one.message), one.status == "False", len(one.type)), default=None)
    return (best.reason or f"Not{best.type}", best.message) if best else None


def _message(transition: str | None, conditions: list[Condition]) -> str:
    """Returns the message exactly as the Argo UI shows it. It can begin with a separator or be empty."""
    parts = ["" if transition in (None, "UpToDate") else f"0: transitionStatus | {transition}"]
    for position, condition in enumerate(conditions, 1):
        if condition.status != "True" and condition.type != "Stopped":
            parts += filter(
                None, (f"{position}: {condition.type}", condition.status, condition.reason, condition.message)
            )
    return " | ".join(parts)
