"""Changes the graph of a partition's objects, and keeps each root's index of children in step with it.

Every change takes the same steps. It finds the rows whose roots or joined facts may change, and notes what they report
to which root. It then changes the graph, and moves each row in the indexes by the difference. Most events affect only
their own row, and have shorter paths that give the same result.
"""

from collections.abc import Callable, Iterable
from functools import partial

from statusflow.engine.state import keys
from statusflow.engine.state.child_index import ChildIndex
from statusflow.engine.state.facts import AnyChildFacts, Fact
from statusflow.engine.state.graph import Graph, Roots
from statusflow.engine.state.rows import ObjectRow
from statusflow.engine.state.searches import searches_for
from statusflow.kinds.declaration import NAMESPACE

Move = tuple[ObjectRow, AnyChildFacts | None, AnyChildFacts | None]
"""A child, with its facts for one root before and after a change. None means that it was or is not a child."""
Concerned = dict[ObjectRow, list[Move]]
"""The roots that must be judged after a change of one object, each with its children that changed."""


class Objects(Graph):
    def __init__(self, on_need_changed: Callable[[ObjectRow], None]) -> None:
        """`on_need_changed` is called with each row that may no longer be needed, and so may expire sooner."""
        super().__init__()
        self._on_need_changed = on_need_changed
        self._size = 0
        self._children: dict[ObjectRow, ChildIndex] = {}
        """The indexes of live roots. Each is built when it is first needed."""

    def __len__(self) -> int:
        return self._size

    def children(self, root: ObjectRow) -> ChildIndex:
        if (index := self._children.get(root)) is None:
            index = self._children[root] = ChildIndex(self, root)
        return index

    def load(self, row: ObjectRow) -> None:
        """Adds a row without updating any root's index. It is for use before those indexes are built."""
        self._size += 1
        self._file(row)
        if rival := self.at(row.fact.address):
            self._findable.unfile(rival)
        self._rank(row)
        self._findable.file(self._winners[row.fact.address])

    def add(self, row: ObjectRow, is_leaf: bool) -> Concerned:
        """Adds a new row.

        `is_leaf` must be the result of `Graph.is_leaf` for its fact, which the caller has already.
        """
        if is_leaf:
            return self._add_leaf(row)
        rival = self.at(row.fact.address)
        return self._restructure([row, rival] if rival else [row], row.fact, partial(self.load, row))

    def update(self, row: ObjectRow, fact: Fact, is_leaf: bool) -> Concerned:
        """Gives an existing row its new fact, by the shortest path that applies."""
        held = row.fact
        if fact.version.time > row.time:
            row.time = fact.version.time
        has_same_links = _has_same_links(held, fact)
        if is_leaf and has_same_links and self._stays_plain(row, fact):
            return self._update_plain_leaf(row, fact)
        if not (has_same_links and (is_leaf or self._is_alike_to_others(held, fact))):
            # The best of the others is all that it can pass, or be passed by.
            winner, losers = self._winners[fact.address], self._losers.get(fact.address, {}).values()
            rival = max(losers, key=lambda loser: loser.rank, default=None) if winner is row else winner
            return self._restructure([row, rival] if rival else [row], fact, partial(self._replace, row, fact))
        before, has_news = {row: self.roots(row)}, _reported(held) != _reported(fact)
        if not has_news and held.version.deleted == fact.version.deleted:
            return self._update_unchanged(row, fact, before[row])
        is_used = fact.warning or fact.address in self._users or (not is_leaf and _has_other_parts(held, fact))
        if is_used and has_news:
            before |= self._snapshot(self._joiners(row, fact))
        _take_version(held, fact)
        concerned, pushed = self._move(before)
        if fact.version.deleted or not before[row]:
            pushed.append(row)
        self._note(pushed)
        return concerned

    def remove(self, row: ObjectRow) -> None:
        """Removes a row. The table must not hold a namesake that this row has replaced."""
        concerned = self._restructure([row], row.fact, partial(self._drop, row))
        # A crowded shard drops live children, and their roots are not judged then. Their records may still name them.
        for root in () if row.fact.version.deleted else concerned:
            if index := self._children.get(root):
                index.last_run = None

    def _add_leaf(self, row: ObjectRow) -> Concerned:
        """Does the same as `add`, for an object that has no namesake and that no search can find."""
        self._size += 1
        self._file(row)
        self._winners[row.fact.address] = row
        concerned, pushed = self._move({row: {}})
        self._note([row, *pushed])
        return concerned

    def _stays_plain(self, row: ObjectRow, fact: Fact) -> bool:
        """Returns whether no rule has anything to join to this leaf, before or after. Its links must be unchanged."""
        if fact.version.deleted:
            return False
        for number, link in enumerate(fact.links):
            old, new = row.fact.links[number].facts, link.facts
            if type(old) is not type(new) or (old and new and not (old.is_plain and new.is_plain)):
                return False
        return not self._uses_a_part(row)

    def _update_plain_leaf(self, row: ObjectRow, fact: Fact) -> Concerned:
        """Does the same as `update` for the most common event, which is a Pod that starts or stops normally."""
        concerned: Concerned = {}
        told = self._links_to_roots(row)
        pushed = [] if told else [row]
        for root, number in told.items():
            old, new, index = row.fact.links[number].facts, fact.links[number].facts, self._children.get(root)
            if old != new:
                concerned[root] = [(row, old, new)]
                if index:
                    pushed += index.move(row, old, new)
            if index:
                index.note_time(row)
        _take_version(row.fact, fact)
        if pushed:
            self._note(pushed)
        return concerned

    def _update_unchanged(self, row: ObjectRow, fact: Fact, roots: Roots) -> Concerned:
        """Does the same as `update` for a version that reports the same facts as the last. It moves no child."""
        _take_version(row.fact, fact)
        for root in roots:
            if index := self._children.get(root):
                index.note_time(row)
        if fact.version.deleted or not roots:
            self._note([row])
        return {}

    def _is_alike_to_others(self, held: Fact, new: Fact) -> bool:
        """Returns whether the object keeps its rank among namesakes, its children, and what those inherit from it."""
        if held.version.deleted != new.version.deleted or _is_found_differently(held, new):
            return False
        if new.address in self._losers and held.version.epoch != new.version.epoch:
            return False
        return _passed_down(held) == _passed_down(new)

    def _restructure(self, rows: list[ObjectRow], fact: Fact, change: Callable[[], None]) -> Concerned:
        """Makes a change that may affect other rows, and returns the roots to judge.

        `rows` holds the row that takes `fact`, followed by the namesake with which it may change places.
        """
        row, winner = rows[0], self.at(fact.address)
        below = [one for namesake in rows for one in self.descendants(namesake)]
        joiners = [one for namesake in rows for one in self._joiners(namesake, fact)]
        before = self._snapshot([*rows, *below, *joiners])
        for namesake in rows:
            self._children.pop(namesake, None)
        change()
        concerned, pushed = self._move(before)

        if _is_namespace(fact):
            below += self._roots_by_shard.get(keys.shard_of(fact.address), ())
        # These roots inherit their tops and labels from above, so they are judged even if no child moved.
        for other in _in_order(one for one in (*rows, *below) if one.fact.root and one is not row):
            concerned.setdefault(other, [])
        if winner and winner is not self.at(fact.address):
            concerned = {winner: [], **concerned}  # it is reported Deleted before its successor is reported
        events = [event for namesake in rows for event in self._warnings.get(namesake.fact.uid, ())]
        events += self._warnings.get(fact.address, ())
        self._note([*before, *pushed, *events, *filter(None, [self.at(fact.address)])])
        return concerned

    def _joiners(self, row: ObjectRow, fact: Fact) -> list[ObjectRow]:
        """Returns the rows whose joins read this row: its users, or an Event's subject and that subject's users."""
        if not fact.warning:
            searches = {*self._findable.changed_by(row.fact), *self._findable.changed_by(fact)}
            return [user for address in (fact.address, *searches) for user in self.users_of(address)]
        link = fact.links[0]
        subject = self.get(link.target, link.uid) if link.uid else self.at(link.target)
        return [subject, *self.users_of(link.target)] if subject else []

    def _snapshot(self, rows: Iterable[ObjectRow]) -> dict[ObjectRow, Roots]:
        return {row: self.roots(row) for row in _in_order(rows)}

    def _move(self, before: dict[ObjectRow, Roots]) -> tuple[Concerned, list[ObjectRow]]:
        """Moves each row by the difference from `before`.

        Returns the roots to judge, and the rows that were pushed out of the first entries of an index.
        """
        concerned: Concerned = {}
        pushed = []
        departures = []
        for row, earlier in before.items():
            later = self.roots(row)
            for root in earlier | later:
                old, new, index = earlier.get(root), later.get(root), self._children.get(root)
                if differs := old != new:
                    concerned.setdefault(root, []).append((row, old, new))
                if index is None:
                    continue
                if differs:
                    pushed += index.move(row, old, new)
                if new:
                    index.note_time(row)
                else:
                    departures.append((index, row))
        # Departures come last, so that a root whose child is replaced need not search for its newest child again.
        for index, row in departures:
            index.note_departure(row)
        return concerned, pushed

    def _note(self, rows: Iterable[ObjectRow]) -> None:
        """Has the rows' expiry checked again. Call it only after all moves, because the check may build an index."""
        for row in rows:
            self._on_need_changed(row)

    def _rank(self, row: ObjectRow) -> None:
        """Files a row as the winner or as a loser among its namesakes. It must not be filed as either yet."""
        address = row.fact.address
        if rival := self._winners.get(address):
            row, loser = (rival, row) if rival.rank > row.rank else (row, rival)
            self._losers.setdefault(address, {})[loser.fact.uid] = loser
        self._winners[address] = row

    def _replace(self, row: ObjectRow, fact: Fact) -> None:
        rank = row.rank
        winner = self._winners[fact.address]
        self._findable.unfile(winner)
        self._unfile(row)
        row.fact = fact
        self._file(row)
        if row.rank != rank and (losers := self._losers.get(fact.address)):
            best = max(losers.values(), key=lambda loser: loser.rank)
            self._rank(losers.pop(best.fact.uid))
        self._findable.file(self._winners[fact.address])

    def _drop(self, row: ObjectRow) -> None:
        address = row.fact.address
        self._unfile(row)
        self._size -= 1
        if self.is_replaced(row):
            del self._losers[address][row.fact.uid]
            if not self._losers[address]:
                del self._losers[address]
        else:
            self._findable.unfile(row)
            del self._winners[address]


