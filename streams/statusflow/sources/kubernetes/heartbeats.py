"""Word that a cluster is still being watched, without which a quiet one could not be told from a lost one."""

from collections.abc import Sequence

from statusflow.envelopes.decode import MAX_PROBLEM_LENGTH
from statusflow.envelopes.events import Heartbeat
from statusflow.sources.kubernetes.states import States

BREAK_SECONDS = 60
"""After a shorter silence the watches resume where they were, and little is dated wrongly."""


class Heartbeats:
    def __init__(self, states: States, clusters: Sequence[str]) -> None:
        self._states, self._clusters = states, clusters
        self._unbroken: dict[str, tuple[float, float]] = {}

    def take(self) -> list[Heartbeat]:
        """One for each cluster that is being watched. Call it often, or the wait passes for a break."""
        return [self._of(cluster) for cluster in self._clusters if self._states.is_watching(cluster)]

    def _of(self, cluster: str) -> Heartbeat:
        heard = round(self._states.last_heard(cluster), 3)
        since, until = self._unbroken.get(cluster, (0, 0))
        if heard - until > BREAK_SECONDS:
            since = heard
        self._unbroken[cluster] = since, heard
        problem = "; ".join(line.removeprefix(f"{cluster}: ") for line in self._states.outages(cluster))
        return Heartbeat(
            cluster=cluster, time=heard, watching_since=since, problem=problem[:MAX_PROBLEM_LENGTH] or None
        )
