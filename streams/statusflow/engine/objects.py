"""A partition's object rows, and the indexes that make each join a dictionary lookup.

No index is stored. Each follows from the rows alone, so a recovered partition behaves as the original would.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from sys import intern

from statusflow.engine import keys
from statusflow.engine.child_index import ChildIndex, Member
from statusflow.engine.facts import AnyChildFacts, Fact, Link
from statusflow.engine.keys import Address
from statusflow.engine.rows import ObjectRow

Roots = dict[ObjectRow, AnyChildFacts]
"""The live roots that one object explains, with what it tells each."""
Concerned = dict[ObjectRow, AnyChildFacts | None]
"""The roots that must be judged after a change of one object, with what it now tells each. None if it has left."""
_Index = dict[Address, dict[ObjectRow, None]]  # a set of five takes three times the memory


def counts_for(row: ObjectRow, link: Link, owner: ObjectRow) -> bool:
    """The children of an earlier namesake never touch a re-created root."""
    if link.uid:
        return link.uid == owner.fact.uid
    return row.fact.created is None or owner.fact.created is None or row.fact.created >= owner.fact.created


class Objects:
    def __init__(self, on_need_changed: Callable[[ObjectRow], None]) -> None:
        """`on_need_changed` is told of each row that may now be needed less, and so may expire sooner."""
        self.non_roots: Counter[str] = Counter()
        """By shard, the rows that are no roots."""
        self._on_need_changed = on_need_changed
        self._size = 0
        self._winners: dict[Address, ObjectRow] = {}
        self._losers: dict[Address, dict[str, ObjectRow]] = {}
        self._linked: _Index = {}
        self._users: _Index = {}
        self._children: dict[ObjectRow, ChildIndex] = {}
        """Of live roots; each is built when it is first asked for."""

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[ObjectRow]:
        yield from self._winners.values()
        for losers in self._losers.values():
            yield from losers.values()

    def get(self, address: Address, uid: str) -> ObjectRow | None:
        winner = self._winners.get(address)
        if winner is None or winner.fact.uid == uid:
            return winner
        return self._losers[address].get(uid) if address in self._losers else None

    def at(self, address: Address) -> ObjectRow | None:
        """The newest of the namesakes there, even if it is deleted."""
        return self._winners.get(address)

    def users_of(self, address: Address) -> Collection[ObjectRow]:
        return self._users.get(address, ())

    def is_replaced(self, row: ObjectRow) -> bool:
        return self._winners.get(row.fact.address) is not row

    def has_replaced(self, row: ObjectRow) -> bool:
        """A namesake that lost to it is still held, and would come back to life without it."""
        return row.fact.address in self._losers and not self.is_replaced(row)

    def is_live_root(self, row: ObjectRow) -> bool:
        return row.fact.root is not None and not row.fact.version.deleted and not self.is_replaced(row)

    def owners(self, row: ObjectRow) -> list[tuple[ObjectRow, Link]]:
        """The objects, live or deleted, that its links lead to, and those of its shard that use what they name."""
        found = []
        for link in row.fact.links:
            if (owner := self._winners.get(link.target)) and counts_for(row, link, owner):
                found.append((owner, link))
            if link.facts and link.target in self._users and not keys.is_shared(link.target):
                found += [(user, link) for user in self._users[link.target]]
        return found

    def roots(self, row: ObjectRow) -> Roots:
        found: Roots = {}
        if self._winners.get(row.fact.address) is row:
            for owner, link in self.owners(row):
                if link.facts and self.is_live_root(owner):
                    found.setdefault(owner, link.facts)
        return found

    def children(self, root: ObjectRow) -> ChildIndex:
        if (index := self._children.get(root)) is None:
            index = self._children[root] = ChildIndex(partial(self._members, root))
        return index

    def _members(self, root: ObjectRow) -> Iterator[Member]:
        for row in self._dependents(root.fact):
            if facts := self.roots(row).get(root):
                yield row, facts

    def _dependents(self, fact: Fact) -> set[ObjectRow]:
        used = (address for address in fact.uses if not keys.is_shared(address))
        return set().union(*(self._linked.get(address, ()) for address in (fact.address, *used)))

    def add(self, row: ObjectRow) -> Concerned:
        self._size += 1
        self._file(row)
        rival = self._winners.get(row.fact.address)
        if rival and rival.rank > row.rank:
            self._losers.setdefault(row.fact.address, {})[row.fact.uid] = row
            self._on_need_changed(row)
            return {}
        return self._promote(row, rival)

    def update(self, row: ObjectRow, fact: Fact) -> Concerned:
        losers = self._losers.get(fact.address)
        if not losers:
            return self._take(row, fact)
        rank, winner = row.rank, self._winners[fact.address]
        concerned = self._take(row, fact)
        if row.rank != rank and (best := max(losers.values(), key=lambda loser: loser.rank)).rank > winner.rank:
            del losers[best.fact.uid]
            concerned |= self._promote(best, winner)
            if self.is_live_root(best):
                concerned.setdefault(best)
        return concerned

    def _promote(self, row: ObjectRow, rival: ObjectRow | None) -> Concerned:
        """The namesake that it replaces is concerned, and so are the roots which that one explained."""
        address, left = row.fact.address, self.roots(rival) if rival else {}
        self._winners[address] = row
        if rival:
            self._children.pop(rival, None)
            self._losers.setdefault(address, {})[rival.fact.uid] = rival
        # It joins before the other leaves, so that their root need not look for its newest child again.
        concerned = self._move(row, {}, self.roots(row))
        if rival:
            concerned = {rival: None, **self._move(rival, left, {}), **concerned}
            self._on_need_changed(rival)
            self._reconsider(rival.fact)
        self._on_need_changed(row)
        return concerned

    def _take(self, row: ObjectRow, fact: Fact) -> Concerned:
        held, before = row.fact, self.roots(row)
        row.time = max(row.time, fact.version.time)
        if _is_placed_alike(held, fact):
            # The usual event. Only what it tells can be new, so it keeps the texts that it shares with its siblings.
            for link, new in zip(held.links, fact.links, strict=True):
                link.facts = new.facts
            held.version, held.root, held.copies = fact.version, fact.root, fact.copies
            concerned = self._move(row, before, self.roots(row))
            if fact.version.deleted or not before:
                self._on_need_changed(row)
            return concerned

        self._unfile(row)
        row.fact = fact
        self._file(row)
        owns_otherwise = _as_owner(held) != _as_owner(fact)
        if owns_otherwise:
            self._children.pop(row, None)
        concerned = self._move(row, before, self.roots(row))
        if owns_otherwise:
            self._reconsider(held)
        self._on_need_changed(row)
        return concerned

    def remove(self, row: ObjectRow) -> None:
        """It must not have replaced a namesake that is still held."""
        address = row.fact.address
        self._move(row, self.roots(row), {})
        self._unfile(row)
        self._size -= 1
        if self.is_replaced(row):
            del self._losers[address][row.fact.uid]
            if not self._losers[address]:
                del self._losers[address]
                self._on_need_changed(self._winners[address])
        else:
            del self._winners[address]
            self._children.pop(row, None)
        self._reconsider(row.fact)

    def _move(self, row: ObjectRow, before: Roots, after: Roots) -> Concerned:
        concerned: Concerned = {}
        pushed = []
        for root in {**before, **after}:
            old, new, index = before.get(root), after.get(root), self._children.get(root)
            if old != new:
                concerned[root] = new
            if index is None:
                continue
            if old and old != new:
                index.remove(row, old)
            if new and old != new:
                pushed += index.add(row, new)
            if new:
                index.note_time(row)
            else:
                index.note_departure(row)
        for other in pushed:
            self._on_need_changed(other)
        return concerned

    def _reconsider(self, fact: Fact) -> None:
        for row in self._dependents(fact):
            self._on_need_changed(row)

    def _file(self, row: ObjectRow) -> None:
        # Siblings have these texts in common, and a table holds them by the hundred thousand.
        row.fact.uses = tuple(map(intern, row.fact.uses))
        for link in row.fact.links:
            link.target, link.uid = intern(link.target), intern(link.uid)
            self._linked.setdefault(link.target, {})[row] = None
        for address in row.fact.uses:
            self._users.setdefault(address, {})[row] = None
        if not row.fact.root:
            self.non_roots[keys.shard_of(row.fact.address)] += 1

    def _unfile(self, row: ObjectRow) -> None:
        for link in row.fact.links:
            _discard(self._linked, link.target, row)
        for address in row.fact.uses:
            _discard(self._users, address, row)
        if not row.fact.root:
            shard = keys.shard_of(row.fact.address)
            self.non_roots[shard] -= 1
            if not self.non_roots[shard]:
                del self.non_roots[shard]


def _is_placed_alike(held: Fact, new: Fact) -> bool:
    """Both stand in the same indexes, and have the same children and owners."""
    same_links = [(link.target, link.uid) for link in held.links] == [(link.target, link.uid) for link in new.links]
    return same_links and _as_owner(held) == _as_owner(new)


def _as_owner(fact: Fact) -> tuple[object, ...]:
    """What decides which children count for a row, and whether it needs them."""
    return fact.version.deleted, fact.created, fact.uses, fact.root is None


def _discard(index: _Index, address: Address, row: ObjectRow) -> None:
    rows = index[address]
    rows.pop(row, None)
    if not rows:
        del index[address]
