"""What is stored of an Event."""

from sys import intern
from typing import Self

import msgspec

from statusflow.kinds.children.evidence import Evidence

# After a burst, client-go sends only one Event about an object in this time, so the latest Event can be this old.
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
    """The Event's type is not Warning."""
    evidence: Evidence | None = None
    """Evidence is stored in the same kind of row as an Event. A join gets the two separately."""

    @property
    def has_recurred(self) -> bool:
        """The Event has been repeated for a while, so it does not come from a brief race."""
        return (self.last or 0) - (self.first or 0) >= _RECURRED_SECONDS

    @property
    def is_vague(self) -> bool:
        """The Event only says that a mount timed out.

        The kubelet alternates that with the real error, under one reason.
        """
        return self.message.startswith("Unable to attach or mount volumes") and self.message.endswith(_TIMEOUTS)

    @property
    def is_of_karpenter(self) -> bool:
        """The Event says why Karpenter cannot create a Node. Karpenter uses the scheduler's reason for that."""
        return self.reason == "FailedScheduling" and self.message.startswith("Failed to schedule pod")

    @property
    def variant(self) -> str:
        """Distinguishes Events that share a reason but say different things, so that neither replaces the other."""
        if self.is_normal and self.reason == "Unschedulable":
            return "normal"
        if self.is_of_karpenter:
            return "karpenter"
        return "vague" if self.is_vague else self.probe or ""

    def is_about(self, since: float | None) -> bool:
        """Returns whether the Event is recent enough to explain a state that began at `since`.

        An Event's row is kept for as long as its object exists, which may be years.
        """
        return since is None or self.last is None or self.last >= since - THROTTLED_SECONDS

    def shared(self) -> Self:
        """Returns an equal value with interned strings, which other rows can share."""
        words = {name: intern(word) for name in ("reason", "container", "probe") if (word := getattr(self, name))}
        return msgspec.structs.replace(self, **words)

    def following(self, earlier: Self) -> Self:
        """Keeps the start time of the earlier Event, because a Job's controller creates a new Event at each retry.

        A probe's Event keeps its own start time. Otherwise it would be blamed for every exit since the probe first
        failed.
        """
        if self.probe or earlier.first is None or (self.first is not None and self.first <= earlier.first):
            return self
        return msgspec.structs.replace(self, first=earlier.first)
