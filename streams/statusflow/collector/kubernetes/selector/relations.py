"""Which objects explain one that the selector chose: all that it owns, what those use, and the Events of each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from sys import intern

from statusflow.collector.event_filter import subject_of
from statusflow.diagnosis.registry import used_by
from statusflow.engine.state import keys
from statusflow.ingest.events import GroupKind, WatchEvent
from statusflow.kinds.registry import Registry

Reference = str
"""A uid, or a kind with a namespace and a name."""


@dataclass(eq=False, slots=True)
class Member:
    """One object, and the others that it names."""

    uid: str
    name: Reference
    chosen: bool
    explains: tuple[Reference, ...]
    uses: tuple[Reference, ...]


def _named(group_kind: GroupKind, namespace: str, name: str) -> Reference:
    return keys.join(*group_kind, namespace, name)


class Relations:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._members: dict[Reference, Member] = {}
        self._explaining: dict[Reference, dict[Member, None]] = {}
        self._using: dict[Reference, dict[Member, None]] = {}

    def get(self, uid: str) -> Member | None:
        return self._members.get(uid)

    def add(self, event: WatchEvent, *, chosen: bool) -> Member:
        """Adds an object, which replaces its earlier version."""
        metadata = event.metadata
        name = _named(event.group_kind, metadata.namespace, metadata.name)
        # Siblings name the same owner, and a large cluster has hundreds of thousands.
        explains, uses = tuple(map(intern, self._explained(event))), tuple(map(intern, self._used(event)))
        member = Member(metadata.uid, name, chosen, explains, uses)
        self.remove(member.uid)
        self._members[member.uid] = self._members[name] = member
        for index, references in ((self._explaining, explains), (self._using, uses)):
            for reference in references:
                index.setdefault(reference, {})[member] = None
        return member

    def remove(self, uid: str) -> None:
        if not (member := self._members.pop(uid, None)):
            return
        if self._members.get(member.name) is member:  # else a newer object has taken its name
            del self._members[member.name]
        for index, references in ((self._explaining, member.explains), (self._using, member.uses)):
            for reference in set(references):
                del index[reference][member]
                if not index[reference]:
                    del index[reference]

    def is_needed(self, member: Member) -> bool:
        """Tells whether the object is chosen, or explains one that is. Owners may form a cycle."""
        seen, pending = {member}, [member]
        while pending:
            if (one := pending.pop()).chosen:
                return True
            above = {*self._at(one.explains), *self._using.get(one.name, ())} - seen
            seen |= above
            pending += above
        return False

    def below(self, member: Member) -> list[Member]:
        """Gives all objects that explain this one, the most distant first."""
        found, seen = [member], {member}
        for one in found:
            for other in (*self._explaining.get(one.uid, ()), *self._explaining.get(one.name, ()), *self._at(one.uses)):
                if other not in seen:
                    seen.add(other)
                    found.append(other)
        return found[:0:-1]

    def _at(self, references: Iterable[Reference]) -> Iterator[Member]:
        return (self._members[reference] for reference in references if reference in self._members)

    def _explained(self, event: WatchEvent) -> Iterator[Reference]:
        if subject := subject_of(event):
            # By name: the kubelet gives a static Pod another uid than the API server does.
            yield _named(subject.group_kind, subject.namespace or event.metadata.namespace, subject.name)
            return
        for parent in self._registry.parents(event):
            kind = self._registry.kind(parent.group_kind)
            if kind.is_shared:
                continue  # a Node owns its static Pods, but each is a root of its own
            if parent.uid or kind.named_by_uid:
                yield parent.uid or parent.name
            else:
                yield _named(parent.group_kind, event.metadata.namespace, parent.name)

    def _used(self, event: WatchEvent) -> Iterator[Reference]:
        for group_kind, name in used_by(event, self._registry.kind(event.group_kind)):
            if name and not self._registry.kind(group_kind).is_shared:
                yield _named(group_kind, event.metadata.namespace, name)
