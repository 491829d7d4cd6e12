"""One root's children in the indexes and sums that resolvers and rules declare.

So an event costs the same however many children there are.
"""

import bisect
from collections.abc import Hashable, Iterator, Set
from functools import cache
from itertools import islice
from operator import itemgetter
from typing import Any

from statusflow.diagnosis.rule import MAX_CAUSES
from statusflow.diagnosis.runner import LOOKUPS
from statusflow.engine.state import keys
from statusflow.engine.state.facts import AnyChildFacts
from statusflow.engine.state.graph import Graph
from statusflow.engine.state.rows import ObjectRow
from statusflow.kinds.children.facts import Child
from statusflow.kinds.children.indexes import Index, Lookup, Position, Span, Sum, SumChange
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.registry import DECLARED

REMEMBERED = MAX_CAUSES
"""A deleted child is kept while it is among this many first of an index."""

GPUS = Sum(PodFacts, lambda pod: pod.gpus, is_routine=True)

_DECLARED: list[Lookup] = [GPUS, *LOOKUPS, *dict.fromkeys(index for kind in DECLARED for index in kind.indexes)]
_EVERY_CHANGE: list[Lookup | SumChange] = [*_DECLARED, *(one.loses_one for one in _DECLARED if isinstance(one, Sum))]
BlamedPod = tuple[str, str, str]
"""The code of its cause, its name and its Node."""
_Entry = tuple[Any, str, str, BlamedPod | None, ObjectRow, AnyChildFacts]
"""Position, address and uid, by which entries sort; then the child."""
_UNKNOWN: Any = object()
_position_in, _blamed_in, _row_in = itemgetter(0), itemgetter(3), itemgetter(4)


_Places = tuple[list[tuple[Index[Any], Position]], list[tuple[Sum[Any], int]]]
"""The indexes that hold a child, each with its position, and the sums to which it adds, each with the amount."""

_MAX_STAGES = 1024
_places_by_stage: dict[Hashable, _Places] = {}


@cache
def _declared_for(facts: type, is_ordinary: bool) -> tuple[list[Index[Any]], list[Sum[Any]]]:
    fitting = [one for one in _DECLARED if issubclass(facts, one.of) and (one.is_routine or not is_ordinary)]
    return [one for one in fitting if isinstance(one, Index)], [one for one in fitting if isinstance(one, Sum)]


def _places_of(facts: AnyChildFacts) -> _Places:
    if not facts.is_ordinary:
        return _find_places(facts, is_ordinary=False)
    if not (places := _places_by_stage.get(stage := facts.stage)):
        if len(_places_by_stage) >= _MAX_STAGES:
            _places_by_stage.clear()
        places = _places_by_stage[stage] = _find_places(facts, is_ordinary=True)
    indexes, sums = places
    return [(index, index.position(facts) or 0) for index, _ in indexes] if indexes else indexes, sums


def _find_places(facts: AnyChildFacts, *, is_ordinary: bool) -> _Places:
    indexes, sums = _declared_for(type(facts), is_ordinary)
    return (
        [(index, position) for index in indexes if (position := index.position(facts)) is not None],
        [(summed, amount) for summed in sums if (amount := summed.amount(facts))],
    )


def indexes_of(facts: AnyChildFacts) -> list[Index[Any]]:
    """Those that hold a child with these facts."""
    return [index for index, _ in _places_of(facts)[0]]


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
        self._touched: set[Lookup | SumChange] | None = set(_EVERY_CHANGE)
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

    def blamed(self, span: Span, at_most: int) -> list[BlamedPod]:
        """The Pods among the first children of the span. `add` has described each, so this only copies references."""
        stop = span.start + at_most if span.stop is None else min(span.stop, span.start + at_most)
        return list(filter(None, map(_blamed_in, self.occupied.get(span.of, ())[span.start : stop])))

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
    def touched(self) -> Set[Lookup | SumChange]:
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
        indexes, sums = _places_of(facts)
        for index, position in indexes:
            entries = occupied.setdefault(index, [])
            blamed = None
            if index.code and isinstance(facts, PodFacts):
                blamed = index.code(facts), keys.name_of(row.fact.address), facts.node
            bisect.insort(entries, (position, row.fact.address, row.fact.uid, blamed, row, facts))
            if len(entries) > REMEMBERED:
                pushed.append(_row_in(entries[REMEMBERED]))
            touched.add(index)
        for summed, amount in sums:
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
        indexes, sums = _places_of(facts)
        for index, position in indexes:
            entries = occupied[index]
            del entries[bisect.bisect_left(entries, (position, row.fact.address, row.fact.uid))]
            if not entries:
                del occupied[index]
            touched.add(index)
        for summed, amount in sums:
            occupied[summed] -= amount
            if not occupied[summed]:
                del occupied[summed]
                touched.add(summed.is_zero)
            touched.add(summed)
            touched.add(summed.loses_one)


def _child_in(entry: _Entry) -> Child:
    *_, row, facts = entry
    return child_of(row, facts)
