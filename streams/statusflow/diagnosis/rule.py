"""The interface of a rule: what it declares, what it may look at, and the opinion that it gives."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum, auto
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
"""A record lists at most this many causes, so no rule needs to fetch more children from an index."""


class Opinion(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """What one rule concludes about one root. `merge` combines the opinions of all rules."""

    health: Health | None = None
    """Degraded, Suspended or Progressing."""
    since: float | None = None
    """When the root became Degraded, according to the objects' own timestamps."""
    despite_suspension: bool = False
    """Makes even a Suspended root Degraded, because the suspension is itself the problem."""
    available: bool | None = None

    leading: Sequence[Finding] = ()
    """These causes come before all others, and replace whatever the same container shows now."""
    causes: Sequence[Finding] = ()
    past: Sequence[Finding] = ()
    """These causes are in the past, and come last."""
    last_resort: Finding | None = None
    """The cause to show if the root is unhealthy or stuck and has no other cause."""
    is_last_resort_due: bool = False
    """Shows `last_resort` even though the root is neither unhealthy nor stuck."""
    unlisted: int = 0
    """The number of further causes that the rule knows of but does not return."""
    blamed: Sequence[Span] = ()
    """All the children behind the rule's causes, listed or not. Each of these indexes must declare a `code`."""
    over_before: float = 0
    """Pods that ended before this time do not explain the current problem. Failed and evicted Pods stay for long."""

    is_waiting: bool = False
    """The root waits for something that may never come, so it can become stuck."""
    advanced_at: float | None = None
    """When the root last made progress. The time until it is stuck starts again from then."""
    is_excused: bool = False
    """The root cannot become stuck, whatever other rules say."""
    crash: Finding | None = None
    """A crash that has just happened, and is announced as `container.failed`."""
    recent_crash: Finding | None = None
    """The crash that the record is marked with, whether or not it was announced."""
    wake_at: float | None = None
    """When to run the rule again. The runner sets this from the rule's calls to the clock."""


NO_OPINION = Opinion()


class Input(StrEnum):
    """The inputs that a rule can watch or consult, besides indexes and sums. The health can only be consulted."""

    ROOT = auto()
    """The root's own object and its resolver's verdict. A rule that watches this is awake for every root."""
    JOB = auto()
    """Like `ROOT`, but the rule is awake only for a kind that runs to completion."""
    SCHEDULE = auto()
    """Like `ROOT`, but the rule is awake only for a root that has started a scheduled run, such as a CronJob."""
    OWN_CAUSES = auto()
    """The causes in the resolver's verdict."""
    HEALTH = auto()
    """The health after the earlier rules. The rule is skipped while the root is healthy, unless it watches `ROOT`."""
    UNWELL = auto()
    """Like `HEALTH`, but the rule is skipped unless the health is Degraded or Failed."""


class IndexedChildren(Protocol):
    """A root's children, as a rule sees them.

    A rule cannot iterate over them. It can ask whether an index holds any, how many it holds, or for its first few.
    """

    def has(self, lookup: Lookup) -> bool: ...

    def first(self, index: Index[Any]) -> Child | None: ...

    def firsts(self, index: Index[Any], at_most: int = MAX_CAUSES, *, skip: int = 0) -> list[Child]: ...

    def count(self, index: Index[Any], up_to: Position | None = None) -> int: ...

    def position_at(self, index: Index[Any], number: int) -> Any:
        """Returns the position of the child with this number, counting from 0, or None if there is no such child."""

    def total(self, summed: Sum[Any]) -> int: ...


class Root(Protocol):
    """The fields that are read from every root, whatever its kind."""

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
        """The latest transition time among the root's conditions."""


class PodChange(msgspec.Struct, frozen=True, gc=False):
    child: Child
    time: float
    before: PodFacts | None
    """None if the Pod is new to this root."""
    after: PodFacts | None
    """None if the Pod has left this root, or was deleted and leaves no cause behind."""
    is_deleted: bool

    @property
    def is_leaving(self) -> bool:
        return self.is_deleted or bool(self.after and self.after.leaving)


