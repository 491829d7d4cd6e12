"""One root's children in the indexes and sums that resolvers and rules declare.

So an event costs the same however many children there are.
"""

import bisect
from collections.abc import Iterator, Set
from functools import cache
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from statusflow.diagnosis.rule import MAX_CAUSES
from statusflow.diagnosis.runner import LOOKUPS
from statusflow.engine.state import keys
from statusflow.engine.state.facts import AnyChildFacts
from statusflow.engine.state.graph import Graph
from statusflow.engine.state.rows import ObjectRow
from statusflow.kinds.children.facts import Child
from statusflow.kinds.children.indexes import Index, IsZero, Lookup, Position, Sum
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.registry import DECLARED

REMEMBERED = MAX_CAUSES
"""A deleted child is kept while it is among this many first of an index."""

GPUS = Sum(PodFacts, lambda pod: pod.gpus, is_routine=True)

_DECLARED: list[Lookup] = [GPUS, *LOOKUPS, *dict.fromkeys(index for kind in DECLARED for index in kind.indexes)]
_Entry = tuple[Any, str, str, str, ObjectRow, AnyChildFacts]
"""Position, name, uid and address, by which entries sort; then the child."""
_UNKNOWN: Any = object()
_position_in, _row_in = itemgetter(0), itemgetter(4)


class _Lookups(NamedTuple):
    indexes: list[tuple[Index[Any], Any]]
    sums: list[tuple[Sum[Any], Any]]


@cache
def _declared_for(facts: type, is_ordinary: bool) -> _Lookups:
    fitting = [one for one in _DECLARED if issubclass(facts, one.of) and (one.is_routine or not is_ordinary)]
    indexes = [(index, index.position) for index in fitting if isinstance(index, Index)]
    return _Lookups(indexes, [(summed, summed.amount) for summed in fitting if isinstance(summed, Sum)])


def indexes_of(facts: AnyChildFacts) -> list[Index[Any]]:
    """Those that hold a child with these facts."""
    return [index for index, find in _declared_for(type(facts), facts.is_ordinary).indexes if find(facts) is not None]


def child_of(row: ObjectRow, facts: AnyChildFacts) -> Child:
    fact = row.fact
    _, kind, namespace, name = keys.path_of(fact.address)
    return Child(kind, namespace, name, fact.uid, fact.created, facts, row.arrival, fact.address)


class ChildIndex:
    """It is both a resolver's `Children` and a rule's `IndexedChildren`.

    It follows from the rows alone, so it is the same after a recovery.
    """

    __slots__ = ("_graph", "_newest", "_root", "_touched", "last_run", "occupied")

    def __init__(self, graph: Graph, root: ObjectRow) -> None:
        self._graph, self._root = graph, root
        self.occupied: dict[Lookup, Any] = {}
        """The entries of each index that has any, and the value of each sum that is not zero."""
        self.last_run: Any = None
        """What the evaluator keeps for as long as this index lives."""
        # It may be built just after a child has left, so anything may have changed.
        self._touched: set[Lookup | IsZero] | None = set(_DECLARED)
        self._newest: ObjectRow | None = None
        for row, facts in graph.members(root):
            self.add(row, facts)
            self.note_time(row)

    def __iter__(self) -> Iterator[Child]:
        members = self._graph.members(self._root)
        alive = [(row, facts) for row, facts in members if facts.is_listed and not row.fact.version.deleted]
        alive.sort(key=lambda member: member[0].arrival)
        return (child_of(*member) for member in alive)

    def ranked(self, index: Index[Any]) -> Iterator[Child]:
        return map(_child_in, self.occupied.get(index, ()))

    def has(self, lookup: Lookup) -> bool:
        return lookup in self.occupied

    def first(self, index: Index[Any]) -> Child | None:
        entries = self.occupied.get(index)
        return _child_in(entries[0]) if entries else None

    def firsts(self, index: Index[Any], at_most: int = MAX_CAUSES, *, skip: int = 0) -> list[Child]:
        return list(map(_child_in, self.occupied.get(index, ())[skip : skip + min(at_most, MAX_CAUSES)]))

    def position_at(self, index: Index[Any], number: int) -> Any:
        entries = self.occupied.get(index, ())
        return entries[number][0] if 0 <= number < len(entries) else None

    def count(self, index: Index[Any], up_to: Position | None = None) -> int:
        entries = self.occupied.get(index, ())
        return len(entries) if up_to is None else bisect.bisect_right(entries, up_to, key=_position_in)

    def total(self, summed: Sum[Any]) -> int:
        total: int = self.occupied.get(summed, 0)
        return total

    @property
    def touched(self) -> Set[Lookup | IsZero]:
        """The indexes and sums that a child has entered, left or changed in since `forget_touched`."""
        return self._touched or frozenset()

    def forget_touched(self) -> None:
        self._touched = None

    @property
    def newest(self) -> float:
        """The latest report time of any child."""
        if self._newest is _UNKNOWN:
            rows = (row for row, _ in self._graph.members(self._root))
            self._newest = max(rows, key=lambda row: row.time, default=None)
        return self._newest.time if self._newest else 0.0

    def remembers(self, row: ObjectRow, facts: AnyChildFacts) -> bool:
        firsts = (entry for index in indexes_of(facts) for entry in islice(self.occupied[index], REMEMBERED))
        return any(_row_in(entry) is row for entry in firsts)

    def note_time(self, row: ObjectRow) -> None:
        if self._newest is None or (self._newest is not _UNKNOWN and row.time >= self._newest.time):
            self._newest = row

    def note_departure(self, row: ObjectRow) -> None:
        if self._newest is row:
            self._newest = _UNKNOWN

    def add(self, row: ObjectRow, facts: AnyChildFacts) -> list[ObjectRow]:
        """Gives the rows that it may have pushed out of the first of an index."""
        occupied, pushed = self.occupied, []
        touched = self._touched = self._touched or set()
        indexes, sums = _declared_for(type(facts), facts.is_ordinary)
        for index, find in indexes:
            if (position := find(facts)) is None:
                continue
            entries = occupied.setdefault(index, [])
            bisect.insort(entries, (*_place(row, position), row, facts))
            if len(entries) > REMEMBERED:
                pushed.append(_row_in(entries[REMEMBERED]))
            touched.add(index)
        for summed, find in sums:
            if not (amount := find(facts)):
                continue
            if summed in occupied:
                occupied[summed] += amount
            else:
                occupied[summed] = amount
                touched.add(summed.is_zero)
            touched.add(summed)
        return pushed

    def remove(self, row: ObjectRow, facts: AnyChildFacts) -> None:
        occupied = self.occupied
        touched = self._touched = self._touched or set()
        indexes, sums = _declared_for(type(facts), facts.is_ordinary)
        for index, find in indexes:
            if (position := find(facts)) is None:
                continue
            entries = occupied[index]
            del entries[bisect.bisect_left(entries, _place(row, position))]
            if not entries:
                del occupied[index]
            touched.add(index)
        for summed, find in sums:
            if not (amount := find(facts)):
                continue
            occupied[summed] -= amount
            if not occupied[summed]:
                del occupied[summed]
                touched.add(summed.is_zero)
            touched.add(summed)


def _place(row: ObjectRow, position: Position) -> tuple[Any, str, str, str]:
    fact = row.fact
    return position, keys.name_of(fact.address), fact.uid, fact.address


def _child_in(entry: _Entry) -> Child:
    *_, row, facts = entry
    return child_of(row, facts)
