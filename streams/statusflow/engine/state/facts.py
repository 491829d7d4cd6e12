"""The facts and ticks that the router sends to a partition. They are stored, so read `formats` before changing them."""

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
    """The facts of a deleted child that no longer explains anything."""

    # It stays a child of every root above it. Otherwise each root would have to search for its newest child again.
    rises: ClassVar[bool] = True


if TYPE_CHECKING:
    AnyChildFacts = ChildFacts
else:
    AnyChildFacts = reduce(operator.or_, CHILD_FACTS, Nothing)


class Role(IntEnum):
    """What the target of a link is to the object."""

    NAMED = 0
    """The object names the target in a label or a similar field."""
    CONTROLLER = 1
    SCHEDULE = 2
    """The target is a controller that starts independent runs, such as a CronJob. The chain ends below it."""


class Link(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """A link from an object to an owner in the same shard. The owner need not exist."""

    target: Address
    uid: str = ""
    """Empty if the owner is found by name."""
    facts: AnyChildFacts | None = None
    """What the object reports to that owner, or None if it does not explain the owner."""
    role: Role = Role.NAMED


class RootFacts(msgspec.Struct, array_like=True, gc=False):
    """The fields that are read from an object which gets a record."""

    resource: Resource
    resolver: str
    packed: bytes
    """What the resolver has read, as MessagePack of the type that the resolver declares."""
    activity: Activity = Activity()
    is_terminating: bool = False
    generation: int | None = None
    observed_generation: int | None = None
    settled_at: float | None = None
    """The last transition of any of its conditions."""
    spec: bytes | None = None
    """MessagePack of its `spec_values`. None in what release 0.1 stored."""
    last_change: SpecChange | None = None
    """The latest edit of the spec. The partition sets it by comparing each version with the previous one."""
    digests: bytes | None = None
    """MessagePack of its `template_digests`. None where they are unknown, or its template is never edited."""


class Fact(msgspec.Struct, array_like=True, omit_defaults=True, tag=0, gc=False):
    """Everything that is read from one version of one object. It replaces the previous version, including its links."""

    address: Address
    uid: str
    created: float | None
    version: Version
    root: RootFacts | None = None
    """It is None if the object gets no record."""
    links: tuple[Link, ...] = ()
    uses: tuple[Address, ...] = ()
    """The objects that it depends on, such as a Pod's Node."""
    copies: tuple[str, ...] = ()
    """The other shards that were sent this version, because it explains a root there."""
    is_conventional: bool = False
    """Its kind has no resolver or rule, so the object cannot be the top of another."""
    warning: EventFacts | None = None
    """It is set for an Event, whose only link leads to the object that the Event is about."""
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
        """Returns the facts in the object's link to itself."""
        for link in self.links:
            if link.target == self.address:
                return link.facts
        return None


Worth = tuple[bool, bool, float, str, str]
"""The order in which a crowded shard drops objects, lowest first.

It holds whether the object explains a problem, whether it exists, when it was last received, its address and its uid.
"""


class Tick(msgspec.Struct, array_like=True, tag=1, gc=False):
    """A marker which says that every event received before `time` has reached the partition.

    A tick fires the timers that are due and expires old rows, unless `crowded` or `rewinds` gives it another job.
    """

    time: float
    input_offsets: dict[int, int] = {}
    """For each input partition, by its origin, the offset below which all events have been routed."""
    crowded: dict[str, Worth] = {}
    """The shards that hold too many objects, each with the `Worth` up to which it must drop them."""
    clocks: dict[str, float] = {}
    """The time that each cluster has reached. The timers of any other cluster go by `time`."""
    rewinds: bool = False
    """A clock was ahead and has been corrected, so every later time in the table is set back to `time`."""
