"""How a rule declares the objects that it reads and the references that it follows, and how it gets the results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar

import msgspec

from statusflow.ingest.events import GroupKind, WatchEvent
from statusflow.kinds.children.event_facts import EventFacts
from statusflow.kinds.children.evidence import Evidence, Topic
from statusflow.kinds.children.facts import NO_NEWS, ChildFacts
from statusflow.kinds.declaration import Reads

P = TypeVar("P")
F = TypeVar("F", bound=ChildFacts)

MAX_FOUND = 10
"""A search returns at most this many objects for each key. They are the first by kind and name."""
SEARCH_MARK = "~"
ANY = ""
"""A search for this key only shows whether any such object exists. A change in one does not run the join again."""


@dataclass(frozen=True, eq=False)
class Part(Generic[P]):
    """A value that a rule extracts from each object of some kinds. It is stored with the object's facts."""

    name: str
    """The value is stored under this name, so the name must never change."""
    kinds: Sequence[GroupKind]
    type: type[P]
    """A frozen struct. You can add a field with a default at any time."""
    read: Callable[[WatchEvent], P | None]
    """Returns None if there is nothing to report. That should be the usual result, because None takes no memory."""
    fields: Reads
    """The fields that `read` looks at. The collector sends only declared fields."""
    _: KW_ONLY
    only_for: Callable[[Any], object] | None = None
    """If set, the part is read only from objects whose facts are `may_be_in_trouble` and pass this test."""
    following: Callable[[P, P | None, float], P] | None = None
    """Adds what the value inherits, given the new value, the previous value and the time. Pods do not support it."""
    is_news: Callable[[P], object] | None = None
    """If this returns false, the value alone does not run the joins of its object or of the objects that refer to it.
    """
    key: Callable[[str, P], str | None] | None = None
    """Returns the key under which a `Search` finds the object, given the object's name and the value."""

    def of(self, facts: ChildFacts) -> P | None:
        packed = facts.parts and (facts.parts.get(self.name) or facts.parts.get(NO_NEWS + self.name))
        return _unpack(self.type, packed) if packed else None  # type: ignore[arg-type]

    def stored_name(self, value: P) -> str:
        return self.name if not self.is_news or self.is_news(value) else NO_NEWS + self.name

    def search_name(self, key: str) -> tuple[GroupKind, str]:
        """A search is stored as a reference to a name that no real object can have."""
        return self.kinds[0], f"{SEARCH_MARK}{self.name.replace(' ', '-')}.{key}"


def dated(part: P, earlier: P | None, time: float) -> P:
    """A `following` function that sets the part's field `since` to the time when its other fields last changed."""
    new: Any = part
    old: Any = earlier
    if not old:
        return part
    is_same = msgspec.structs.replace(new, since=old.since) == old
    result: P = old if is_same else msgspec.structs.replace(new, since=time)
    return result


@lru_cache(maxsize=1024)
def _unpack(type: Any, packed: bytes) -> Any:
    return msgspec.msgpack.decode(packed, type=type)


@dataclass(frozen=True, eq=False)
class Reference:
    """A link from an object to the objects that it names. They are in its namespace, unless their kind is shared."""

    source: GroupKind
    target: GroupKind
    names: Callable[[WatchEvent], Iterable[str]]
    fields: Reads
    """The fields that `names` looks at."""
    only_for: Callable[[Any], object] | None = None
    """Works like `Part.only_for`. A reference that is not followed takes no memory."""


@dataclass(frozen=True, eq=False)
class Search:
    """A link from an object to the objects whose `part` has one of its `keys`.

    They are in its namespace, unless their kind is shared. A search works only for a source whose facts are not
    `is_plain`.
    """

    source: GroupKind
    part: Part[Any]
    keys: Callable[[WatchEvent], Iterable[str]]
    fields: Reads
    """The fields that `keys` looks at."""
    only_for: Callable[[Any], object] | None = None
    """Works like `Part.only_for`."""


class Referenced(msgspec.Struct, gc=False):
    """An object that a reference leads to."""

    kind: GroupKind
    name: str
    facts: ChildFacts
    events: Sequence[EventFacts]
    evidence: Sequence[Evidence]
    is_found: bool = False
    """True if a search found the object, and False if a reference names it."""


class Related(msgspec.Struct, gc=False):
    """Everything that a join may look at besides the child's own facts."""

    events: Sequence[EventFacts]
    """The latest Event of each reason about the child, oldest first."""
    evidence: Sequence[Evidence]
    """The latest evidence of each topic about the child or one of its containers."""
    referenced: Sequence[Referenced]

    def follow(self, reference: Reference) -> Iterator[Referenced]:
        """Returns the objects that the reference names, except those that statusflow has not seen."""
        return (one for one in self.referenced if one.kind == reference.target and not one.is_found)

    def find(self, part: Part[P]) -> list[tuple[Referenced, P]]:
        """Returns the objects that the searches for this part found, each with its value of the part."""
        found = {(one.kind, one.name): one for one in self.referenced if one.is_found and one.kind in part.kinds}
        return [(one, value) for one in found.values() if (value := part.of(one.facts))]

    def evidence_of(self, topic: Topic, container: str | None = None) -> Evidence | None:
        return evidence_in(self.evidence, topic, container)


def evidence_in(evidence: Iterable[Evidence], topic: Topic, container: str | None = None) -> Evidence | None:
    return next((one for one in evidence if (one.topic, one.container) == (topic, container or "")), None)


@dataclass(frozen=True, eq=False)
class Join(Generic[F]):
    """Extends a child's facts with what its Events and related objects show. The result is never stored.

    A join runs when one of those inputs changes. It is skipped for a child whose facts are `is_plain`, unless that
    child has an Event or refers to an object with a part.
    """

    of: type[F]
    apply: Callable[[F, Related], None]
    """Gets a shallow copy of the facts, and may set that copy's fields."""
