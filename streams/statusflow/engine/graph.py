"""A partition's object rows, and the indexes that make each join a dictionary lookup.

No index is stored. Each follows from the rows alone, so a recovered partition behaves as the original would.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from sys import intern

from statusflow.engine import keys
from statusflow.engine.facts import AnyChildFacts, Link, Role
from statusflow.engine.keys import Address
from statusflow.engine.rows import ObjectRow
from statusflow.resolvers.base import Used, WarningFacts

MAX_DEPTH = 8
"""Of a chain of owners, which may hold a cycle. A LeaderWorkerSet's, the longest known, has five objects."""
MAX_WARNINGS = 10
"""Of one object. The latest count."""

Roots = dict[ObjectRow, AnyChildFacts]
"""The live roots that one object explains, with what it tells each."""
_Index = dict[str, dict[ObjectRow, None]]  # a set of five takes three times the memory


def counts_for(row: ObjectRow, link: Link, owner: ObjectRow) -> bool:
    """The children of an earlier namesake never touch a re-created root."""
    if link.uid:
        return link.uid == owner.fact.uid
    return row.fact.created is None or owner.fact.created is None or row.fact.created >= owner.fact.created


class Graph:
    """Only lookups. `Objects` changes it."""

    def __init__(self) -> None:
        self.non_roots: Counter[str] = Counter()
        """By shard, the rows that are no roots."""
        self._winners: dict[Address, ObjectRow] = {}
        self._losers: dict[Address, dict[str, ObjectRow]] = {}
        self._linked: _Index = {}
        self._users: _Index = {}
        self._warnings: _Index = {}
        """By the uid of what they are about, or its address if they name no uid."""
        self._roots_by_shard: _Index = {}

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
        fact = row.fact
        return fact.root is not None and not fact.version.deleted and self._winners.get(fact.address) is row

    def target(self, row: ObjectRow, link: Link) -> ObjectRow | None:
        """Even if it is deleted or replaced: a chain outlasts the objects in its middle."""
        if link.uid:
            return self.get(link.target, link.uid)
        owner = self._winners.get(link.target)
        return owner if owner and counts_for(row, link, owner) else None

    def owners(self, row: ObjectRow) -> list[tuple[ObjectRow, Link]]:
        """The objects, live or deleted, that its links lead to, and the users of those that it tells."""
        found = []
        for link in row.fact.links:
            if owner := self.target(row, link):
                found.append((owner, link))
            if link.facts and link.facts.tells_users:
                found += [(user, link) for user in self.users_of(link.target)]
        return found

    def controllers(self, row: ObjectRow, *, past_schedules: bool = False) -> list[ObjectRow]:
        """Its controller, that one's, and so on, as far as they have been seen. In a cycle it ends with itself."""
        chain: list[ObjectRow] = []
        while (link := row.fact.controller) and (past_schedules or link.role is Role.CONTROLLER):
            if not (owner := self.target(row, link)) or owner in chain or len(chain) == MAX_DEPTH:
                break
            chain.append(row := owner)
        return chain

    def roots(self, row: ObjectRow) -> Roots:
        return self._reached(row) if self._winners.get(row.fact.address) is row else {}

    def replaced_children(self, root: ObjectRow) -> list[tuple[ObjectRow, AnyChildFacts]]:
        """They count for nothing any more, but what they last told is the root's past."""
        replaced = filter(self.is_replaced, self.descendants(root))
        return [(row, facts) for row in replaced if (facts := self._reached(row).get(root))]

    def _reached(self, row: ObjectRow) -> Roots:
        found: Roots = {}
        owners, rising = self.owners(row), None
        for owner, link in owners:
            if link.facts and self.is_live_root(owner) and owner not in found:
                found[owner] = link.facts
        for link in row.fact.links:
            if link.facts and link.facts.rises:
                rising = link.facts
                break
        if rising:
            for owner, link in owners:
                if link.role is Role.CONTROLLER or (link.facts and link.role is Role.NAMED):
                    for above in (owner, *self.controllers(owner)):
                        if above not in found and self.is_live_root(above):
                            found[above] = rising
        return self._joined(row, found) if found else found

    def _joined(self, row: ObjectRow, found: Roots) -> Roots:
        warnings, used = self._warnings_about(row), self._used_by(row)
        if warnings or used:
            for root, facts in found.items():
                found[root] = facts.joined(warnings, used)
        return found

    def _events_about(self, row: ObjectRow) -> list[ObjectRow]:
        fact = row.fact
        if fact.uid not in self._warnings and fact.address not in self._warnings:
            return []
        events = (*self._warnings.get(fact.uid, ()), *self._warnings.get(fact.address, ()))
        return [event for event in events if self.target(event, event.fact.links[0]) is row]

    def _warnings_about(self, row: ObjectRow) -> list[WarningFacts]:
        if not (events := self._events_about(row)):
            return []
        events.sort(key=lambda event: (event.fact.created or 0, event.fact.uid))
        return [event.fact.warning for event in events[-MAX_WARNINGS:] if event.fact.warning]

    def _used_by(self, row: ObjectRow) -> list[Used]:
        found = []
        for address in row.fact.uses:
            if (used := self._winners.get(address)) and (facts := own_facts(used)):
                if warnings := self._warnings_about(used):
                    facts = facts.joined(warnings, ())
                found.append((address.rpartition("/")[2], facts))
        return found

    def dependents(self, row: ObjectRow) -> list[ObjectRow]:
        """The rows that may link to it, or to what it uses."""
        fact = row.fact
        found = [
            other
            for other in self._linked.get(fact.address, ())
            if any(link.target == fact.address and link.uid in ("", fact.uid) for link in other.fact.links)
        ]
        for address in fact.uses if fact.root else ():
            if not keys.is_shared(address):
                found += self._linked.get(address, ())
        return found

    def descendants(self, row: ObjectRow) -> dict[ObjectRow, None]:
        """At least the rows whose chains lead through it."""
        found: dict[ObjectRow, None] = {}
        if not (row.fact.root or row.fact.address in self._linked):
            return found  # as for nearly every Pod
        level = [row]
        for _ in range(MAX_DEPTH + 1):
            below = (self.dependents(one) for one in level if one.fact.address in self._linked or one is row)
            level = [one for one in dict.fromkeys(one for rows in below for one in rows) if one not in found]
            if not level:
                break
            found.update(dict.fromkeys(level))
        return found

    def _file(self, row: ObjectRow) -> None:
        # Siblings have these texts in common, and a table holds them by the hundred thousand.
        row.fact.uses = tuple(map(intern, row.fact.uses))
        for link in row.fact.links:
            link.target, link.uid = intern(link.target), intern(link.uid)
        for index, key in self._places(row):
            index.setdefault(key, {})[row] = None
        if not row.fact.root:
            self.non_roots[keys.shard_of(row.fact.address)] += 1

    def _unfile(self, row: ObjectRow) -> None:
        for index, key in self._places(row):
            rows = index[key]
            del rows[row]
            if not rows:
                del index[key]
        if not row.fact.root:
            shard = keys.shard_of(row.fact.address)
            self.non_roots[shard] -= 1
            if not self.non_roots[shard]:
                del self.non_roots[shard]

    def _places(self, row: ObjectRow) -> Iterator[tuple[_Index, str]]:
        fact = row.fact
        for link in fact.links:
            yield (self._warnings, link.uid or link.target) if fact.warning else (self._linked, link.target)
        for address in fact.uses:
            yield self._users, address
        if fact.root and fact.root.resource.namespace:
            yield self._roots_by_shard, keys.shard_of(fact.address)


def own_facts(row: ObjectRow) -> AnyChildFacts | None:
    """What it says of itself."""
    for link in row.fact.links:
        if link.target == row.fact.address:
            return link.facts
    return None
