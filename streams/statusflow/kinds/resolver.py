"""The interface of a resolver, whether it is built in or comes from a plugin.

A resolver has two pure functions. `read` runs in the route agent and reduces an object to its facts. `resolve` runs in
the resolve agent whenever those facts or a child's facts change, and returns the verdict. The engine handles broken
Pods, the order of causes and change detection in the same way for every kind.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.facts import Child, Children
from statusflow.kinds.clock import Clock, Durations
from statusflow.model.health import Health
from statusflow.model.wire import Cause as Cause
from statusflow.model.wire import CauseSubject

F = TypeVar("F")
M = TypeVar("M")


OwnWords = tuple[str, str]
"""A reason and a message."""


class Verdict(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A resolver's conclusion about a root."""

    status: str
    health: Health
    reason: str
    message: str = ""
    details: dict[str, Any] = {}
    causes: tuple[Cause, ...] = ()
    """These causes are listed before those of the root's Pods."""

    @property
    def is_at_work(self) -> bool:
        """A resolver or a user's rule gives the reason `Running` to say that a Progressing root is not waiting."""
        return self.reason == "Running"


@dataclass(frozen=True, slots=True)
class Intent:
    """An action for each target. The engine publishes it once per target and round."""

    action: str
    round: int
    targets: Iterable[Child]
    fields: Mapping[str, str]


@dataclass(slots=True)
class Context(Generic[M]):
    """What `resolve` may look at besides the root's facts, and where it puts its results other than the verdict."""

    children: Children
    touched: Iterable[Child]
    """The children that just changed, or all children if the root changed."""
    now: float
    """The time that the root's cluster has reached, or the time of the timer that caused this call."""
    ticked: bool
    """A timer caused this call. Only then is it certain that no event from before `now` is still on its way."""
    memory: M | None
    """What this resolver stored here in its previous call for the same uid."""
    wake_at: float | None = None
    """Set this to be called again at that time, with `ticked` set."""
    intents: list[Intent] = field(default_factory=list)
    milestones: list[dict[str, Any]] = field(default_factory=list)
    clock: Clock = field(default_factory=Clock)
    """Use this for a state whose start time the object reports.

    Unlike `wake_at`, it does not run out early at the end of a recording.
    """
    durations: Durations = field(default_factory=Durations)
    own_words: OwnWords | None = None
    """The reason and message of the cause if no child gives one. Set this if the verdict's would make a poor cause."""
    own_subject: CauseSubject | None = None
    """The subject of that cause. Set this for a root that other roots name as their subject, such as a Node."""


@dataclass(frozen=True)
class Resolver(Generic[F, M]):
    name: str
    """The name is stored with the facts, so it must never change."""
    facts: type[F]
    """Any type that msgspec can store."""
    read: Callable[[WatchEvent], F]
    resolve: Callable[[F, Context[M]], Verdict]
    memory: type[M] | None = None
    reads_only_indexes: bool = False
    """The resolver finds children only through its kind's `indexes`, so it need not run when other children change."""
