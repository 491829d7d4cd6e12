"""Constructors for the verdicts of the core kinds. The health equals the status unless the caller passes another."""

from typing import Any

from msgspec import structs

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.resolver import Cause, Verdict
from statusflow.model.health import Health
from statusflow.model.reasons import Fault, Rank, Reason

STOPPED = Reason(
    "StoppedOnRequest",
    Rank.CULPRIT,
    Fault.CHOICE,
    "Someone stopped or terminated the job.",
    advice="Nothing needs to be fixed. Submit the job again if you still need its result.",
)


def healthy(reason: str, message: str = "", *, health: Health = Health.HEALTHY) -> Verdict:
    return Verdict("Healthy", health, reason, message)


def progressing(reason: str, message: str = "", *, health: Health = Health.PROGRESSING) -> Verdict:
    return Verdict("Progressing", health, reason, message)


def degraded(reason: str, message: str = "", *, health: Health = Health.DEGRADED) -> Verdict:
    return Verdict("Degraded", health, reason, message)


def suspended(reason: str, message: str = "") -> Verdict:
    return Verdict("Suspended", Health.SUSPENDED, reason, message)


def unknown_phase(phase: str) -> Verdict:
    return Verdict("Unknown", Health.UNKNOWN, "UnknownPhase", f"The phase is {phase or 'missing'}")


def not_observed(generation: int | None) -> Verdict:
    return progressing("GenerationNotObserved", f"The controller has yet to see generation {generation or 1}")


def stopped_on_request(failure: Verdict, event: WatchEvent) -> Verdict:
    """Adds the cause which tells readers that nobody has to act. The job stays Failed, because it did not succeed."""
    cause = Cause(event.group_kind[1], event.metadata.name, STOPPED.code, failure.message, code=STOPPED.code)
    return structs.replace(failure, causes=(cause,))


def detailed(verdict: Verdict, **details: Any) -> Verdict:
    return Verdict(verdict.status, verdict.health, verdict.reason, verdict.message, details, verdict.causes)
