"""Limits how many messages of one kind a receiver gets in `WINDOW_SECONDS`."""

import math
from collections import deque

WINDOW_SECONDS = 600


class Budget:
    def __init__(self, most: int, digest_every: float = 0) -> None:
        """A `most` of 0 means no limit. Past the limit, one digest may be sent in each `digest_every` seconds."""
        self.most = most or math.inf
        self.next_digest = -math.inf
        self._digest_every = digest_every
        self._spent: deque[float] = deque(maxlen=most)

    def left(self, now: float) -> float:
        return self.most - sum(now - time < WINDOW_SECONDS for time in self._spent)

    def spend(self, now: float) -> None:
        self._spent.append(now)

    def spend_digest(self, now: float) -> None:
        self.next_digest = now + self._digest_every
