"""The time of day, for the processes whose timers and dates must not follow a clock that is wrong for a moment.

A machine's clock can be stepped by hours or years and be stepped back seconds later. Following it would fire every
timer and expire every old row. So a step is ignored until it has lasted, and time is counted on from before it.
"""

import threading
import time
from collections.abc import Callable

STEP_SECONDS = 10
"""A smaller correction is followed at once."""
PATIENCE_SECONDS = 120


def _uptime() -> float:
    """Unlike `time.monotonic`, this goes on while a laptop sleeps, so waking up is no step."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class SteadyClock:
    def __init__(self, wall: Callable[[], float] = lambda: time.time(), uptime: Callable[[], float] = _uptime) -> None:
        self._wall, self._uptime = wall, uptime
        self._booted = wall() - uptime()
        self._stepped_at: float | None = None
        self._lock = threading.Lock()

    def now(self) -> float:
        with self._lock:
            wall, uptime = self._wall(), self._uptime()
            if abs(wall - uptime - self._booted) > STEP_SECONDS:
                self._stepped_at = self._stepped_at or uptime
                if uptime - self._stepped_at < PATIENCE_SECONDS:
                    return self._booted + uptime
            self._booted, self._stepped_at = wall - uptime, None
            return wall


now = SteadyClock().now
