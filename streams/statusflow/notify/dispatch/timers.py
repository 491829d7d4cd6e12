"""The dispatcher's clock: how long each state has lasted, and when the next decision is due."""

import math
from collections.abc import Hashable


class Timers:
    """States are timed from when they were first seen here, because a record's own times may be a backlog old."""

    def __init__(self) -> None:
        self.now = 0.0
        self.next_due = math.inf
        self._seen: dict[Hashable, float] = {}
        self._seen_before: dict[Hashable, float] = {}

    def advance(self, now: float) -> None:
        """Moves the clock on. A state that nobody asked about since the last call is taken to have ended."""
        self.now, self.next_due = now, math.inf
        self._seen_before, self._seen = self._seen, {}

    def since(self, state: Hashable) -> float:
        return self._seen.setdefault(state, self._seen_before.get(state, self.now))

    def reached(self, time: float) -> bool:
        if time > self.now:
            self.next_due = min(self.next_due, time)
        return time <= self.now
