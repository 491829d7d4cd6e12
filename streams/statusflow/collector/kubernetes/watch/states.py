"""Keeps the state of each watch. The log, the metrics, /readyz and `live` all report trouble from here."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from statusflow._util import wall_clock
from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.ingest.events import GroupKind, Rejected

DISCOVERY = ("", "discovery")
"""Discovery is listed as if it were a kind, so that a cluster which never answered appears among the watches."""

REPEAT_SECONDS = 300

log = logging.getLogger(__name__)


@dataclass(eq=False)
class WatchState:
    cluster: str
    group_kind: GroupKind
    name: str
    """The name that is shown to people."""
    optional: bool = False
    shows_workloads: bool = False
    up: bool = False
    heard: float = 0
    failure: RequestFailure | None = None
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    """It is set once the watch has worked or failed for the first time."""
    declined: bool = False
    """The kind is optional, and the role has never allowed it. That is the user's choice, so no alert may fire."""
    told: bool = False
    """The log has already said that the kind is declined."""
    namespace: str = ""
    is_streaming: bool = False
    """Its list is complete and its watch is running. A routine failure makes this false, but leaves `up` true."""
    resumed_at: float = float("-inf")
    """When its watch last resumed after a failure, by the monotonic clock."""

    @property
    def is_unwatchable(self) -> bool:
        """Returns whether the kind could never be watched. If so, there is no data about it that could be outdated."""
        lasting = (Reason.FORBIDDEN, Reason.NOT_SERVED)
        return self.failure is not None and self.failure.reason in lasting and not self.heard


