"""What a child tells a root, and how a resolver sees that child."""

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
"""It starts the stored name of a part that is only remembered or looked up."""


class ChildFacts(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """Base for what a child tells a root.

    A subclass is stored under its tag, and its fields are stored by name. So a field with a default can be added or
    removed at any place, without a new format.
    """

    parts: dict[str, bytes] | None = None
    """What the rules of the diagnosis have read of the object, under the name of each part."""
    causes: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()
    """The rules add these from Events. The time of each is the start of the state that it explains."""
    latest_event: EventFacts | None = None
    """Of an object that is no Pod. The rules add this too."""
    holds: bool = False
    """A queue keeps the root waiting on purpose, so the root is Suspended and never stuck."""

    rises: ClassVar[bool] = False
    """The owners of its owner are told too, up the chain."""
    tells_users: ClassVar[bool] = False
    """So are the roots that use its owner."""
    is_listed: ClassVar[bool] = True
    """Going through a root's children finds it, as plugins do to find Pods. Otherwise only an index does."""

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        raise NotImplementedError

    @property
    def last_causes(self) -> tuple[Finding, ...]:
        """Its causes, or those that it had before it stopped showing any."""
        return self.causes

    @property
    def is_plain(self) -> bool:
        """No rule has anything to add to these facts, unless an Event or a used object gives it something."""
        return not (self.has_news or self.causes)

    @property
    def may_be_in_trouble(self) -> bool:
        """Only then is a part or a reference with an `only_for` asked whether it applies."""
        return bool(self.causes)

    @property
    def has_news(self) -> bool:
        """A rule has read something of the object that may matter to it, or to those that refer to it."""
        return self.parts is not None and any(name[0] != NO_NEWS for name in self.parts)

    @property
    def is_ordinary(self) -> bool:
        """It is a Pod that is only starting, running or done. Most events are of such Pods."""
        return False

    @property
    def stage(self) -> Hashable:
        """Of ordinary facts: all that a routine index or sum may look at. Their answers are cached by it."""
        raise NotImplementedError

    def following(self, earlier: Self, time: float) -> Self:
        """These facts, reported at `time`, with whatever they inherit from the same object's earlier ones."""
        return self

    def for_schedule(self) -> "ChildFacts | None":
        """What it tells a CronJob or the like, below which its chain ends. It is only asked if it is not plain."""
        return None

    def shared(self) -> Self:
        """An equal value, which many rows may hold. Facts are never changed once a row holds them."""
        return self

    def remains(self) -> Self | None:
        """What is still of use once the child is deleted. It lasts while it is among the first ten of an index."""
        return None


class PartFacts(ChildFacts, tag="parts"):
    """Of an object that has nothing to tell but what the rules read of it, such as a Node or a claim."""

    is_listed: ClassVar[bool] = False

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        return cls()

    def shared(self) -> Self:
        """Each partition has a copy of each Node, and most have nothing to tell."""
        shared: Self = _shared_parts(tuple(self.parts.items()) if self.parts else ())
        return shared

    def remains(self) -> Self | None:
        return self if self.parts else None


@lru_cache(maxsize=1024)
def _shared_parts(parts: tuple[tuple[str, bytes], ...]) -> Any:
    return PartFacts(parts={intern(name): packed for name, packed in parts} or None)


class EventsOnly(ChildFacts, tag="events"):
    """Stands in for an object that tells its roots nothing itself, once there are Events about it. It is not stored."""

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
    """Grows in the order in which children were first seen."""
    address: str = ""

    def with_origin(self, *findings: Finding) -> list[Finding]:
        """The findings, each with this child as its origin."""
        node, revision = getattr(self.facts, "node", ""), getattr(self.facts, "revision", "")
        origin = Origin(self.kind, self.name, self.address, self.uid, node, revision)
        return [msgspec.structs.replace(finding, origin=origin) for finding in findings]


class Children(Protocol):
    """The children that count for the root."""

    def __iter__(self) -> Iterator[Child]:
        """Every one that exists. A root can have thousands, so prefer an index."""

    def ranked(self, index: Index[Any]) -> Iterable[Child]:
        """All that are in the index, in its order."""

    def first(self, index: Index[Any]) -> Child | None: ...
