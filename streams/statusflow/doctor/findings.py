from dataclasses import dataclass
from enum import StrEnum


class Result(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    result: Result
    text: str
    remedy: str | None = None


def ok(text: str) -> Finding:
    return Finding(Result.OK, text)


def skipped(text: str) -> Finding:
    return Finding(Result.SKIPPED, text)


def warning(text: str, remedy: str) -> Finding:
    """It works, and may be meant so."""
    return Finding(Result.WARNING, text, remedy)


def problem(text: str, remedy: str) -> Finding:
    return Finding(Result.PROBLEM, text, remedy)
