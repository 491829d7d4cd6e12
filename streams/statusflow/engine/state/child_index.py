"""Keeps one root's children in the indexes and sums that resolvers and rules declare.

Resolvers and rules read only these, so an event costs the same however many children the root has.
"""

import bisect
from collections.abc import Hashable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from operator import itemgetter
from typing import Any

import msgspec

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
"""A deleted child's row is kept while the child is among this many first entries of an index."""

GPUS = Sum(PodFacts, lambda pod: pod.gpus, is_routine=True)

_DECLARED: list[Lookup] = [GPUS, *LOOKUPS, *dict.fromkeys(index for kind in DECLARED for index in kind.indexes)]
_Inputs = frozenset[Lookup | SumChange]
_EVERY_CHANGE = _Inputs(_DECLARED) | {one.loses_one for one in _DECLARED if isinstance(one, Sum)}
BlamedPod = tuple[str, str, str]
"""The code of a Pod's cause, the Pod's name, and its Node."""
_Entry = tuple[Any, str, str, BlamedPod | None, ObjectRow, AnyChildFacts]
"""The position, address and uid, by which entries sort, followed by the child's description, row and facts."""
_UNKNOWN: Any = object()
_position_in, _blamed_in, _row_in = itemgetter(0), itemgetter(3), itemgetter(4)


class _Places(msgspec.Struct, gc=False):
    """The indexes and sums in which a child with certain facts counts."""

    indexes: Sequence[Index[Any]]
    sums: dict[Sum[Any], int]
    """The amount that the child adds to each sum."""
    entering: _Inputs
    """The rules' inputs that change when a child gets these facts."""
    leaving: _Inputs
    """The rules' inputs that change when a child loses these facts."""


_NOWHERE = _Places([], {}, frozenset(), frozenset())
_MAX_STAGES = 1024
_places_by_stage: dict[Hashable, _Places] = {}


@cache
def _declared_for(facts: type, is_ordinary: bool) -> tuple[list[Index[Any]], list[Sum[Any]]]:
    fitting = [one for one in _DECLARED if issubclass(facts, one.of) and (one.is_routine or not is_ordinary)]
    return [one for one in fitting if isinstance(one, Index)], [one for one in fitting if isinstance(one, Sum)]


def _places_of_ordinary(facts: AnyChildFacts) -> _Places:
    if not (places := _places_by_stage.get(stage := facts.stage)):
        if len(_places_by_stage) >= _MAX_STAGES:
            _places_by_stage.clear()
        places = _places_by_stage[stage] = _find_places(facts, is_ordinary=True)
    return places


def _find_places(facts: AnyChildFacts, *, is_ordinary: bool) -> _Places:
    all_indexes, all_sums = _declared_for(type(facts), is_ordinary)
    indexes = [index for index in all_indexes if index.position(facts) is not None]
    sums = [(summed, amount) for summed in all_sums if (amount := summed.amount(facts))]
    return _shared_places(tuple(indexes), tuple(sums)) if indexes or sums else _NOWHERE


@lru_cache(maxsize=1024)
def _shared_places(indexes: tuple[Index[Any], ...], amounts: tuple[tuple[Sum[Any], int], ...]) -> _Places:
    sums = dict(amounts)
    entering = _Inputs([*indexes, *sums])
    return _Places(indexes, sums, entering, entering.union([summed.loses_one for summed in sums]))


def indexes_of(facts: AnyChildFacts) -> Sequence[Index[Any]]:
    """Returns the indexes that hold a child with these facts."""
    return _find_places(facts, is_ordinary=facts.is_ordinary).indexes


def child_of(row: ObjectRow, facts: AnyChildFacts) -> Child:
    fact = row.fact
    _, kind, namespace, name = keys.path_of(fact.address)
    return Child(kind, namespace, name, fact.uid, fact.created, facts, row.arrival, fact.address)


