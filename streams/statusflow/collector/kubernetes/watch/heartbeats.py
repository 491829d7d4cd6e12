"""Makes the heartbeats that say that a cluster is still being watched.

Without them a reader could not tell a quiet cluster from one that is lost.
"""

import time
from collections import defaultdict
from collections.abc import Sequence

from statusflow.collector.kubernetes.watch.backlog import Backlog
from statusflow.collector.kubernetes.watch.states import WatchState, WatchStates
from statusflow.ingest.envelopes.decode import MAX_PROBLEM_LENGTH
from statusflow.ingest.events import BREAK_SECONDS, Heartbeat, qualified_name
from statusflow.model.wire import Watches

CATCH_UP_SECONDS = 1
"""How long a resumed watch counts as behind. It first gets what it missed, and the server does not mark the end."""


class Heartbeats:
    def __init__(self, states: WatchStates, backlog: Backlog, clusters: Sequence[str], selector: str) -> None:
        self._states, self._backlog, self._clusters, self._selector = states, backlog, clusters, selector
        self._unbroken: dict[str, tuple[float, float]] = {}

    def take(self) -> list[Heartbeat]:
        """Returns a heartbeat for each watched cluster. Call it often, because a long pause counts as a gap."""
        return [self._of(cluster) for cluster in self._clusters if self._states.is_watching(cluster)]

    def _of(self, cluster: str) -> Heartbeat:
        heard = round(self._states.last_heard(cluster), 3)
        since, until = self._unbroken.get(cluster, (0, 0))
        if abs(heard - until) > BREAK_SECONDS:
            since = heard
        self._unbroken[cluster] = since, heard
        problem = "; ".join(line.removeprefix(f"{cluster}: ") for line in self._states.outages(cluster))
        return Heartbeat(
            cluster=cluster,
            time=heard,
            watching_since=since,
            problem=problem[:MAX_PROBLEM_LENGTH] or None,
            watches=self._watches(cluster),
        )

    def _watches(self, cluster: str) -> list[Watches]:
        """Describes the cluster's watches. Namespaces in the same state share an entry, to keep the heartbeat small."""
        by_namespace: defaultdict[str, list[WatchState]] = defaultdict(list)
        for state in self._states.watches(cluster):
            by_namespace[state.namespace].append(state)

        alike: dict[object, Watches] = {}
        for namespace, states in by_namespace.items():
            current = sorted(qualified_name(one.group_kind) for one in states if self._is_current(one))
            behind = sorted({qualified_name(one.group_kind) for one in states}.difference(current))
            entry = Watches(namespaces=[], selector=self._selector, current=current, behind=behind)
            entry = alike.setdefault((bool(namespace), tuple(current), tuple(behind)), entry)
            entry.namespaces.extend([namespace] if namespace else [])
        return list(alike.values())

    def _is_current(self, state: WatchState) -> bool:
        """Returns whether the watch is up to date. No watch is while the backlog is full, because none reads then."""
        resumed_at = max(state.resumed_at, self._backlog.relieved_at)
        return state.is_streaming and not self._backlog.is_full and time.monotonic() - resumed_at > CATCH_UP_SECONDS
