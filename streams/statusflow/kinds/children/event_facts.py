"""What is stored of an Event."""

from sys import intern
from typing import Self

import msgspec

from statusflow.kinds.children.evidence import Evidence

# Past a burst, client-go sends one Event about an object in this time, so the latest can be that much too old.
THROTTLED_SECONDS = 300
_RECURRED_SECONDS = 30
_TIMEOUTS = ("timed out waiting for the condition", "context deadline exceeded")


class EventFacts(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The latest Event of one reason about one object. It is stored by field name."""

    reason: str
    message: str
    first: float | None = None
    last: float | None = None
    container: str | None = None
    probe: str | None = None
    """`liveness`, `readiness` or `startup`."""
    is_normal: bool = False
    """It is no Warning."""
    evidence: Evidence | None = None
    """Evidence is kept in the same kind of row as an Event. A join is shown the two apart."""

    @property
    def has_recurred(self) -> bool:
        """It has been repeated for a while, so it was no brief race."""
        return (self.last or 0) - (self.first or 0) >= _RECURRED_SECONDS

    @property
    def is_vague(self) -> bool:
        """The kubelet takes turns to give a mount's error, and to say under the same reason that its wait ran out."""
        return self.message.startswith("Unable to attach or mount volumes") and self.message.endswith(_TIMEOUTS)

    @property
    def is_of_karpenter(self) -> bool:
        """Karpenter says why it can make no Node under the scheduler's own reason."""
        return self.reason == "FailedScheduling" and self.message.startswith("Failed to schedule pod")

    @property
    def variant(self) -> str:
        """Tells apart the Events of one reason that say different things, so that neither replaces the other."""
        if self.is_normal and self.reason == "Unschedulable":
            return "normal"
        if self.is_of_karpenter:
            return "karpenter"
        return "vague" if self.is_vague else self.probe or ""

    def is_about(self, since: float | None) -> bool:
        """Whether it can explain a state that began then. Its row lasts as long as its object, which may be years."""
        return since is None or self.last is None or self.last >= since - THROTTLED_SECONDS

    def shared(self) -> Self:
        """An equal value, whose words other rows may hold too."""
        words = {name: intern(word) for name in ("reason", "container", "probe") if (word := getattr(self, name))}
        return msgspec.structs.replace(self, **words)

    def following(self, earlier: Self) -> Self:
        """A Job's controller makes a new Event at each retry, and the trouble began with the first of them.

        A probe's Event keeps its own span, or it would be blamed for each exit since the probe first failed.
        """
        if self.probe or earlier.first is None or (self.first is not None and self.first <= earlier.first):
            return self
        return msgspec.structs.replace(self, first=earlier.first)
