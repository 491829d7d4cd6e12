"""The annotations with which people silence a root's incidents, or lower their severity."""

from typing import Literal

from statusflow.model import wire
from statusflow.model.times import format_time, parse_time, sortable

SILENCE_UNTIL = "statusflow.io/silence-until"
SEVERITY = "statusflow.io/severity"
ANNOTATIONS = (SILENCE_UNTIL, SEVERITY)

_CAPS: dict[str, Literal["warning", "info"] | None] = {"critical": None, "warning": "warning", "info": "info"}
_PROBLEMS = {
    SILENCE_UNTIL: f"{SILENCE_UNTIL} is ignored, because it is not a time such as 2026-03-02T18:00:00Z",
    SEVERITY: f"{SEVERITY} is ignored, because it is neither warning nor info",
}


def read(annotations: dict[str, str]) -> wire.Muting | None:
    """Reads the annotations. An invalid value mutes nothing, and `problem` names its annotation but not the value."""
    if SILENCE_UNTIL not in annotations and SEVERITY not in annotations:
        return None
    typed_time, typed_severity = (annotations.get(name, "").strip().strip("'\"").lower() for name in ANNOTATIONS)
    until = parse_time(typed_time.removesuffix("utc").rstrip())
    is_wrong = {SILENCE_UNTIL: typed_time and until is None, SEVERITY: typed_severity and typed_severity not in _CAPS}
    return wire.Muting(
        until=None if until is None else format_time(until),
        severity=_CAPS.get(typed_severity),
        problem=". ".join(_PROBLEMS[name] for name in ANNOTATIONS if is_wrong[name]) or None,
    )


def combined(one: wire.Muting | None, other: wire.Muting | None) -> wire.Muting | None:
    """Takes the later silence and the lower severity."""
    if not (one and other):
        return one or other
    return wire.Muting(
        until=max(filter(None, (one.until, other.until)), key=sortable, default=None),
        severity="info" if "info" in (one.severity, other.severity) else one.severity or other.severity,
        problem=one.problem or other.problem,
    )
