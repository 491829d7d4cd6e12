"""Undoes what a clock that ran ahead has left in the table.

A root's time never runs backwards, and its timers count from that time. So after a few seconds of a clock that was a
year ahead, the root would be dated wrongly, and its timers would wait, for that whole year.
"""

from typing import Any

from msgspec.msgpack import decode

from statusflow.engine.policy import Policy
from statusflow.engine.state import formats
from statusflow.engine.state.rows import ObjectRow, StatusRow

TOLERANCE_SECONDS = 60
"""The clocks of different machines may disagree by this much without any of them being corrected."""

_STATUS_TIMES = ("time", "first_seen", "since", "waiting_since", "degraded_at", "deleted_at", "reviewed_at")


def rewind_object(row: ObjectRow, now: float) -> bool:
    """Sets the row's future times back to `now`, and returns whether there were any."""
    return _set_back(row, ("time",), now) | _set_back(row.fact.version, ("time", "received"), now)


def rewind_status(status: StatusRow, now: float, policy: Policy) -> bool:
    """Sets the row's future times back to `now`, and returns whether there were any. The record is not changed."""
    if not _set_back(status, _STATUS_TIMES, now) | _set_states_back(status, now):
        return False
    status.degradations = [min(time, now) for time in status.degradations]
    status.calm_at = status.calm_at and min(status.calm_at, now + policy.flapping_window)
    if status.deleted_at is None:
        status.review, status.wake_at = None, now  # the next evaluation sets these timers again
    return True


def _set_states_back(status: StatusRow, now: float) -> bool:
    before = status.rule_states
    status.rule_states = {name: formats.pack(_no_later(decode(state), now)) for name, state in before.items()}
    return status.rule_states != before


def _no_later(value: Any, now: float) -> Any:
    """Returns a rule's state with no time after `now`. Each float in such a state is a time."""
    if isinstance(value, dict):
        return {name: _no_later(field, now) for name, field in value.items()}
    if isinstance(value, list):
        return [_no_later(item, now) for item in value]
    return min(value, now) if isinstance(value, float) else value


def _set_back(holder: object, names: tuple[str, ...], now: float) -> bool:
    ahead = [name for name in names if (getattr(holder, name) or 0) > now]
    for name in ahead:
        setattr(holder, name, now)
    return bool(ahead)
