"""The facts that a child gives to a root, and the form in which a resolver sees that child."""

from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from sys import intern
from typing import Any, ClassVar, Protocol, Self

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.event_facts import EventFacts
from statusflow.kinds.children.findings import Finding, Origin
from statusflow.kinds.children.indexes import Index

NO_NEWS = "."
"""The prefix of a part's stored name if the part is only remembered or looked up, and so starts no join."""


class ChildFacts(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """The base class for the facts that a child gives to a root.

    A subclass is stored under its tag, and its fields are stored by name. So you can add or remove a field with a
    default anywhere, without a new format.
    """

    parts: dict[str, bytes] | None = None
    """The values that the rules have read from the object, under the name of each `Part`."""
    causes: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()
    """The rules add these from Events. Each finding's time is the start of the state that it explains."""
    latest_event: EventFacts | None = None
    """The latest Warning Event of an object other than a Pod. A rule adds this too."""
    holds: bool = False
    """A queue keeps the root waiting on purpose, so the root is Suspended and never stuck."""

    rises: ClassVar[bool] = False
    """The facts also reach the owner's owners, all the way up."""
    tells_users: ClassVar[bool] = False
    """The facts also reach the roots that use the owner."""
    is_listed: ClassVar[bool] = True
    """Iterating over a root's children yields this child, as plugins expect of Pods.

    Otherwise only an index finds it.
    """

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        raise NotImplementedError

    @property
    def last_causes(self) -> tuple[Finding, ...]:
        """The child's causes, or its previous causes if it has stopped showing any."""
        return self.causes

    @property
    def is_plain(self) -> bool:
        """No rule can add to these facts, unless the child has an Event or refers to an object with a part."""
        return not (self.has_news or self.causes)

    @property
    def may_be_in_trouble(self) -> bool:
        """The `only_for` test of a part or a reference is called only if this is true."""
        return bool(self.causes)

    @property
    def has_news(self) -> bool:
        """A rule has read a part of the object that may matter to it, or to the objects that refer to it."""
        return self.parts is not None and any(name[0] != NO_NEWS for name in self.parts)

    @property
    def is_ordinary(self) -> bool:
        """The child is a Pod that is simply starting, running or finished. Most events are about such Pods."""
        return False

    @property
    def stage(self) -> Hashable:
        """All that a routine index or sum may look at in ordinary facts. Their results are cached under this key."""
        raise NotImplementedError

    def following(self, earlier: Self, time: float) -> Self:
        """Returns these facts, reported at `time`, with what they inherit from the object's earlier facts."""
        return self

    def for_schedule(self) -> "ChildFacts | None":
        """Returns the facts for a CronJob or similar owner above the child's run. It is not called for plain facts."""
        return None

    def shared(self) -> Self:
        """Returns an equal value that many rows can share. Facts never change once a row holds them."""
        return self

    def remains(self) -> Self | None:
        """Returns the facts to keep after the child's deletion.

        They last while they are in the first ten of an index.
        """
        return None


class PartFacts(ChildFacts, tag="parts"):
    """The facts of an object that has only the parts that rules read from it, such as a Node or a claim."""

    is_listed: ClassVar[bool] = False

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        return cls()

    def shared(self) -> Self:
        """Shares equal facts, because every partition has a copy of every Node and most Nodes have equal parts."""
        shared: Self = _shared_parts(tuple(self.parts.items()) if self.parts else ())
        return shared

    def remains(self) -> Self | None:
        return self if self.parts else None


@lru_cache(maxsize=1024)
def _shared_parts(parts: tuple[tuple[str, bytes], ...]) -> Any:
    return PartFacts(parts={intern(name): packed for name, packed in parts} or None)


class EventsOnly(ChildFacts, tag="events"):
    """A placeholder for an object that has Events but gives its roots no facts of its own. It is not stored."""

    rises: ClassVar[bool] = True
    is_listed: ClassVar[bool] = False


class Child(msgspec.Struct, gc=False):
    """One object, as one root sees it."""

    kind: str
    namespace: str
    name: str
    uid: str
    created: float | None
    facts: Any
    arrival: int
    """Increases in the order in which children were first seen."""
    address: str = ""

    def with_origin(self, *findings: Finding) -> list[Finding]:
        """Returns the findings, each with this child as its origin."""
        node, revision = getattr(self.facts, "node", ""), getattr(self.facts, "revision", "")
        origin = Origin(self.kind, self.name, self.address, self.uid, node, revision)
        return [msgspec.structs.replace(finding, origin=origin) for finding in findings]


class Children(Protocol):
    """The children that count for the root."""

    def __iter__(self) -> Iterator[Child]:
        """Yields every existing child. A root can have thousands, so prefer an index."""

    def ranked(self, index: Index[Any]) -> Iterable[Child]:
        """Returns all the children in the index, in its order."""

    def first(self, index: Index[Any]) -> Child | None: ...
