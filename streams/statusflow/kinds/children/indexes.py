"""Indexes and sums, which answer questions about a root's children without iterating over them.

A resolver or a rule declares the indexes and sums that it needs. The engine updates each for every root as its children
change, so an event costs the same whether the root has 5 Pods or 5,000.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

F = TypeVar("F")

Position = float | tuple[float, float]
"""A child's sort key in an index. One index must always use the same form."""


@dataclass(frozen=True, eq=False, slots=True)
class Index(Generic[F]):
    """Some of a root's children, in order of their position and then of their kind and name."""

    of: type[F]
    """The type of facts that the index applies to."""
    position: Callable[[F], Position | None]
    """Returns the child's position, or None to leave the child out."""
    is_routine: bool = False
    """The index can hold an ordinary Pod, which is one that is simply starting, running or finished.

    Other indexes are never asked about such Pods. Whether this index holds one may depend only on the Pod's `stage`,
    but its position may depend on anything.
    """
    code: Callable[[F], str] | None = None
    """Returns the code of a child's cause. A record needs it to name the Pods whose causes it does not list."""


@dataclass(frozen=True, eq=False, slots=True)
class Sum(Generic[F]):
    """A sum over a root's children."""

    of: type[F]
    amount: Callable[[F], int]
    is_routine: bool = False
    """Works like `Index.is_routine`."""
    is_zero: "SumChange" = field(init=False, repr=False)
    """Name this input instead of the sum if the rule only asks whether the sum is zero.

    The rule then runs less often.
    """
    loses_one: "SumChange" = field(init=False, repr=False)
    """Name this input if the rule only needs to run when a child that counted has changed or left."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "is_zero", SumChange(self))
        object.__setattr__(self, "loses_one", SumChange(self))


@dataclass(frozen=True, eq=False, slots=True)
class SumChange:
    """An input of a rule that stands for only some of the changes of a sum."""

    of: Sum[Any]


class Span(NamedTuple):
    """A slice of an index, counting from 0."""

    of: Index[Any]
    start: int = 0
    stop: int | None = None


Lookup = Index[Any] | Sum[Any]


def index_where(
    of: type[F], test: Callable[[F], object], *, is_routine: bool = False, code: Callable[[F], str] | None = None
) -> Index[F]:
    """Returns an index of the children that pass a test, ordered by name."""
    return Index(of, lambda facts: 0 if test(facts) else None, is_routine, code)