class ChildIndex:
    """One root's children. It implements both a resolver's `Children` and a rule's `IndexedChildren`.

    Its contents are derived from the rows alone, so they are the same after a recovery.
    """

    __slots__ = ("_graph", "_newest", "_root", "_unusual", "last_run", "occupied", "touched")

    def __init__(self, graph: Graph, root: ObjectRow) -> None:
        self._graph, self._root = graph, root
        self.occupied: dict[Lookup, Any] = {}
        """The entries of each index that has any, and the value of each sum that is not zero."""
        self.last_run: Any = None
        """The evaluator's `LastRun`. It is kept here so that it is dropped together with this index."""
        self.touched = _NOWHERE.entering
        """The indexes and sums that a child has entered, left or changed in since `forget_touched`."""
        self._unusual: dict[ObjectRow, _Places] = {}
        """The places of the children that are not ordinary. They are cached, because finding them tests every index."""
        self._newest: ObjectRow | None = None
        for row, facts in graph.members(root):
            self.move(row, None, facts)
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
        entries = self.occupied.get(index)
        return list(map(_child_in, entries[skip : skip + min(at_most, MAX_CAUSES)])) if entries else []

    def blamed(self, span: Span, at_most: int) -> list[BlamedPod]:
        """Returns the Pods among the first children of the span. Their descriptions were built in `_put_in`."""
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

    def forget_touched(self) -> None:
        self.touched = _NOWHERE.entering

    def touch_everything(self) -> None:
        self.touched = _EVERY_CHANGE

    @property
    def newest(self) -> float:
        """Returns the latest event time of any child."""
        if self._newest is _UNKNOWN:
            rows = (row for row, _ in self._graph.members(self._root))
            self._newest = max(rows, key=lambda row: row.time, default=None)
        return self._newest.time if self._newest else 0.0

    def remembers(self, row: ObjectRow, facts: AnyChildFacts) -> bool:
        """Returns whether the child is among the first `REMEMBERED` entries of any index."""
        firsts = (entry for index in indexes_of(facts) for entry in islice(self.occupied[index], REMEMBERED))
        return any(_row_in(entry) is row for entry in firsts)

    def note_time(self, row: ObjectRow) -> None:
        if self._newest is None or (self._newest is not _UNKNOWN and row.time >= self._newest.time):
            self._newest = row

    def note_departure(self, row: ObjectRow) -> None:
        if self._newest is row:
            self._newest = _UNKNOWN

    def move(self, row: ObjectRow, old: AnyChildFacts | None, new: AnyChildFacts | None) -> list[ObjectRow]:
        """Moves a child from the places of its old facts to those of its new facts. None means that it is not a child.

        Returns the rows that it may have pushed out of the first ten of an index.
        """
        before = after = _NOWHERE
        if old:
            before = _places_of_ordinary(old) if old.is_ordinary else self._unusual.pop(row, _NOWHERE)
        if new and new.is_ordinary:
            after = _places_of_ordinary(new)
        elif new and (after := _find_places(new, is_ordinary=False)) is not _NOWHERE:
            self._unusual[row] = after
        self.touched = self.touched.union(before.leaving, after.entering)
        if before is not after and before.sums != after.sums:
            self._change_sums(before.sums, after.sums)
        for index in before.indexes:
            self._take_out(index, row, old)
        if not (new and after.indexes):
            return []
        return [pushed for index in after.indexes if (pushed := self._put_in(index, row, new))]

    def _change_sums(self, before: dict[Sum[Any], int], after: dict[Sum[Any], int]) -> None:
        occupied = self.occupied
        for summed in before | after:
            if amount := after.get(summed, 0) - before.get(summed, 0):
                earlier = occupied.pop(summed, 0)
                if total := earlier + amount:
                    occupied[summed] = total
                if not (earlier and total):
                    self.touched |= {summed.is_zero}

    def _take_out(self, index: Index[Any], row: ObjectRow, facts: AnyChildFacts | None) -> None:
        entries = self.occupied[index]
        del entries[bisect.bisect_left(entries, (index.position(facts) or 0, row.fact.address, row.fact.uid))]
        if not entries:
            del self.occupied[index]

    def _put_in(self, index: Index[Any], row: ObjectRow, facts: AnyChildFacts) -> ObjectRow | None:
        entries, blamed = self.occupied.setdefault(index, []), None
        if index.code and isinstance(facts, PodFacts):
            blamed = index.code(facts), keys.name_of(row.fact.address), facts.node
        bisect.insort(entries, (index.position(facts) or 0, row.fact.address, row.fact.uid, blamed, row, facts))
        return _row_in(entries[REMEMBERED]) if len(entries) > REMEMBERED else None


def _child_in(entry: _Entry) -> Child:
    return child_of(entry[4], entry[5])