class WatchStates:
    def __init__(self) -> None:
        self.events: Counter[tuple[str, str, str, str]] = Counter()
        self.errors: Counter[tuple[str, str, str, str]] = Counter()
        self._states: list[WatchState] = []
        self._logged: defaultdict[str, dict[str, float]] = defaultdict(dict)

    def __iter__(self) -> Iterator[WatchState]:
        return iter(self._states)

    def add(
        self, cluster: str, group_kind: GroupKind, name: str, *, optional: bool = False, shows_workloads: bool = False
    ) -> WatchState:
        self._states.append(WatchState(cluster, group_kind, name, optional, shows_workloads))
        # Counters start at 0, because Prometheus misses the first increase of a counter that appears at 1.
        for type in ("ADDED", "MODIFIED", "DELETED") if group_kind != DISCOVERY else ():
            self.events[cluster, *group_kind, type] += 0
        return self._states[-1]

    def remove(self, state: WatchState) -> None:
        self._states.remove(state)

    def works(self, state: WatchState) -> None:
        had_failed, state.failure = state.failure, None
        state.up, state.heard = True, wall_clock.now()
        state.settled.set()
        if state.declined:
            state.declined = False
            log.info("%s: the role now allows %s", state.cluster, state.name)
        elif had_failed and not any(other.failure for other in self._expected() if other.cluster == state.cluster):
            self._logged.pop(state.cluster, None)
            log.info("%s: every watch works again", state.cluster)

    def failed(self, state: WatchState, failure: RequestFailure, *, routine: bool = False) -> None:
        """Notes a failure. A routine one, such as a first 410, is counted but not yet reported as a problem."""
        if state.declined and not state.heard and failure.reason is not Reason.FORBIDDEN:
            return  # if the server is away, the other watches say so
        state.declined = state.optional and not state.heard and failure.reason is Reason.FORBIDDEN
        if state.declined:
            state.failure = failure
            state.settled.set()
            return
        self.errors[state.cluster, *state.group_kind, failure.reason] += 1
        if routine:
            log.debug("%s: %s: %s", state.cluster, state.name, failure.message)
            return
        state.up, state.failure = False, failure
        state.settled.set()
        # When a server goes away, every watch gets the same message, which is logged only once.
        self._warn(state.cluster, failure.message, f"{state.name}: {failure.message}")

    def tell_of_declined(self, cluster: str) -> None:
        """Logs the declined kinds in one line, and each of them only once."""
        untold = [state for state in self._states if state.cluster == cluster and state.declined and not state.told]
        for state in untold:
            state.told = True
        if untold:
            text = "%s: %s. The rest is watched without them, and they will be once the role allows it"
            log.warning(text, cluster, _no_permission(state.name for state in untold))

    def rejected(self, cluster: str, group_kind: GroupKind, rejected: Rejected) -> None:
        self.errors[cluster, *group_kind, Reason.REJECTED] += 1
        self._warn(cluster, f"{group_kind}{rejected.reason}", f"a {group_kind[1]} is left out: {rejected.message}")

    def passed_over(self, state: WatchState, what: str, failure: RequestFailure) -> None:
        """Notes that a request about one object failed, while the watch itself goes on."""
        self.errors[state.cluster, *state.group_kind, failure.reason] += 1
        self._warn(state.cluster, what, f"{what} could not be asked about: {failure.message}")

    def _warn(self, cluster: str, topic: str, text: str) -> None:
        now = time.monotonic()
        recent = self._logged[cluster] = {
            said: when for said, when in self._logged[cluster].items() if now - when < REPEAT_SECONDS
        }
        if topic not in recent:
            recent[topic] = now
            log.warning("%s: %s", cluster, text)

    def kinds(self) -> dict[tuple[str, str, str], tuple[bool, float]]:
        """Returns whether each kind of each cluster is up, and when it was last heard, in its worst namespace."""
        found: dict[tuple[str, str, str], tuple[bool, float]] = {}
        for state in self._expected():
            up, heard = found.get((state.cluster, *state.group_kind), (True, state.heard))
            found[state.cluster, *state.group_kind] = up and state.up, min(heard, state.heard)
        return found

    def is_watching(self, cluster: str) -> bool:
        return any(state.up and state.shows_workloads for state in self._states if state.cluster == cluster)

    def problems(self) -> list[str]:
        """Describes everything that is not being watched, in one line for each cluster and reason."""
        return _lines(self._states)

    def faults(self) -> list[str]:
        """Returns the problems, except those of declined kinds."""
        return _lines(self._expected())

    def last_heard(self, cluster: str) -> float:
        """Returns when the cluster last answered. Discovery asks every few seconds, so a quiet cluster answers too."""
        return max((state.heard for state in self._states if state.cluster == cluster), default=0)

    def outages(self, cluster: str | None = None) -> list[str]:
        """Returns the faults that make earlier data outdated. Kinds that could never be watched are left out."""
        chosen = (one for one in self._expected() if cluster in (None, one.cluster))
        return _lines(one for one in chosen if not one.is_unwatchable)

    def watches(self, cluster: str) -> list[WatchState]:
        """Returns the watches that work or should work."""
        of_kinds = (state for state in self._states if state.cluster == cluster and state.group_kind != DISCOVERY)
        return [state for state in of_kinds if not state.is_unwatchable]

    def _expected(self) -> list[WatchState]:
        return [state for state in self._states if not state.declined]


def _lines(states: Iterable[WatchState]) -> list[str]:
    alike: defaultdict[tuple[str, Reason], list[tuple[str, str]]] = defaultdict(list)
    for state in states:
        if state.failure:
            alike[state.cluster, state.failure.reason].append((state.name, state.failure.message))
    return [f"{cluster}: {_summary(reason, failed)}" for (cluster, reason), failed in alike.items()]


def _no_permission(names: Iterable[str]) -> str:
    by_namespace: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        resource, *where = name.partition(" in ")
        by_namespace["".join(where)].append(resource)
    missing = "; ".join(", ".join(resources) + where for where, resources in by_namespace.items())
    return f"no permission to list and watch {missing}"


def _summary(reason: Reason, failed: list[tuple[str, str]]) -> str:
    name, message = failed[0]
    if reason is Reason.FORBIDDEN and name != DISCOVERY[1]:
        return _no_permission(name for name, _ in failed)
    if name == DISCOVERY[1]:
        return message
    return f"{name}{f' and {len(failed) - 1} more' if len(failed) > 1 else ''}: {message}"
