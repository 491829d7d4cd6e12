"""Shorthand for the rows of the core kinds' tables. Health equals status unless a row says otherwise."""

from typing import Any

from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health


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


def detailed(verdict: Verdict, **details: Any) -> Verdict:
    return Verdict(verdict.status, verdict.health, verdict.reason, verdict.message, details, verdict.causes)
