"""The interface of a rule: what it declares, what it may look at, and the opinion that it gives."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from functools import cache
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from statusflow.diagnosis.inputs import Join, Part, Reference, Search
from statusflow.kinds.activity import Activity
from statusflow.kinds.children.facts import Child
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index, Lookup, Position, Span, Sum, SumChange
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.clock import Clock, Durations
from statusflow.kinds.declaration import Kind
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

S = TypeVar("S")
T = TypeVar("T")

MAX_CAUSES = 10
"""A record lists at most this many causes, so no rule needs more children of an index."""


class Opinion(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """What one rule makes of one root. `merge` says how opinions are combined."""

    health: Health | None = None
    """Degraded, Suspended or Progressing."""
    since: float | None = None
    """When the objects say that it became Degraded."""
    despite_suspension: bool = False
    """Its being Suspended is the very fault, so that does not excuse it."""
    available: bool | None = None

    leading: Sequence[Finding] = ()
    """These come before all other causes, and replace whatever the same container shows now."""
    causes: Sequence[Finding] = ()
    past: Sequence[Finding] = ()
    """These are over, and come last."""
    last_resort: Finding | None = None
    """The cause of a root that is unwell or stuck, if nothing else gives one."""
    is_last_resort_due: bool = False
    """The last resort may be shown already, although the root is neither unwell nor stuck."""
    unlisted: int = 0
    """How many more causes it knows of."""
    blamed: Sequence[Span] = ()
    """All the children that give it a cause, listed or not. Each of these indexes must declare a `code`."""
    over_before: float = 0
    """Failed and evicted Pods linger. What ended before this time does not explain the present trouble."""

    is_waiting: bool = False
    """The root waits for something that may never come, so it can become stuck."""
    advanced_at: float | None = None
    """When it last came closer to what it waits for. The wait starts again from then."""
    is_excused: bool = False
    """It cannot become stuck, whatever other rules say."""
    crash: Finding | None = None
    """A crash that has just happened, and is announced as `container.failed`."""
    recent_crash: Finding | None = None
    """The crash that the record is marked with, whether or not it was announced."""
    wake_at: float | None = None
    """The runner sets it from what the rule asked the clock."""


NO_OPINION = Opinion()


class Input(StrEnum):
    """What a rule can watch or consult besides indexes and sums. The health can only be consulted."""

    ROOT = "The root's own object and its resolver's verdict. A rule that watches it never rests."
    JOB = "The same, but only for a kind that runs to completion."
    SCHEDULE = "The same, but only for a root that has started a run at a set time."
    OWN_CAUSES = "The causes that the resolver gives itself."
    HEALTH = "The health that the earlier rules come to. Unless it watches ROOT, the rule rests while all is well."
    UNWELL = "The same health. The rule rests unless that is Degraded or Failed."


class IndexedChildren(Protocol):
    """A rule cannot go through a root's children. It can ask for any, a count, or the first few of an index."""

    def has(self, lookup: Lookup) -> bool: ...

    def first(self, index: Index[Any]) -> Child | None: ...

    def firsts(self, index: Index[Any], at_most: int = MAX_CAUSES, *, skip: int = 0) -> list[Child]: ...

    def count(self, index: Index[Any], up_to: Position | None = None) -> int: ...

    def position_at(self, index: Index[Any], number: int) -> Any:
        """That of the child which stands there, counting from 0. None if there is none."""

    def total(self, summed: Sum[Any]) -> int: ...


class Root(Protocol):
    """What is read of every root alike."""

    @property
    def activity(self) -> Activity: ...
    @property
    def is_terminating(self) -> bool: ...
    @property
    def generation(self) -> int | None: ...
    @property
    def observed_generation(self) -> int | None: ...
    @property
    def settled_at(self) -> float | None:
        """The last transition of any of its conditions."""


class PodChange(msgspec.Struct, frozen=True, gc=False):
    child: Child
    time: float
    before: PodFacts | None
    """None if it is new to this root."""
    after: PodFacts | None
    """None if it has left this root, or is deleted and has nothing more to tell."""
    is_deleted: bool

    @property
    def is_leaving(self) -> bool:
        return self.is_deleted or bool(self.after and self.after.leaving)