class RuleContext(msgspec.Struct, Generic[S], gc=False):
    """Everything that a rule may look at. Times are in seconds, and come from the input instead of a clock."""

    kind: Kind
    root: Root
    root_time: float
    """When the root's own object last changed."""
    verdict: Verdict
    """The resolver's verdict. A rule may read its health, its reason and its causes."""
    children: IndexedChildren
    changes: Sequence[PodChange]
    """The Pods that just changed. When the root is first seen, these are all its Pods."""
    replaced: Sequence[PodChange]
    """When the root is first seen, the Pods that a newer Pod of the same name has already replaced."""
    first_seen: float
    now: float
    clock: Clock
    durations: Durations
    states: dict[str, bytes]
    """Every rule's state in its stored form. Use `state` and `state_of`."""
    health: Health
    """The verdict's health, merged with the opinions of the rules that have run so far."""
    state: S = None  # type: ignore[assignment]
    """This rule's state, which the rule may change."""

    @property
    def fails_together(self) -> bool:
        return self.kind.fails_together or self.root.activity.fails_together

    def state_of(self, rule: "Rule[T]") -> T:
        """Returns the state of another rule, which this rule must name in `after`."""
        return rule.unpack(self.states.get(rule.name))

    def lasted(self, index: Index[Any], seconds: float) -> int:
        """Returns how many children have been in a state for `seconds`. Their position must be the state's start."""
        if not self.children.has(index):
            return 0
        count = self.children.count(index, up_to=self.clock.proven - seconds)
        # The last child that has lasted gives the time of the change, and the next child sets the timer.
        for since in (self.children.position_at(index, count - 1), self.children.position_at(index, count)):
            if since is not None:
                self.clock.has_lasted(since, seconds)
        return count

    def degraded_after(self, index: Index[Any], seconds: float, *, despite_suspension: bool = False) -> Opinion:
        """Returns Degraded once a child has been in a state for `seconds`. The index must be as for `lasted`."""
        if not self.lasted(index, seconds):
            return NO_OPINION
        since = self.children.position_at(index, 0)
        return Opinion(health=Health.DEGRADED, since=since, despite_suspension=despite_suspension)


@dataclass(frozen=True, eq=False)
class Rule(Generic[S]):
    """One rule of the diagnosis. Its module also declares its reasons, as `model.reasons` describes."""

    name: str
    """The rule's state is stored under this name, so the name must never change."""
    evaluate: Callable[[RuleContext[S]], Opinion] | None = None
    """Must be pure. A second call with the same input must return the same opinion and leave the state unchanged."""
    _: KW_ONLY
    reads: Sequence[Part[Any]] = ()
    follows: Sequence[Reference | Search] = ()
    joins: Sequence[Join[Any]] = ()
    watches: Sequence["Lookup | SumChange | Input | Rule[Any]"] = ()
    """The inputs that wake the rule.

    `evaluate` is skipped while all of these are empty and the rule has no state. Otherwise it runs when one of them
    changes. Naming another rule here means watching that rule's state. A Pod in `changes` wakes this rule only if the
    Pod was or is in one of the rule's indexes or sums.
    """
    consults: Sequence[Lookup | SumChange | Input] = ()
    """The other inputs of `evaluate`. A change in one of them runs the rule again, but only if the rule is awake."""
    state: type[S] | None = None
    """A struct whose fields all have defaults and are stored by name. Each float in it must be a time."""
    after: Sequence["Rule[Any]"] = ()
    """The rules whose state or joins this rule needs."""

    def __post_init__(self) -> None:
        if Input.HEALTH in self.watches or Input.UNWELL in self.watches:
            raise ValueError(f"the rule {self.name!r} may consult the health, but cannot watch it")

    def unpack(self, stored: bytes | None) -> S:
        if self.state is None:
            return None  # type: ignore[return-value]
        return _decoder(self.state)(stored) if stored else self.state()


class RuleState(msgspec.Struct, omit_defaults=True, gc=False):
    """The base class for what a rule remembers about one root. A state that equals its defaults is not stored."""


_decoder: Callable[[Any], Any] = cache(lambda state: msgspec.msgpack.Decoder(state).decode)
_pack = msgspec.msgpack.Encoder().encode
_EMPTY_STATE = _pack({})


def with_state(states: dict[str, bytes], name: str, state: RuleState) -> dict[str, bytes]:
    """Returns `states` with this rule's state updated. If nothing changed, it returns the same dictionary object."""
    if (packed := _pack(state)) == states.get(name, _EMPTY_STATE):
        return states
    others = {other: stored for other, stored in states.items() if other != name}
    return others if packed == _EMPTY_STATE else dict(sorted({**others, name: packed}.items()))
