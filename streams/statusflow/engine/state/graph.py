"""Holds a partition's object rows, and the indexes that make each join a dictionary lookup.

No index is stored. Each is derived from the rows alone, so a recovered partition behaves like the original.

Objects with the same address and different uids are namesakes. The newest is the *winner*, and the others are *losers*,
which count as replaced.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from statusflow.diagnosis.inputs import Referenced, Related
from statusflow.diagnosis.registry import joined
from statusflow.engine.state import interning, keys
from statusflow.engine.state.facts import AnyChildFacts, Fact, Link, Nothing, Role
from statusflow.engine.state.keys import Address
from statusflow.engine.state.multimap import MultiMap
from statusflow.engine.state.rows import ObjectRow
from statusflow.engine.state.searches import Findable
from statusflow.kinds.children.event_facts import EventFacts
from statusflow.kinds.children.evidence import Evidence
from statusflow.kinds.children.facts import EventsOnly

MAX_DEPTH = 8
"""The longest chain of owners that is followed, since a chain may be a cycle. The longest known has five objects."""
MAX_WARNINGS = 10
"""The number of Events about one object that the rules see. They get the latest ones."""

_EVENTS_ONLY = EventsOnly()
# Each event needs these, and an enum is slow to look into.
_CONTROLLER, _SCHEDULE = Role.CONTROLLER, Role.SCHEDULE

Roots = dict[ObjectRow, AnyChildFacts]
"""The live roots that one object explains, each with the facts that the object reports to it."""


class Graph:
    """The lookups over the rows. The subclass `Objects` makes all changes."""

    def __init__(self) -> None:
        self.non_roots: Counter[str] = Counter()
        """The number of rows in each shard that are not roots."""
        self._winners: dict[Address, ObjectRow] = {}
        self._losers: dict[Address, dict[str, ObjectRow]] = {}
        self._linked = MultiMap[ObjectRow]()
        self._users = MultiMap[ObjectRow]()
        self._warnings = MultiMap[ObjectRow]()
        """The Events, by the uid of the object that they are about, or by its address if they name no uid."""
        self._findable = Findable()
        """The objects that searches can find. Among namesakes, only the winner is included."""
        self._roots_by_shard = MultiMap[ObjectRow]()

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
        """Returns the newest of the namesakes at this address, even if it is deleted."""
        return self._winners.get(address)

    def users_of(self, address: Address) -> Collection[ObjectRow]:
        return self._users.get(address, ())

    def is_replaced(self, row: ObjectRow) -> bool:
        return self._winners.get(row.fact.address) is not row

    def has_replaced(self, row: ObjectRow) -> bool:
        """Returns whether the table still holds a namesake that this row replaced, and that would win without it."""
        return row.fact.address in self._losers and not self.is_replaced(row)

    def is_leaf(self, fact: Fact) -> bool:
        """Returns whether the object is a leaf, as nearly every Pod is.

        A leaf is not a root, and no other row links to it, uses it, is about it or has its name.
        """
        address, held = fact.address, self._winners.get(fact.address)
        if fact.root or fact.warning or (held and (held.fact.root or held.fact.uid != fact.uid)):
            return False
        if fact.own_facts:
            return False  # a search may find it
        is_referred_to = address in self._linked or address in self._users or address in self._losers
        return not (is_referred_to or address in self._warnings or fact.uid in self._warnings)

    def is_live_root(self, row: ObjectRow) -> bool:
        fact = row.fact
        return fact.root is not None and not fact.version.deleted and self._winners.get(fact.address) is row

    def target(self, row: ObjectRow, link: Link) -> ObjectRow | None:
        """Returns the link's target, even if it is deleted or replaced. A chain outlasts the objects in its middle."""
        if not (owner := self._winners.get(link.target)):
            return None
        if link.uid:
            return owner if owner.fact.uid == link.uid else self.get(link.target, link.uid)
        # A child that is older than its owner belongs to an earlier namesake of that owner.
        created, owner_created = row.fact.created, owner.fact.created
        return owner if created is None or owner_created is None or created >= owner_created else None

    def owners(self, row: ObjectRow) -> list[tuple[ObjectRow, Link]]:
        """Returns the live or deleted targets of the row's links, and the targets' users if the facts are for them."""
        found = []
        for link in row.fact.links:
            if owner := self.target(row, link):
                found.append((owner, link))
            if link.facts and link.facts.tells_users:
                found += [(user, link) for user in self.users_of(link.target)]
        return found

    def controllers(self, row: ObjectRow, *, past_schedules: bool = False) -> list[ObjectRow]:
        """Returns the row's known controllers, nearest first. In a cycle, the list ends with the row itself."""
        chain: list[ObjectRow] = []
        while (link := row.fact.controller) and (past_schedules or link.role is _CONTROLLER):
            if not (owner := self.target(row, link)) or owner in chain or len(chain) == MAX_DEPTH:
                break
            chain.append(row := owner)
        return chain

    def roots(self, row: ObjectRow) -> Roots:
        """Returns the live roots that the row explains, each with its facts after the joins.

        A replaced row has none.
        """
        return self._reached(row) if self._winners.get(row.fact.address) is row else {}

    def is_linked_to(self, row: ObjectRow, root: ObjectRow) -> bool:
        """Returns whether the row's links make it a child of this root. Unlike `roots`, this runs no join."""
        return root in self._links_to_roots(row)

    def members(self, root: ObjectRow) -> Iterator[tuple[ObjectRow, AnyChildFacts]]:
        """Yields the root's children, each with the facts that it reports to this root."""
        for row in {root: None, **self.descendants(root)}:
            if facts := self.roots(row).get(root):
                yield row, facts

    def replaced_children(self, root: ObjectRow) -> list[tuple[ObjectRow, AnyChildFacts]]:
        """Returns the children that namesakes have replaced.

        Their last facts show what happened to the root earlier.
        """
        replaced = filter(self.is_replaced, self.descendants(root))
        return [(row, facts) for row in replaced if (facts := self._reached(row).get(root))]

    def _reached(self, row: ObjectRow) -> Roots:
        fact = row.fact
        found: Roots = {}
        for root, number in self._links_to_roots(row).items():
            if facts := fact.links[number].facts:
                found[root] = facts
        events = self._warnings_about(row) if self._warnings else []
        if events and not fact.version.deleted:
            for above in (row, *self.controllers(row)):
                if above not in found and self.is_live_root(above):
                    found[above] = _EVENTS_ONLY
        return self._joined(row, found, events) if found else found

    def _links_to_roots(self, row: ObjectRow) -> dict[ObjectRow, int]:
        """Returns the live roots that the row reports to, each with the index of the link that holds its facts."""
        found: dict[ObjectRow, int] = {}
        rising, leading_up = None, []
        for number, link in enumerate(row.fact.links):
            facts, owner = link.facts, self.target(row, link)
            if not facts:
                if owner and link.role is _CONTROLLER:
                    leading_up.append(owner)
                continue
            if rising is None and facts.rises:
                rising = number
            owners = [owner] if owner else []
            if facts.tells_users:
                owners += self.users_of(link.target)
            for owner in owners:
                if owner not in found and self.is_live_root(owner):
                    found[owner] = number
                if link.role is not _SCHEDULE and (owner.fact.links or owner not in found):
                    leading_up.append(owner)
        if rising is not None:
            for owner in leading_up:
                for above in (owner, *self.controllers(owner)):
                    if above not in found and self.is_live_root(above):
                        found[above] = rising
        return found

    def _joined(self, row: ObjectRow, found: Roots, events: list[EventFacts]) -> Roots:
        related, has_news = None, bool(events) or self._uses_a_part(row)
        for root, facts in found.items():
            if (has_news or not facts.is_plain) and type(facts) is not Nothing:
                related = related or Related(*_apart(events), self._referenced(row))
                found[root] = joined(facts, related)
        if related and (told := next(iter(found.values())).for_schedule()):
            for above in self.controllers(row, past_schedules=True):
                if above not in found and self.is_live_root(above):
                    found[above] = told
        return found

    def _warnings_about(self, row: ObjectRow) -> list[EventFacts]:
        fact = row.fact
        if fact.uid not in self._warnings and fact.address not in self._warnings:
            return []
        named = (*self._warnings.get(fact.uid, ()), *self._warnings.get(fact.address, ()))
        events = [event for event in named if self.target(event, event.fact.links[0]) is row]
        events.sort(key=lambda event: (event.fact.created or 0, event.fact.uid))
        return [event.fact.warning for event in events if event.fact.warning]

    def _uses_a_part(self, row: ObjectRow) -> bool:
        """Returns whether the row uses an object in which a rule found something, such as a Node that is not ready."""
        for address in row.fact.uses:
            if (
                (used := self._winners.get(address))
                and (facts := used.fact.own_facts)
                and facts.parts
                and facts.has_news
            ):
                return True
        return False

    def _referenced(self, row: ObjectRow) -> list[Referenced]:
        found = []
        for address in row.fact.uses:
            named = self._winners.get(address)
            for used in (named,) if named else self._findable.found_by(address):
                if (facts := used.fact.own_facts) and type(facts) is not Nothing:
                    group, kind, _, name = keys.path_of(used.fact.address)
                    told = _apart(self._warnings_about(used) if named else [])
                    found.append(Referenced((group, kind), name, facts, *told, is_found=not named))
        return found

    def dependents(self, row: ObjectRow) -> list[ObjectRow]:
        """Returns the rows that may link to this row, or to an object that it uses."""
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
        """Returns all rows whose chains lead through this row, and possibly some more."""
        found: dict[ObjectRow, None] = {}
        if not (row.fact.root or row.fact.address in self._linked):
            return found
        level = [row]
        for _ in range(MAX_DEPTH + 1):
            below = (self.dependents(one) for one in level if one.fact.address in self._linked or one is row)
            level = [one for one in dict.fromkeys(one for rows in below for one in rows) if one not in found]
            if not level:
                break
            found.update(dict.fromkeys(level))
        return found

    def _file(self, row: ObjectRow) -> None:
        interning.share_names(row.fact)
        for index, key in self._places(row):
            index.file(key, row)
        if not row.fact.root:
            self.non_roots[keys.shard_of(row.fact.address)] += 1

    def _unfile(self, row: ObjectRow) -> None:
        for index, key in self._places(row):
            index.unfile(key, row)
        if not row.fact.root:
            shard = keys.shard_of(row.fact.address)
            self.non_roots[shard] -= 1
            if not self.non_roots[shard]:
                del self.non_roots[shard]

    def _places(self, row: ObjectRow) -> Iterator[tuple[MultiMap[ObjectRow], str]]:
        fact = row.fact
        for link in fact.links:
            yield (self._warnings, link.uid or link.target) if fact.warning else (self._linked, link.target)
        for address in fact.uses:
            yield self._users, address
        if fact.root and fact.root.resource.namespace:
            yield self._roots_by_shard, keys.shard_of(fact.address)


def _apart(told: list[EventFacts]) -> tuple[list[EventFacts], list[Evidence]]:
    """Splits the facts into the latest Events and the latest evidence."""
    events, evidence = [one for one in told if not one.evidence], [one.evidence for one in told if one.evidence]
    return events[-MAX_WARNINGS:], evidence[-MAX_WARNINGS:]