def _in_order(rows: Iterable[ObjectRow]) -> list[ObjectRow]:
    """Returns the distinct rows in a fixed order. The order inside the indexes differs after a recovery."""
    distinct = set(rows)
    if len(distinct) < 2:
        return list(distinct)
    return sorted(distinct, key=lambda row: (row.arrival, row.fact.address, row.fact.uid))


def _is_namespace(fact: Fact) -> bool:
    return fact.root is not None and (fact.root.resource.group, fact.root.resource.kind) == NAMESPACE


def _passed_down(fact: Fact) -> object:
    return fact.root and (fact.root.resource.labels, fact.root.resource.muting)


def _has_other_parts(held: Fact, new: Fact) -> bool:
    before, after = held.own_facts, new.own_facts
    return (before and before.parts) != (after and after.parts)


def _is_found_differently(held: Fact, new: Fact) -> bool:
    return _has_other_parts(held, new) and searches_for(held) != searches_for(new)


def _take_version(held: Fact, new: Fact) -> None:
    """Copies a new version into the stored fact. The links are the same, so they keep their shared strings."""
    for number, link in enumerate(new.links):
        held.links[number].facts = link.facts
    held.version, held.root, held.copies = new.version, new.root, new.copies
    held.created, held.warning = new.created, new.warning


def _reported(fact: Fact) -> object:
    return fact.warning, fact.created, [link.facts for link in fact.links]


def _has_same_links(held: Fact, new: Fact) -> bool:
    """Returns whether both versions belong in the same indexes, under the same owners."""
    if held.uses != new.uses or held.is_conventional != new.is_conventional or len(held.links) != len(new.links):
        return False
    # An Event's time is that of its last repeat, and no owner is chosen by it.
    if (held.warning is None) != (new.warning is None) or (held.created != new.created and not new.warning):
        return False
    for number, link in enumerate(new.links):
        known = held.links[number]
        if known.target != link.target or known.uid != link.uid or known.role is not link.role:
            return False
    return True
