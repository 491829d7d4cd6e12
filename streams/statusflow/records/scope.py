"""What one person may see: everything, or the roots that fit any of their grants."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

from statusflow.records.entries import Entry
from statusflow.records.filters import Filter
from statusflow.records.patterns import Values


@dataclass(frozen=True)
class Grant:
    """A root must fit every part that is given. The values are written as those of a filter."""

    clusters: Sequence[str] = ()
    namespaces: Sequence[str] = ()
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The values that each of these labels may have."""

    @cached_property
    def filter(self) -> Filter:
        labels = [f"{name}={value}" for name, values in self.labels.items() for value in values]
        return Filter(cluster=list(self.clusters), namespace=list(self.namespaces), label=labels)


@dataclass(frozen=True)
class Scope:
    """The roots that one person may see. A scope without grants allows none."""

    grants: tuple[Grant, ...] = ()
    is_everything: bool = False
    ids: Set[str] | None = None
    """If given, exactly these roots are visible. The history names them, because it knows their earlier labels too."""

    @staticmethod
    def union(scopes: Iterable["Scope"]) -> "Scope":
        each = list(scopes)
        if any(scope.is_everything for scope in each):
            return EVERYTHING
        return Scope(tuple(grant for scope in each for grant in scope.grants))

    def select(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        """Returns the visible entries, in their order."""
        if self.is_everything:
            return entries
        if self.ids is not None:
            return [entry for entry in entries if entry.id in self.ids]
        # Entries are told apart by identity, because the entry of an event has no id.
        visible = {id(entry) for grant in self.grants for entry in grant.filter.select(entries)}
        return [entry for entry in entries if id(entry) in visible]

    def allows_cluster(self, cluster: str) -> bool:
        """Tells whether the person may know of this cluster, whether or not it holds anything of theirs."""
        return self.is_everything or any(Values.of(grant.clusters).allow(cluster) for grant in self.grants)

    def whole_clusters(self) -> "Scope":
        return replace(self, grants=tuple(Grant(grant.clusters) for grant in self.grants), ids=None)


EVERYTHING = Scope(is_everything=True)
