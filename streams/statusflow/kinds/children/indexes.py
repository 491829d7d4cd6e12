"""The two ways in which a root's children are looked up without going through all of them.

A resolver or a rule declares the indexes and sums that it needs. The engine keeps each up to date for every root as
its children change, so an event costs the same under 5 Pods as under 5,000.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

F = TypeVar("F")

Position = float | tuple[float, float]
"""Where a child stands in an index. One index must always use the same form."""


@dataclass(frozen=True, eq=False, slots=True)
class Index(Generic[F]):
    """Some of a root's children, in order of their position and then of their kind and name."""

    of: type[F]
    """The facts to which it applies."""
    position: Callable[[F], Position | None]
    """None leaves the child out."""
    is_routine: bool = False
    """It can hold an ordinary Pod: one that is only starting, running or done. No other index is asked about those.

    Whether it holds such a Pod may depend only on the Pod's `stage`. The position may depend on anything.
    """
    code: Callable[[F], str] | None = None
    """The code of the cause that a child in it gives. A record needs it to name the Pods that it does not list."""


@dataclass(frozen=True, eq=False, slots=True)
class Sum(Generic[F]):
    """A sum over a root's children."""

    of: type[F]
    amount: Callable[[F], int]
    is_routine: bool = False
    """As for an index."""
    is_zero: "SumChange" = field(init=False, repr=False)
    """A rule that only asks whether there is any such child names this, and is run less often."""
    loses_one: "SumChange" = field(init=False, repr=False)
    """The same for a rule that cares only when a child that counted has changed or left."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "is_zero", SumChange(self))
        object.__setattr__(self, "loses_one", SumChange(self))


@dataclass(frozen=True, eq=False, slots=True)
class SumChange:
    """An input of a rule that stands for only some of the changes of a sum."""

    of: Sum[Any]


class Span(NamedTuple):
    """The children of an index from one place up to another, counting from 0."""

    of: Index[Any]
    start: int = 0
    stop: int | None = None


Lookup = Index[Any] | Sum[Any]


def index_where(
    of: type[F], test: Callable[[F], object], *, is_routine: bool = False, code: Callable[[F], str] | None = None
) -> Index[F]:
    """An index of the children that pass a test, by name."""
    return Index(of, lambda facts: 0 if test(facts) else None, is_routine, code)
