"""What a rule can declare that it reads of objects, and how it is shown them."""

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
"""A search gives this many objects for each key: the first by kind and name."""
SEARCH_MARK = "~"
ANY = ""
"""A search under this key only tells whether there is any such object. Its join is not run for a change of one."""


@dataclass(frozen=True, eq=False)
class Part(Generic[P]):
    """What a rule reads of each object of some kinds. It travels with the object's facts, under its own name."""

    name: str
    """It is stored, so it never changes."""
    kinds: Sequence[GroupKind]
    type: type[P]
    """A frozen struct. A field with a default can be added to it at any time."""
    read: Callable[[WatchEvent], P | None]
    """None where there is nothing to tell. That should be the usual answer, because it takes no memory."""
    fields: Reads
    """What `read` looks at. The collector sends no field that nobody declares."""
    _: KW_ONLY
    only_for: Callable[[Any], object] | None = None
    """A test of the facts of an object that `may_be_in_trouble`. The part is read only of one that passes."""
    following: Callable[[P, P | None, float], P] | None = None
    """Given the part, that of the version before and the time, it adds what is inherited. It is not for Pods."""
    is_news: Callable[[P], object] | None = None
    """Where this fails, the part gives no reason to run the joins of its object, or of those that refer to it."""
    key: Callable[[str, P], str | None] | None = None
    """Given the object's name and the part, it gives the key under which a `Search` finds the object."""

    def of(self, facts: ChildFacts) -> P | None:
        packed = facts.parts and (facts.parts.get(self.name) or facts.parts.get(NO_NEWS + self.name))
        return _unpack(self.type, packed) if packed else None  # type: ignore[arg-type]

    def stored_name(self, value: P) -> str:
        return self.name if not self.is_news or self.is_news(value) else NO_NEWS + self.name

    def search_name(self, key: str) -> tuple[GroupKind, str]:
        """A search is stored as a reference to a name that no real object can have."""
        return self.kinds[0], f"{SEARCH_MARK}{self.name.replace(' ', '-')}.{key}"


def dated(part: P, earlier: P | None, time: float) -> P:
    """A `following` for a part with a field `since`, which then tells when the rest of the part last changed."""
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
    """One hop from an object to others that it names. They are in its namespace, unless their kind is shared."""

    source: GroupKind
    target: GroupKind
    names: Callable[[WatchEvent], Iterable[str]]
    fields: Reads
    """What `names` looks at."""
    only_for: Callable[[Any], object] | None = None
    """As for a part. A reference that is not followed takes no memory."""


@dataclass(frozen=True, eq=False)
class Search:
    """One hop from an object to others that it does not name: those whose part has one of some keys.

    They are in its namespace, unless their kind is shared. It is only for an object whose own facts are not plain.
    """

    source: GroupKind
    part: Part[Any]
    keys: Callable[[WatchEvent], Iterable[str]]
    fields: Reads
    """What `keys` looks at."""
    only_for: Callable[[Any], object] | None = None
    """As for a reference."""


class Referenced(msgspec.Struct, gc=False):
    """An object that a reference leads to."""

    kind: GroupKind
    name: str
    facts: ChildFacts
    events: Sequence[EventFacts]
    evidence: Sequence[Evidence]
    is_found: bool = False
    """A search found it."""


class Related(msgspec.Struct, gc=False):
    """All that a join may look at besides the child's own facts."""

    events: Sequence[EventFacts]
    """The latest of each reason about the child, oldest first."""
    evidence: Sequence[Evidence]
    """The latest of each topic about the child, or about each of its containers."""
    referenced: Sequence[Referenced]

    def follow(self, reference: Reference) -> Iterator[Referenced]:
        """Only the objects that have been seen."""
        return (one for one in self.referenced if one.kind == reference.target and not one.is_found)

    def find(self, part: Part[P]) -> list[tuple[Referenced, P]]:
        """What the searches for this part have found, each with its part."""
        found = {(one.kind, one.name): one for one in self.referenced if one.is_found and one.kind in part.kinds}
        return [(one, value) for one in found.values() if (value := part.of(one.facts))]

    def evidence_of(self, topic: Topic, container: str | None = None) -> Evidence | None:
        return evidence_in(self.evidence, topic, container)


def evidence_in(evidence: Iterable[Evidence], topic: Topic, container: str | None = None) -> Evidence | None:
    return next((one for one in evidence if (one.topic, one.container) == (topic, container or "")), None)


@dataclass(frozen=True, eq=False)
class Join(Generic[F]):
    """Adds to a child's facts what its Events and the objects that it refers to tell. The result is never stored.

    It runs when one of those changes. It is passed over for a child whose facts are plain, as long as that child has no
    Event and refers to no object with a part.
    """

    of: type[F]
    apply: Callable[[F, Related], None]
    """It is given a shallow copy, whose fields it may set."""
