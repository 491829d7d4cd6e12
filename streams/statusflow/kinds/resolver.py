"""The interface of a resolver, built in or plugged in.

A resolver has two pure halves. `read` runs in the route agent and cuts an object down to its facts. `resolve` runs in
the resolve agent whenever those facts or a child's change, and gives the verdict. Broken Pods, the ranking of their
causes and change detection are the engine's work, the same for every kind.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from sys import intern
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.clock import Clock, Durations
from statusflow.model.health import Health
from statusflow.model.wire import Cause as Cause

F = TypeVar("F")
M = TypeVar("M")

Rank = float | tuple[float, float]
"""Of one form within a mark."""


class Verdict(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a resolver makes of a root."""

    status: str
    health: Health
    reason: str
    message: str = ""
    details: dict[str, Any] = {}
    causes: tuple[Cause, ...] = ()
    """Listed before the causes of the root's Pods."""


class ChildFacts(msgspec.Struct, array_like=True, gc=False):
    """Base for what a child tells a root. Subclasses are stored under their tag, field by field in order."""

    rises: ClassVar[bool] = False
    """The owners of its owner are told too, up the chain."""
    tells_users: ClassVar[bool] = False
    """So are the roots that use its owner."""
    is_listed: ClassVar[bool] = True
    """Going through a root's children finds it, as plugins do to find Pods. Else only its marks do."""

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        raise NotImplementedError

    def marks(self) -> Iterable[tuple[str, Rank]]:
        """The (mark, rank) pairs under which resolvers find this child without scanning its siblings."""
        return ()

    def tallies(self) -> Iterable[tuple[str, int]]:
        """The (name, amount) pairs that are summed over the root's children."""
        return ()

    def following(self, earlier: Self, time: float) -> Self:
        """These facts, reported at `time`, with whatever they inherit from the same object's earlier ones."""
        return self

    def joined(self, warnings: Sequence["WarningFacts"], used: Sequence["Used"]) -> Self:
        """These facts in the light of the object's Warning Events and of what it uses. It must not change them."""
        return self

    def shared(self) -> Self:
        """An equal value, which many rows may hold. Facts are never changed once a row holds them."""
        return self

    def remains(self) -> Self | None:
        """What is still of use once the child is deleted. It lasts while it is among the first ten of a mark."""
        return None


# Past a burst, client-go sends one Event about an object in this time, so the latest can be that much too old.
_THROTTLED_SECONDS = 300


class WarningFacts(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The latest Warning Event of one reason about one object. Stored, field by field in order."""

    reason: str
    message: str
    first: float | None
    last: float | None
    container: str | None = None
    probe: str | None = None
    """`liveness`, `readiness` or `startup`."""

    def is_about(self, since: float | None) -> bool:
        """Whether it can explain a state that began then. Its row lasts as long as its object, which may be years."""
        return since is None or self.last is None or self.last >= since - _THROTTLED_SECONDS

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


Used = tuple[str, ChildFacts]
"""The name of an object that another depends on, and what it says of itself."""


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


class Children(Protocol):
    """The children that count for the root."""

    def __iter__(self) -> Iterator[Child]:
        """Every one that exists. A root can have thousands, so prefer a mark."""

    def marked(self, mark: str) -> Iterator[Child]:
        """Those with this mark, by rank and then by name."""

    def first(self, mark: str) -> Child | None: ...


@dataclass(frozen=True, slots=True)
class Intent:
    """An action for each target. The engine publishes it once per target and round."""

    action: str
    round: int
    targets: Iterable[Child]
    fields: Mapping[str, str]


@dataclass(slots=True)
class Context(Generic[M]):
    """What `resolve` may look at besides the root's facts, and where it leaves what is not its verdict."""

    children: Children
    touched: Iterable[Child]
    """The children that just changed; all of them if the root did."""
    now: float
    """The time that the root's cluster has reached, or that of the timer which woke it."""
    ticked: bool
    """A timer woke it. Only that proves that `now` has passed with no event still on its way."""
    memory: M | None
    """What this resolver left here last time, for this uid."""
    wake_at: float | None = None
    """Set it to be ticked at that time."""
    intents: list[Intent] = field(default_factory=list)
    milestones: list[dict[str, Any]] = field(default_factory=list)
    clock: Clock = field(default_factory=Clock)
    """For a state whose start the object tells. Unlike `wake_at`, the end of a recording does not cut it short."""
    durations: Durations = field(default_factory=Durations)


@dataclass(frozen=True)
class Resolver(Generic[F, M]):
    name: str
    """Stored with the facts, so it never changes."""
    facts: type[F]
    """Any type that msgspec can store."""
    read: Callable[[WatchEvent], F]
    resolve: Callable[[F, Context[M]], Verdict]
    memory: type[M] | None = None
