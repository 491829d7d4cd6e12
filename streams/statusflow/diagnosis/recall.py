"""What the rules remember of one root. These types are stored: see `engine.formats` before changing one.

Times are report times unless they are a finding's.
"""

from enum import IntEnum

import msgspec

from statusflow.kinds.children.findings import Finding
from statusflow.kinds.resolver import Child


class Blame(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A finding, with the child that gave it. It can outlast that child."""

    kind: str
    name: str
    address: str
    uid: str
    node: str | None
    finding: Finding

    @classmethod
    def of(cls, child: Child, finding: Finding) -> "Blame":
        return cls(child.kind, child.name, child.address, child.uid, getattr(child.facts, "node", "") or None, finding)


class Round(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The failures of a group before its replacements start."""

    time: float
    created: float
    """When the Pod that failed first was."""
    first: Blame
    counts: bool
    """The workload itself is at fault."""
    replaced_at: float | None = None
    in_place: bool = False
    """The container is restarted in its Pod, whose status will soon tell only of later exits."""


class Replacement(IntEnum):
    """How far a root has got over the Pods that it lost with a Node."""

    OPEN = 0
    SUCCESSOR_READY = 1
    REPLACED = 2


class Recall(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """Its values are never changed in place, so that a change shows when two states are compared."""

    has_been_up: bool = False
    down_since: float | None = None
    is_out: bool = False
    """The outage has lasted long enough, and only a ready replica ends it."""
    edited_at: float | None = None
    stopped_at: float | None = None
    """When a serving Pod was last stopped on purpose."""
    struck_at: float | None = None
    """When one was last taken away against the root's will."""
    replacement: Replacement = Replacement.OPEN
    rounds: tuple[Round, ...] = ()
    """The last three that counted, and the latest of all."""
    loop: Blame | None = None
    """While the group keeps restarting, the first failure of its latest round."""
    crash_told: float | None = None
    deleted_failure: tuple[float, tuple[Blame, ...]] | None = None
    """When a failed Pod that broke the root was deleted, and its causes."""
