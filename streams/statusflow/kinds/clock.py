"""Lets a rule ask whether a state has lasted long enough, without reading the wall clock."""

from dataclasses import dataclass

import msgspec


class Clock(msgspec.Struct, gc=False):
    """The time as one verdict sees it. The engine judges the root again when a `has_lasted` would first turn true."""

    proven: float = 0.0
    """No event from before this time is still on its way."""
    proven_before: float = 0.0
    """The value of `proven` at the previous verdict."""
    next_due: float | None = None
    began: float | None = None
    """The latest start time among the states that have reached their duration since the previous verdict."""

    def has_lasted(self, since: float, seconds: float) -> bool:
        due = since + seconds
        if due > self.proven:
            self.next_due = min(due, self.next_due or due)
            return False
        if due > self.proven_before:
            self.began = max(since, self.began or since)
        return True


@dataclass(frozen=True)
class Durations:
    """How many seconds each state may last before it is reported.

    Each value is the default of the setting of its name.
    """

    warning_after: float = 60
    outage_after: float = 60
    terminating_after: float = 5 * 60
    sidecar_after: float = 2 * 60
    node_join_time: float = 10 * 60
    restart_window: float = 10 * 60
    crash_interval: float = 60
    mismatch_after: float = 2 * 60
    gpus_lost_after: float = 5 * 60
