"""Turns an operator's conditions into signs of its object's health. No rule may name a group or a kind."""

from dataclasses import dataclass

from statusflow.ingest.fields.lenient import Int
from statusflow.kinds import conditions
from statusflow.kinds.kubernetes.vocabulary import health_of, reports_a_failure, says_at_work, says_broken, split_words
from statusflow.model.health import Health

_READINESS = {"ready", "available", "healthy", "synced", "reconciled"}
# Not `Active` or `Running`: those are False for whatever is idle.
_NEEDED = _READINESS | {"accepted", "programmed", "resolved"}
_COMPLETION = {"succeeded", "complete", "completed"}
_WHEN_TRUE = {
    "failed": Health.FAILED,
    "degraded": Health.DEGRADED,
    "error": Health.DEGRADED,
    "stalled": Health.DEGRADED,
    "paused": Health.SUSPENDED,
    "suspended": Health.SUSPENDED,
    "reconciling": Health.PROGRESSING,
}
_UNDER_WAY = (Health.PROGRESSING, Health.HEALTHY, Health.SUCCEEDED)


@dataclass(frozen=True, slots=True)
class Sign:
    health: Health
    reason: str
    message: str = ""


class Condition(conditions.Condition):
    observed_generation: Int | None = None


def of_the_whole(condition: Condition) -> Sign | None:
    type = condition.type.lower()

    if type in _WHEN_TRUE and condition.status == "True":
        return _sign(condition, _WHEN_TRUE[type])
    if type in _READINESS:
        return _readiness(condition)
    if type in _COMPLETION:
        return _completion(condition)
    return None


def of_an_aspect(condition: Condition) -> Sign | None:
    """Judges a condition by the words of its type. `InstallFailed` is bad when True, and `DatabaseReady` when False."""
    words, meaning, holds = split_words(condition.type), health_of(condition.type), condition.status == "True"

    if condition.type == "NotReady":
        return (
            _sign(condition, Health.DEGRADED if _names_a_failure(condition) else Health.PROGRESSING) if holds else None
        )
    if not _NEEDED.isdisjoint(words[-1:]) or (meaning in (None, Health.HEALTHY) and not _NEEDED.isdisjoint(words)):
        return _readiness(condition)
    if meaning in (Health.FAILED, Health.DEGRADED):
        return _sign(condition, Health.DEGRADED) if holds else None
    if meaning is Health.SUSPENDED:
        return _sign(condition, Health.SUSPENDED) if holds else None
    if condition.status == "False" and says_broken(condition.reason):
        return _sign(condition, Health.DEGRADED)
    if meaning is Health.HEALTHY and holds:
        return Sign(Health.HEALTHY, condition.type)
    return None


def _readiness(condition: Condition) -> Sign:
    """A false readiness condition may still turn true, so it is Progressing unless the operator reports a failure."""
    reason = condition.reason or f"Not{condition.type}"

    if condition.status == "True":
        return Sign(Health.HEALTHY, condition.type)
    if condition.status == "False" and _names_a_failure(condition):
        return Sign(Health.DEGRADED, reason, condition.message)
    if health_of(condition.reason) is Health.SUSPENDED:
        return Sign(Health.SUSPENDED, reason, condition.message)
    return Sign(Health.PROGRESSING, reason, condition.message)


def _completion(condition: Condition) -> Sign | None:
    """`Complete=False` usually means "not yet". `Succeeded=False` means failure, unless its reason says otherwise."""
    reason, is_final = condition.reason, condition.type.lower() == "succeeded"

    if condition.status == "Unknown":
        # The reason `Running` keeps a long run from becoming stuck.
        return Sign(Health.PROGRESSING, reason or "Running", condition.message)
    if says_broken(reason):
        return _sign(condition, Health.FAILED)
    if condition.status == "True":
        return _sign(condition, Health.SUCCEEDED)
    if is_final and reason and health_of(reason) not in _UNDER_WAY and not says_at_work(reason):
        return _sign(condition, Health.FAILED)
    return None


def _names_a_failure(condition: Condition) -> bool:
    return says_broken(condition.reason) if condition.reason else reports_a_failure(condition.message)


def _sign(condition: Condition, health: Health) -> Sign:
    return Sign(health, condition.reason or condition.type, condition.message)
