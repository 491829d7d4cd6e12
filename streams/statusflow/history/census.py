"""Decides when the engine in this process can tell which stored roots are gone: a kind and a namespace at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from statusflow.envelopes.events import GroupKind
from statusflow.history.batch import Census
from statusflow.sources.kubernetes.failures import Reason
from statusflow.sources.kubernetes.states import DISCOVERY
from statusflow.sources.live import Live
from statusflow.view.entries import id_of

Scope = tuple[GroupKind, str]
"""What one watch asks for: a kind in a namespace, or with the empty name in all."""


@dataclass(frozen=True)
class _Listing:
    """How far the watches of one cluster had come at one moment."""

    heard: float = 0
    watched: frozenset[Scope] = frozenset()
    listed: frozenset[Scope] = frozenset()
    knows_kinds: bool = False
    """No more watches are about to start, so a kind without one has been removed or is no longer chosen."""
    namespaces: tuple[str, ...] = ()
    """Those that the user chose. Empty for all."""

    def covers(self, group_kind: GroupKind, namespace: str) -> bool:
        scopes = {(group_kind, ""), (group_kind, namespace)}
        if scopes & self.watched:
            return bool(scopes & self.listed)
        return self.knows_kinds and (not self.namespaces or namespace in self.namespaces)

    def adds_to(self, other: "_Listing") -> bool:
        has_new_list = not self.listed <= other.listed
        return has_new_list or (self.knows_kinds and not (other.knows_kinds and other.watched <= self.watched))


@dataclass
class _Cluster:
    last_heard: float
    checked: _Listing = field(default_factory=_Listing)
    awaited: _Listing | None = None
    """The engine may not yet have taken in its objects."""


class Censuses:
    def __init__(self, session: Live, namespaces: Iterable[str]) -> None:
        self._session, self._namespaces = session, tuple(namespaces)
        self._unfinished: dict[str, _Cluster] = {}

    def begin(self, last_heard: Mapping[str, float]) -> None:
        """The history may have missed deletions in these clusters since these times."""
        for name, heard in last_heard.items():
            self._unfinished[name] = _Cluster(heard)

    def due(self) -> Iterator[Census]:
        """Call it often. It gives one whenever more of a cluster has been listed."""
        taken_in = {beat.cluster: beat.time or 0 for beat in self._session.heartbeats}
        for name, cluster in list(self._unfinished.items()):
            now, awaited = self._listing(name), cluster.awaited
            if not awaited or now.heard < awaited.heard:  # the clock can be set back
                cluster.awaited = now if now.adds_to(cluster.checked) else None
            elif awaited.heard < taken_in.get(name, 0):
                # Watches start in rounds, and the look may have fallen between two.
                done = replace(awaited, knows_kinds=awaited.knows_kinds and now.watched == awaited.watched)
                cluster.checked, cluster.awaited = done, None
                if done.knows_kinds and done.listed == done.watched:
                    del self._unfinished[name]
                present = {id_of(key) for key in list(self._session.engine.current)}
                yield Census(present, {name: cluster.last_heard}, done.covers)

    def _listing(self, cluster: str) -> _Listing:
        source = self._session.source
        states = {
            (state.group_kind, state.name.partition(" in ")[2]): state
            for state in source.states
            if state.cluster == cluster and not (state.failure and state.failure.reason is Reason.NOT_SERVED)
        }
        discovery = states.pop((DISCOVERY, ""), None)
        have_answered = all(state.up or state.failure for state in states.values())
        return _Listing(
            heard=round(source.states.last_heard(cluster), 3),  # as in a heartbeat
            watched=frozenset(states),
            listed=frozenset(scope for scope, state in states.items() if state.up),
            knows_kinds=bool(source.settled and discovery and discovery.up and have_answered),
            namespaces=self._namespaces,
        )
