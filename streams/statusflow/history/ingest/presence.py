"""Decides when the engine in this process can tell which stored roots are gone: a kind and a namespace at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from statusflow.collector.kubernetes.failures import Reason
from statusflow.collector.kubernetes.watch.states import DISCOVERY
from statusflow.collector.to_engine import LiveEngine
from statusflow.history.ingest.batch import PresenceCheck
from statusflow.ingest.events import GroupKind, Heartbeat, group_kind_of
from statusflow.records.entries import id_of

Scope = tuple[GroupKind, str]
"""The kind and the namespace that one watch covers. An empty namespace stands for all."""


@dataclass(frozen=True)
class _Listing:
    """How far the watches of one cluster had come at one moment."""

    watched: frozenset[Scope] = frozenset()
    listed: frozenset[Scope] = frozenset()
    """The engine has taken in all of their objects."""
    knows_kinds: bool = False
    """No more watches are about to start, so a kind without one has been removed or is no longer chosen."""
    namespaces: tuple[str, ...] = ()
    """The namespaces that the user chose. It is empty if all are watched."""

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
    seen: _Listing = field(default_factory=_Listing)
    """The listing at the last call of `due`."""


class PresenceChecks:
    def __init__(self, session: LiveEngine, namespaces: Iterable[str]) -> None:
        self._session, self._namespaces = session, tuple(namespaces)
        self._unfinished: dict[str, _Cluster] = {}

    def begin(self, last_heard: Mapping[str, float]) -> None:
        """Starts checks of these clusters, in which the history may have missed deletions since these times."""
        for name, heard in last_heard.items():
            self._unfinished[name] = _Cluster(heard)

    def due(self) -> Iterator[PresenceCheck]:
        """Yields a check whenever more of a cluster has been listed. Call it often."""
        for name, cluster in list(self._unfinished.items()):
            before, cluster.seen = cluster.seen, (now := self._listing(name))
            # A single look may fall between the answer of discovery and the start of the watches.
            if now != before or not now.adds_to(cluster.checked):
                continue
            cluster.checked = now
            if now.knows_kinds and now.watched <= now.listed:
                del self._unfinished[name]
            present = {id_of(key) for key in list(self._session.engine.current)}
            yield PresenceCheck(present, {name: cluster.last_heard}, now.covers)

    def _listing(self, cluster: str) -> _Listing:
        source = self._session.source
        states = {
            (state.group_kind, state.namespace): state
            for state in source.states
            if state.cluster == cluster and not (state.failure and state.failure.reason is Reason.NOT_SERVED)
        }
        discovery = states.pop((DISCOVERY, ""), None)
        beats = (beat for beat in self._session.heartbeats if beat.cluster == cluster)
        return _Listing(
            watched=frozenset(states),
            listed=frozenset(scope for beat in beats for scope in _current(beat)),
            knows_kinds=bool(source.settled and discovery and discovery.up),
            namespaces=self._namespaces,
        )


def _current(beat: Heartbeat) -> Iterator[Scope]:
    for watches in beat.watches or ():
        for name in watches.current:
            yield from ((group_kind_of(name), namespace) for namespace in watches.namespaces or [""])
