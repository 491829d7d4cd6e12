"""How a rule asks whether a state has lasted long enough, without reading a clock."""

from dataclasses import dataclass

import msgspec


class Clock(msgspec.Struct, gc=False):
    """For one verdict. The engine judges the root again when the earliest answer that was no turns to yes."""

    proven: float = 0.0
    """No event from before this time is still on its way."""
    proven_before: float = 0.0
    """The same at the last verdict."""
    next_due: float | None = None
    began: float | None = None
    """The latest start among the states whose time has run out since the last verdict."""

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
    """In seconds: how long each state is ordinary. Each is the default of the setting of its name."""

    warning_after: float = 60
    outage_after: float = 60
    terminating_after: float = 5 * 60
    sidecar_after: float = 2 * 60
    node_join_time: float = 10 * 60
    restart_window: float = 10 * 60
    crash_interval: float = 60
    mismatch_after: float = 2 * 60
    gpus_lost_after: float = 5 * 60
