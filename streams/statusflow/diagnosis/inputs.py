"""What a rule can declare that it reads of objects, and how it is shown them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar

import msgspec

from statusflow.ingest.events import GroupKind, WatchEvent
from statusflow.kinds.children.event_facts import EventFacts
from statusflow.kinds.children.evidence import Evidence
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.declaration import Reads

P = TypeVar("P")
F = TypeVar("F", bound=ChildFacts)


@dataclass(frozen=True, eq=False)
class Part(Generic[P]):
    """What a rule reads of each object of one kind. It travels with the object's facts, under its own name."""

    name: str
    """It is stored, so it never changes."""
    kind: GroupKind
    type: type[P]
    """A frozen struct. A field with a default can be added to it at any time."""
    read: Callable[[WatchEvent], P | None]
    """None where there is nothing to tell. That should be the usual answer, because it takes no memory."""
    fields: Reads
    """What `read` looks at. The collector sends no field that nobody declares."""
    only_for: Callable[[Any], bool] | None = None
    """A quick test of the object's facts. Where it fails, the part is not read."""

    def of(self, facts: ChildFacts) -> P | None:
        packed = facts.parts and facts.parts.get(self.name)
        return _unpack(self.type, packed) if packed else None  # type: ignore[arg-type]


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


class Referenced(msgspec.Struct, gc=False):
    """An object that a reference leads to."""

    kind: GroupKind
    name: str
    facts: ChildFacts
    events: Sequence[EventFacts]
    evidence: Sequence[Evidence]


class Related(msgspec.Struct, gc=False):
    """All that a join may look at besides the child's own facts."""

    events: Sequence[EventFacts]
    """The latest of each reason about the child, oldest first."""
    evidence: Sequence[Evidence]
    """The latest of each topic about the child, or about each of its containers."""
    referenced: Sequence[Referenced]

    def follow(self, reference: Reference) -> Iterator[Referenced]:
        """Only the objects that have been seen."""
        return (one for one in self.referenced if one.kind == reference.target)


@dataclass(frozen=True, eq=False)
class Join(Generic[F]):
    """Adds to a child's facts what its Events and the objects that it refers to tell. The result is never stored.

    It runs when one of those changes. It is passed over for a child whose facts are plain, as long as that child has no
    Event and refers to no object with a part.
    """

    of: type[F]
    apply: Callable[[F, Related], None]
    """It is given a shallow copy, whose fields it may set."""
