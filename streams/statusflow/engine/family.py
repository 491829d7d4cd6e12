"""A row's children, with indexes that keep the cost of an event independent of their number.

The indexes are not stored. They follow from the children alone, so a recovered row behaves as the original would.
"""

import bisect
import heapq
from collections.abc import Iterator
from enum import Enum

import msgspec

from statusflow.engine.facts import Child, replaces
from statusflow.resolvers.children import KEPT_CAUSES, PodFacts

MAX_CHILDREN = 10_000
MAX_BYTES = 12 * 2**20  # before compression, so that even a row of random text fits one Kafka record
MAX_KEPT_CAUSES = 10

# Room is made in bulk, so that a row at the cap does not pay for a search with every event.
_EVICT_AT_ONCE = 200

_encode = msgspec.msgpack.Encoder().encode


class Anchor(msgspec.Struct, frozen=True, array_like=True, gc=False):
    uid: str
    created: float | None


class Arrival(Enum):
    STALE = "nothing changed"
    NOTED = "the row changed, but no verdict can have"
    NEWS = "the verdict may have changed"


class Family:
    """Implements `resolvers.base.Children`."""

    __slots__ = ("_anchor", "_bytes", "_children", "_marks", "_names", "_spent", "_unmarked", "overflowed")

    def __init__(self, children: dict[str, Child], anchor: Anchor | None) -> None:
        self._children = children
        self.overflowed = False
        """Set when a living child had to be left out. The reader resets it."""
        self.reindex(anchor)

    def reindex(self, anchor: Anchor | None) -> None:
        self._anchor = anchor
        self._bytes = 0
        self._names: dict[tuple[str, str, str], Child] = {}
        self._marks: dict[str, list[tuple[int, str, str]]] = {}
        self._spent: set[str] = set()  # only their version is of use
        self._unmarked: set[str] = set()  # alive, but nothing to tell
        for child in self._children.values():
            self._index(child)
        self._trim_kept_causes()

    def __iter__(self) -> Iterator[Child]:
        return (c for c in self._children.values() if c.facts and not c.revision.deleted and self.counts(c))

    def marked(self, mark: str) -> Iterator[Child]:
        return (self._children[uid] for _, _, uid in self._marks.get(mark, ()))

    def first(self, mark: str) -> Child | None:
        entries = self._marks.get(mark)
        return self._children[entries[0][2]] if entries else None

    @property
    def has_spent(self) -> bool:
        return bool(self._spent)

    def counts(self, child: Child) -> bool:
        """The children of an earlier namesake never touch a re-created root."""
        anchor = self._anchor
        if anchor is None:
            return False
        if child.root_uid:
            return child.root_uid == anchor.uid
        return child.created is None or anchor.created is None or child.created >= anchor.created

    def accept(self, child: Child) -> Arrival:
        """Takes over `child`, if it is newer than what is held."""
        held = self._children.get(child.uid)
        if held and (held.replaced or not child.revision.supersedes(held.revision)):
            return Arrival.STALE

        if held:
            child.asked = held.asked
            if child.facts and type(held.facts) is type(child.facts):
                child.facts = child.facts.following(held.facts)  # type: ignore[arg-type]
        if child.revision.deleted and child.facts:
            child.facts = child.facts.remains()

        if held:
            self.remove(held)
        namesake = self._names.get((child.kind, child.namespace, child.name))
        if namesake and replaces(child, namesake):
            self.remove(namesake)
            namesake.replaced, namesake.facts, namesake.revision.deleted = True, None, True
            self._add(namesake)
        elif namesake:
            child.replaced, child.facts, child.revision.deleted = True, None, True

        self._add(child)
        if len(self._children) > MAX_CHILDREN or self._bytes > MAX_BYTES:
            self._make_room(child)
        self._trim_kept_causes()
        same = held and not namesake and (held.facts, held.root_uid) == (child.facts, child.root_uid)
        return Arrival.NOTED if same and not self.overflowed else Arrival.NEWS

    def note_request(self, child: Child, action: str, round: int) -> bool:
        """True the first time that this action is asked for this child and round."""
        if child.asked and child.asked.get(action) == round:
            return False
        self.remove(child)
        child.asked = {**(child.asked or {}), action: round}
        self._add(child)
        return True

    def remove(self, child: Child) -> None:
        del self._children[child.uid]
        self._bytes -= len(_encode(child))
        self._spent.discard(child.uid)
        self._unmarked.discard(child.uid)
        if not child.replaced:
            del self._names[child.kind, child.namespace, child.name]
        if child.facts and self.counts(child):
            for mark, rank in child.facts.marks():
                entries = self._marks[mark]
                del entries[bisect.bisect_left(entries, (rank, child.name, child.uid))]

    def _add(self, child: Child) -> None:
        self._children[child.uid] = child
        self._index(child)

    def _index(self, child: Child) -> None:
        self._bytes += len(_encode(child))
        if not child.replaced:
            self._names[child.kind, child.namespace, child.name] = child
        if not child.facts or (self._anchor and not self.counts(child)):
            self._spent.add(child.uid)
        elif not (marks := list(child.facts.marks())):
            self._unmarked.add(child.uid)
        elif self._anchor:
            for mark, rank in marks:
                bisect.insort(self._marks.setdefault(mark, []), (rank, child.name, child.uid))

    def _trim_kept_causes(self) -> None:
        kept = self._marks.get(KEPT_CAUSES, [])
        while len(kept) > MAX_KEPT_CAUSES:
            child = self._children[kept[-1][2]]
            self.remove(child)
            child.facts = child.facts.without_causes() if isinstance(child.facts, PodFacts) else None
            self._add(child)

    def _make_room(self, newcomer: Child) -> None:
        """Deleted versions go first, then children with nothing to tell, and last the newcomer."""
        while len(self._children) > MAX_CHILDREN or self._bytes > MAX_BYTES:
            if not self._spent:
                self.overflowed = True
                if newcomer.uid in self._unmarked or not self._unmarked:
                    if newcomer.uid in self._children:
                        self.remove(newcomer)
                    return
            candidates = (self._children[uid] for uid in self._spent or self._unmarked)
            for child in heapq.nsmallest(_EVICT_AT_ONCE, candidates, key=lambda c: (c.revision.received, c.uid)):
                self.remove(child)