class RuleContext(msgspec.Struct, Generic[S], gc=False):
    """All that a rule may look at. Times are those of reports, in seconds."""

    kind: Kind
    root: Root
    root_time: float
    """When the root's own object last changed."""
    verdict: Verdict
    """A rule may read its health, its reason and its causes."""
    children: IndexedChildren
    changes: Sequence[PodChange]
    """The Pods that just changed. At first sight these are all of them."""
    replaced: Sequence[PodChange]
    """At first sight, the Pods that a namesake has replaced already."""
    first_seen: float
    now: float
    clock: Clock
    durations: Durations
    states: dict[str, bytes]
    """Every rule's state in its stored form. Use `state` and `state_of`."""
    health: Health
    """The verdict's, merged with the opinions that were given so far."""
    state: S = None  # type: ignore[assignment]
    """The rule's own. It may change it."""

    @property
    def fails_together(self) -> bool:
        return self.kind.fails_together or self.root.activity.fails_together

    def state_of(self, rule: "Rule[T]") -> T:
        """Gives the state of another rule, which this one must name in `after`."""
        return rule.unpack(self.states.get(rule.name))

    def lasted(self, index: Index[Any], seconds: float) -> int:
        """For an index that is ordered by the start of a state: how many children have been in it for that long."""
        if not self.children.has(index):
            return 0
        count = self.children.count(index, up_to=self.clock.proven - seconds)
        # The last child that has lasted dates the change, and the next one sets the timer.
        for since in (self.children.position_at(index, count - 1), self.children.position_at(index, count)):
            if since is not None:
                self.clock.has_lasted(since, seconds)
        return count

    def degraded_after(self, index: Index[Any], seconds: float, *, despite_suspension: bool = False) -> Opinion:
        """For the same sort of index: Degraded since its first child's state began, once that has lasted."""
        if not self.lasted(index, seconds):
            return NO_OPINION
        since = self.children.position_at(index, 0)
        return Opinion(health=Health.DEGRADED, since=since, despite_suspension=despite_suspension)


@dataclass(frozen=True, eq=False)
class Rule(Generic[S]):
    """Its reasons are declared in its file, as `model.reasons` describes."""

    name: str
    """Its state is stored under this name, so it never changes."""
    evaluate: Callable[[RuleContext[S]], Opinion] | None = None
    """A pure function. Called again with nothing changed, it must give the same opinion and leave its state alone."""
    _: KW_ONLY
    reads: Sequence[Part[Any]] = ()
    follows: Sequence[Reference | Search] = ()
    joins: Sequence[Join[Any]] = ()
    watches: Sequence["Lookup | SumChange | Input | Rule[Any]"] = ()
    """`evaluate` rests while all of these are empty and it has no state. Otherwise it runs when one of them changes.

    A rule among them stands for its state. A Pod in `changes` wakes this rule only if that Pod was or is in one of
    its indexes or sums.
    """
    consults: Sequence[Lookup | SumChange | Input] = ()
    """All else that it looks at. A change of these runs it again too, unless it rests."""
    state: type[S] | None = None
    """A struct whose fields all have defaults, and are stored by name. Each float in it must be a time."""
    after: Sequence["Rule[Any]"] = ()
    """The rules whose state or whose joins it needs."""

    def __post_init__(self) -> None:
        if Input.HEALTH in self.watches or Input.UNWELL in self.watches:
            raise ValueError(f"the rule {self.name!r} may consult the health, but cannot watch it")

    def unpack(self, stored: bytes | None) -> S:
        if self.state is None:
            return None  # type: ignore[return-value]
        return _decoder(self.state)(stored) if stored else self.state()


class RuleState(msgspec.Struct, omit_defaults=True, gc=False):
    """Base for what a rule remembers of one root. A state that has only its defaults is not stored."""


_decoder: Callable[[Any], Any] = cache(lambda state: msgspec.msgpack.Decoder(state).decode)
_pack = msgspec.msgpack.Encoder().encode
_EMPTY_STATE = _pack({})


def with_state(states: dict[str, bytes], name: str, state: RuleState) -> dict[str, bytes]:
    """The very same dictionary if that state is in it already."""
    if (packed := _pack(state)) == states.get(name, _EMPTY_STATE):
        return states
    others = {other: stored for other, stored in states.items() if other != name}
    return others if packed == _EMPTY_STATE else dict(sorted({**others, name: packed}.items()))
