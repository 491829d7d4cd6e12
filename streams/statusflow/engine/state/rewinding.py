"""Undoes what a clock that ran ahead has left in the table.

A root's time never runs backwards, and its timers count from that time. So after a few seconds of a clock that was a
year ahead, the root would be dated wrongly, and its timers would wait, for that whole year.
"""

from statusflow.engine.policy import Policy
from statusflow.engine.state.rows import ObjectRow, StatusRow

TOLERANCE_SECONDS = 60
"""The clocks of different machines may disagree by this much without any of them being corrected."""

_STATUS_TIMES = ("time", "first_seen", "since", "waiting_since", "degraded_at", "deleted_at", "reviewed_at")
_RECALLED_TIMES = ("down_since", "edited_at", "stopped_at", "struck_at", "crash_told")


def rewind_object(row: ObjectRow, now: float) -> bool:
    """Whether the row held a time after `now`."""
    return _set_back(row, ("time",), now) | _set_back(row.fact.version, ("time", "received"), now)


def rewind_status(status: StatusRow, now: float, policy: Policy) -> bool:
    """Whether the row held a time after `now`. Its record stays as it was announced."""
    if not _set_back(status, _STATUS_TIMES, now) | _set_back(status.recall, _RECALLED_TIMES, now):
        return False
    status.degradations = [min(time, now) for time in status.degradations]
    status.calm_at = status.calm_at and min(status.calm_at, now + policy.flapping_window)
    if status.deleted_at is None:
        status.review, status.wake_at = None, now  # the next judgement sets these timers anew
    return True


def _set_back(holder: object, names: tuple[str, ...], now: float) -> bool:
    ahead = [name for name in names if (getattr(holder, name) or 0) > now]
    for name in ahead:
        setattr(holder, name, now)
    return bool(ahead)
