"""One root's children in the order of their marks, so that an event costs the same however many there are."""

import bisect
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from typing import Any

from statusflow.engine.state import keys
from statusflow.engine.state.facts import AnyChildFacts
from statusflow.engine.state.graph import Graph
from statusflow.engine.state.rows import ObjectRow
from statusflow.kinds.resolver import Child, Rank

REMEMBERED = 10
"""A deleted child is kept while it is among this many first of a mark."""

_Entry = tuple[Any, str, str, str, ObjectRow, AnyChildFacts]
"""Rank, name, uid and address, by which entries sort; then the child."""
_UNKNOWN: Any = object()
_rank_of, _row_in = itemgetter(0), itemgetter(4)


def child_of(row: ObjectRow, facts: AnyChildFacts) -> Child:
    fact = row.fact
    _, kind, namespace, name = keys.path_of(fact.address)
    return Child(kind, namespace, name, fact.uid, fact.created, facts, row.arrival, fact.address)


class ChildIndex:
    """Implements `resolvers.base.Children`. It follows from the rows alone, so it is the same after a recovery."""

    __slots__ = ("_graph", "_marks", "_newest", "_root", "_tallies")

    def __init__(self, graph: Graph, root: ObjectRow) -> None:
        self._graph, self._root = graph, root
        self._marks: dict[str, list[_Entry]] = {}
        self._tallies: dict[str, int] = {}
        self._newest: ObjectRow | None = None
        for row, facts in graph.members(root):
            self.add(row, facts)
            self.note_time(row)

    def __iter__(self) -> Iterator[Child]:
        members = self._graph.members(self._root)
        alive = [(row, facts) for row, facts in members if facts.is_listed and not row.fact.version.deleted]
        alive.sort(key=lambda member: member[0].arrival)
        return (child_of(*member) for member in alive)

    def marked(self, mark: str) -> Iterator[Child]:
        return map(_child_in, self._marks.get(mark, ()))

    def first(self, mark: str) -> Child | None:
        entries = self._marks.get(mark)
        return _child_in(entries[0]) if entries else None

    def has(self, mark: str) -> bool:
        return mark in self._marks

    def has_any(self, marks: frozenset[str]) -> bool:
        return not marks.isdisjoint(self._marks)

    def between(self, mark: str, start: int, stop: int) -> list[Child]:
        """Those at these positions of the mark's order."""
        return list(map(_child_in, self._marks.get(mark, [])[start:stop]))

    def rank_at(self, mark: str, position: int) -> Any:
        """None if nothing stands there."""
        entries = self._marks.get(mark, ())
        return entries[position][0] if 0 <= position < len(entries) else None

    def count(self, mark: str, up_to: Rank | None = None) -> int:
        entries = self._marks.get(mark, ())
        return len(entries) if up_to is None else bisect.bisect_right(entries, up_to, key=_rank_of)

    def tally(self, name: str) -> int:
        return self._tallies.get(name, 0)

    @property
    def newest(self) -> float:
        """The latest report time of any child."""
        if self._newest is _UNKNOWN:
            rows = (row for row, _ in self._graph.members(self._root))
            self._newest = max(rows, key=lambda row: row.time, default=None)
        return self._newest.time if self._newest else 0.0

    def remembers(self, row: ObjectRow, facts: AnyChildFacts) -> bool:
        firsts = (entry for mark, _ in facts.marks() for entry in islice(self._marks[mark], REMEMBERED))
        return any(_row_in(entry) is row for entry in firsts)

    def note_time(self, row: ObjectRow) -> None:
        if self._newest is None or (self._newest is not _UNKNOWN and row.time >= self._newest.time):
            self._newest = row

    def note_departure(self, row: ObjectRow) -> None:
        if self._newest is row:
            self._newest = _UNKNOWN

    def add(self, row: ObjectRow, facts: AnyChildFacts) -> list[ObjectRow]:
        """Gives the rows that it may have pushed out of the first of a mark."""
        pushed = []
        for mark, rank in facts.marks():
            entries = self._marks.setdefault(mark, [])
            bisect.insort(entries, (*_place(row, rank), row, facts))
            if len(entries) > REMEMBERED:
                pushed.append(_row_in(entries[REMEMBERED]))
        for name, amount in facts.tallies():
            self._tallies[name] = self._tallies.get(name, 0) + amount
        return pushed

    def remove(self, row: ObjectRow, facts: AnyChildFacts) -> None:
        for mark, rank in facts.marks():
            entries = self._marks[mark]
            del entries[bisect.bisect_left(entries, _place(row, rank))]
            if not entries:
                del self._marks[mark]
        for name, amount in facts.tallies():
            self._tallies[name] -= amount


def _place(row: ObjectRow, rank: Rank) -> tuple[Any, str, str, str]:
    fact = row.fact
    return rank, keys.name_of(fact.address), fact.uid, fact.address


def _child_in(entry: _Entry) -> Child:
    *_, row, facts = entry
    return child_of(row, facts)
