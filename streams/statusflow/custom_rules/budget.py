"""Keeps a rule that overruns its limits from taking the time of all other kinds.

The CPU time that a rule loses in overruns is its debt, which shrinks by a twentieth of the time that passes. In debt it
runs under short limits, which any ordinary run still meets, so its other objects keep their true status. Deep in debt
it does not run. In the long run its overruns therefore take at most a twentieth of a core.
"""

from dataclasses import dataclass

from statusflow.custom_rules.verdicts import Limits

FULL = Limits(seconds=1, lua_instructions=20_000_000, lua_bytes=32 * 2**20)
SHORT = Limits(seconds=0.05, lua_instructions=100_000, lua_bytes=2**20)

SHORT_FROM = 0.5
PAUSED_FROM = 3
SHARE = 0.05


@dataclass(slots=True)
class Budget:
    _paid_at: float = float("-inf")
    """When the debt will be gone, on a monotonic clock."""

    def limits(self, now: float) -> Limits | None:
        debt = (self._paid_at - now) * SHARE
        return FULL if debt < SHORT_FROM else SHORT if debt < PAUSED_FROM else None

    def charge(self, start: float, seconds: float) -> None:
        self._paid_at = max(self._paid_at, start) + seconds / SHARE
