"""Changes the graph of a partition's objects, and keeps each root's index of children in step with it.

Every change goes the same way: find the rows whose roots or joined facts it can alter, note what they tell whom, change
the graph, and move each by the difference. The usual event reaches no row but its own.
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
"""A child, what it told a root before, and what it tells it now. None where it was or is no child of that root."""
Concerned = dict[ObjectRow, list[Move]]
"""The roots that must be judged after a change of one object, each with its children that changed."""


class Objects(Graph):
    def __init__(self, on_need_changed: Callable[[ObjectRow], None]) -> None:
        """`on_need_changed` is told of each row that may now be needed less, and so may expire sooner."""
        super().__init__()
        self._on_need_changed = on_need_changed
        self._size = 0
        self._children: dict[ObjectRow, ChildIndex] = {}
        """Of live roots; each is built when it is first asked for."""

    def __len__(self) -> int:
        return self._size

    def children(self, root: ObjectRow) -> ChildIndex:
        if (index := self._children.get(root)) is None:
            index = self._children[root] = ChildIndex(self, root)
        return index

    def load(self, row: ObjectRow) -> None:
        """As `add`, before any root's children have been asked for."""
        self._size += 1
        self._file(row)
        if rival := self.at(row.fact.address):
            self._findable.unfile(rival)
        self._rank(row)
        self._findable.file(self._winners[row.fact.address])

    def add(self, row: ObjectRow, is_leaf: bool) -> Concerned:
        """`is_leaf` is what the method of that name says of its fact. The caller needs the answer too."""
        if is_leaf:
            # It has no namesake, and no search can find it.
            self._size += 1
            self._file(row)
            self._winners[row.fact.address] = row
            concerned, pushed = self._move({row: {}})
            self._note([row, *pushed])
            return concerned
        rival = self.at(row.fact.address)
        return self._restructure([row, rival] if rival else [row], row.fact, partial(self.load, row))

    def update(self, row: ObjectRow, fact: Fact, is_leaf: bool) -> Concerned:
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
        before, has_news = {row: self.roots(row)}, _tells(held) != _tells(fact)
        if not has_news and held.version.deleted == fact.version.deleted:
            return self._update_unchanged(row, fact, before[row])
        is_used = fact.warning or fact.address in self._users or (not is_leaf and _has_other_parts(held, fact))
        if is_used and has_news:
            before |= self._snapshot(self._joiners(row, fact))
        _take_news(held, fact)
        concerned, pushed = self._move(before)
        if fact.version.deleted or not before[row]:
            pushed.append(row)
        self._note(pushed)
        return concerned

    def remove(self, row: ObjectRow) -> None:
        """It must not have replaced a namesake that is still held."""
        self._restructure([row], row.fact, partial(self._drop, row))

    def _stays_plain(self, row: ObjectRow, fact: Fact) -> bool:
        """Tells whether no rule has anything to join to a leaf whose links stay the same, before or after."""
        if fact.version.deleted:
            return False
        for number, link in enumerate(fact.links):
            old, new = row.fact.links[number].facts, link.facts
            if type(old) is not type(new) or (old and new and not (old.is_plain and new.is_plain)):
                return False
        return not self._uses_a_part(row)

    def _update_plain_leaf(self, row: ObjectRow, fact: Fact) -> Concerned:
        """Does the same as `update`, for the usual event: that of a Pod which starts or stops as it should."""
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
        _take_news(row.fact, fact)
        if pushed:
            self._note(pushed)
        return concerned

    def _update_unchanged(self, row: ObjectRow, fact: Fact, roots: Roots) -> Concerned:
        """Does the same as `update`, for a version that tells others what the last one did. No join is run again."""
        _take_news(row.fact, fact)
        for root in roots:
            if index := self._children.get(root):
                index.note_time(row)
        if fact.version.deleted or not roots:
            self._note([row])
        return {}

    def _is_alike_to_others(self, held: Fact, new: Fact) -> bool:
        """It keeps its place among its namesakes, has the same children, and passes the same labels and muting down."""
        if held.version.deleted != new.version.deleted or _is_found_differently(held, new):
            return False
        if new.address in self._losers and held.version.epoch != new.version.epoch:
            return False
        return _passed_down(held) == _passed_down(new)

    def _restructure(self, rows: list[ObjectRow], fact: Fact, change: Callable[[], None]) -> Concerned:
        """`rows` are the one that takes `fact`, then the namesake with which it may change places."""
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
        # Their tops and labels come from above.
        for other in _in_order(one for one in (*rows, *below) if one.fact.root and one is not row):
            concerned.setdefault(other, [])
        if winner and winner is not self.at(fact.address):
            concerned = {winner: [], **concerned}  # it is reported Deleted before its successor is reported
        events = [event for namesake in rows for event in self._warnings.get(namesake.fact.uid, ())]
        events += self._warnings.get(fact.address, ())
        self._note([*before, *pushed, *events, *filter(None, [self.at(fact.address)])])
        return concerned

    def _joiners(self, row: ObjectRow, fact: Fact) -> list[ObjectRow]:
        """The rows into whose facts this one's are joined: its users, or an Event's subject and the users of that."""
        if not fact.warning:
            searches = {*self._findable.changed_by(row.fact), *self._findable.changed_by(fact)}
            return [user for address in (fact.address, *searches) for user in self.users_of(address)]
        link = fact.links[0]
        subject = self.get(link.target, link.uid) if link.uid else self.at(link.target)
        return [subject, *self.users_of(link.target)] if subject else []

    def _snapshot(self, rows: Iterable[ObjectRow]) -> dict[ObjectRow, Roots]:
        return {row: self.roots(row) for row in _in_order(rows)}

    def _move(self, before: dict[ObjectRow, Roots]) -> tuple[Concerned, list[ObjectRow]]:
        """Also gives the rows that were pushed out of the first of an index."""
        concerned: Concerned = {}
        pushed = []
        departures = []
        for row, earlier in before.items():
            later = self.roots(row)
            for root in earlier | later if earlier else later:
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
        # Last, so that a root whose child is replaced need not look for its newest child again.
        for index, row in departures:
            index.note_departure(row)
        return concerned, pushed

    def _note(self, rows: Iterable[ObjectRow]) -> None:
        """Only once all is moved, because the answer may build an index."""
        for row in rows:
            self._on_need_changed(row)

    def _rank(self, row: ObjectRow) -> None:
        """Gives a row that is in neither place its place among its namesakes."""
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
    """The indexes' own order differs after a recovery."""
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


def _take_news(held: Fact, new: Fact) -> None:
    """Only what it tells is new, so it keeps the texts that it shares with its siblings."""
    for number, link in enumerate(new.links):
        held.links[number].facts = link.facts
    held.version, held.root, held.copies = new.version, new.root, new.copies
    held.created, held.warning = new.created, new.warning


def _tells(fact: Fact) -> object:
    return fact.warning, fact.created, [link.facts for link in fact.links]


def _has_same_links(held: Fact, new: Fact) -> bool:
    """Both stand in the same indexes, under the same owners."""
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
