"""The result of one of doctor's checks."""

from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True)
class CheckResult:
    result: Severity
    text: str
    remedy: str | None = None


def ok(text: str) -> CheckResult:
    return CheckResult(Severity.OK, text)


def skipped(text: str) -> CheckResult:
    return CheckResult(Severity.SKIPPED, text)


def warning(text: str, remedy: str) -> CheckResult:
    """Reports something that works, and that the user may have intended."""
    return CheckResult(Severity.WARNING, text, remedy)


def problem(text: str, remedy: str) -> CheckResult:
    return CheckResult(Severity.PROBLEM, text, remedy)
