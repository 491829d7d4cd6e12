"""What travels from `route` to a partition. These types are stored: see `formats` before changing one."""

import operator
from enum import IntEnum
from functools import reduce
from typing import TYPE_CHECKING, ClassVar

import msgspec

from statusflow.engine.state.keys import Address
from statusflow.engine.state.versions import Version
from statusflow.kinds.activity import Activity
from statusflow.kinds.children.event_facts import EventFacts
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.registry import CHILD_FACTS
from statusflow.model.wire import Resource, SpecChange


class Nothing(ChildFacts, tag="nothing"):
    """Of a deleted child that has nothing left to tell."""

    # It stays a child of each root above, or each would have to look for its newest child again.
    rises: ClassVar[bool] = True


if TYPE_CHECKING:
    AnyChildFacts = ChildFacts
else:
    AnyChildFacts = reduce(operator.or_, CHILD_FACTS, Nothing)


class Role(IntEnum):
    """What the target of a link is to the object."""

    NAMED = 0
    """A label or the like names it."""
    CONTROLLER = 1
    SCHEDULE = 2
    """Its controller, which starts runs that each stand alone. The chain ends below it."""


class Link(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """From an object to an owner in its shard, which need not exist."""

    target: Address
    uid: str = ""
    """Empty if the owner is found by name."""
    facts: AnyChildFacts | None = None
    """What the object tells that owner. None if it does not explain it."""
    role: Role = Role.NAMED


class RootFacts(msgspec.Struct, array_like=True, gc=False):
    resource: Resource
    resolver: str
    packed: bytes
    """MessagePack, in the type that the resolver declares."""
    activity: Activity = Activity()
    is_terminating: bool = False
    generation: int | None = None
    observed_generation: int | None = None
    settled_at: float | None = None
    """The last transition of any of its conditions."""
    spec: bytes | None = None
    """MessagePack of its `spec_values`. None in what release 0.1 stored."""
    last_change: SpecChange | None = None
    """Set as one version follows another."""
    digests: bytes | None = None
    """MessagePack of its `template_digests`. None where they are unknown, or its template is never edited."""


class Fact(msgspec.Struct, array_like=True, omit_defaults=True, tag=0, gc=False):
    """All that is read of one version of one object. It replaces the version before it whole, links included."""

    address: Address
    uid: str
    created: float | None
    version: Version
    root: RootFacts | None = None
    """None if it gets no record."""
    links: tuple[Link, ...] = ()
    uses: tuple[Address, ...] = ()
    """What it depends on, such as a Pod's Node."""
    copies: tuple[str, ...] = ()
    """The other shards that were sent this version, because it explains a root there."""
    is_conventional: bool = False
    """Its kind has no resolver or rule, so it is no object's top."""
    warning: EventFacts | None = None
    """Of an Event, whose one link is to what it is about."""
    clock: float | None = None
    """The time that its cluster had reached with this event. Rows do not keep it, and older facts lack it."""
    holds_timers: bool = False
    """Its sender is catching up after a break, so the fact fires no timers. Rows do not keep this either."""

    @property
    def controller(self) -> Link | None:
        for link in self.links:
            if link.role:
                return link
        return None

    @property
    def own_facts(self) -> AnyChildFacts | None:
        """What the object says of itself."""
        for link in self.links:
            if link.target == self.address:
                return link.facts
        return None


Worth = tuple[bool, bool, float, str, str]
"""Whether an object tells a root anything, whether it exists, when it was last received, its address and its uid."""


class Tick(msgspec.Struct, array_like=True, tag=1, gc=False):
    """Every event that was received before `time` has reached the partition.

    A tick fires the timers that are due and expires old rows, unless `crowded` or `rewinds` gives it another job.
    """

    time: float
    input_offsets: dict[int, int] = {}
    """By origin, the offset below which that is."""
    crowded: dict[str, Worth] = {}
    """Shards that hold too many objects, each with the worth up to which it is to let them go."""
    clocks: dict[str, float] = {}
    """The time that each cluster has reached. The timers of any other cluster go by `time`."""
    rewinds: bool = False
    """A clock was ahead and has been corrected, so every later time in the table is set back to `time`."""
