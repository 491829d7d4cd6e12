"""How old the data of each cluster is."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from statusflow._util import wall_clock
from statusflow.engine.state.rewinding import TOLERANCE_SECONDS
from statusflow.ingest.events import Heartbeat
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.model.times import format_time
from statusflow.records.derived_fields import seconds
from statusflow.records.entries import Entry
from statusflow.records.heartbeats import Assurance, Senders, WatchedRoot
from statusflow.records.text import wording

_decode = msgspec.json.Decoder(wire.Freshness).decode


def freshness_of(beat: Heartbeat) -> wire.Freshness:
    since = format_time(beat.watching_since) if beat.watching_since else None
    heard = format_time(beat.time or 0)
    return wire.Freshness(
        cluster=beat.cluster, heard=heard, watching_since=since, problem=beat.problem, watches=beat.watches
    )


def decode_freshness(value: bytes | None) -> wire.Freshness | None:
    """Returns None if the value is no message of the `freshness` topic."""
    try:
        return _decode(value or b"")
    except (ValueError, RecursionError):
        return None


@dataclass(frozen=True)
class Age:
    cluster: str
    heard: float | None
    warning: str | None
    """Why its statuses may be wrong."""


class FreshnessTracker:
    def __init__(self) -> None:
        self.unknown: str | None = None
        """Why the age of the data cannot be learnt, if that is known."""
        self._heard: dict[str | None, float] = {}
        """When each cluster was last heard. The key None stands for the workers."""
        self._heartbeats: dict[str | None, wire.Freshness] = {}
        self._expected: dict[str, float] = {}
        self._senders: defaultdict[str | None, Senders] = defaultdict(Senders)

    @property
    def workers_heard(self) -> float:
        """The workers have finished all input that Kafka held at this time."""
        return self._heard.get(None, 0)

    def hear(self, freshness: wire.Freshness) -> None:
        heard = seconds(freshness.heard)
        if self._heard.get(freshness.cluster, 0) > wall_clock.now() + TOLERANCE_SECONDS:
            # The stored time came from a clock that was ahead, and would hide every later heartbeat.
            for known in (self._heard, self._heartbeats, self._senders):
                known.pop(freshness.cluster, None)
        self._heard[freshness.cluster] = max(heard, self._heard.get(freshness.cluster, 0))
        last = self._heartbeats.get(freshness.cluster)
        if freshness.watching_since and (not last or heard >= seconds(last.heard)):
            self._heartbeats[freshness.cluster] = freshness
        self._senders[freshness.cluster].hear(freshness)

    def expect(self, clusters: Iterable[str], now: float) -> None:
        """Notes that these clusters are being watched, so that one which never answers is missed too."""
        self._expected = dict.fromkeys(clusters, now)

    def last_heartbeats(self) -> dict[str, float]:
        """Returns when each cluster was last heard, if its heartbeats make a silence mean something."""
        beating = (name for name in self._heartbeats if name is not None and self._senders[name].sends_heartbeats)
        return self._expected | {cluster: self._heard[cluster] for cluster in beating}

    def assurance(self, root: WatchedRoot, since: float) -> Assurance:
        """Tells whether the root's record holds all that happened up to `since`."""
        if by_heartbeats := self._senders[root.cluster].assurance(root, since):
            return by_heartbeats
        # Without heartbeats, the most that can be known is that all which was sent has been resolved.
        return Assurance(
            None if self.workers_heard >= since else "the workers have yet to say that they have caught up"
        )

    def is_unwatched(self, root: WatchedRoot) -> bool:
        """Tells whether there are heartbeats, and none of them covers the root.

        All clusters count, because a collector may know the root's cluster by another name than the caller does.
        """
        beating = [senders for senders in self._senders.values() if senders.sends_heartbeats]
        return bool(beating) and not any(senders.watch(root) for senders in beating)

    def ages(self, roots: Iterable[Entry], now: float, stale_after: float) -> list[Age]:
        """Returns the age of the data of these roots' clusters.

        Without roots, it covers every cluster that was ever heard.
        """
        living = [root for root in roots if root.health is not Health.DELETED]
        clusters = {root.cluster for root in living} or {name for name in self._heard if name is not None}
        ages = []
        for cluster in sorted(clusters):
            # A worker's first report takes a few seconds. Until then, the data is as old as its last change.
            heard = self._heard.get(cluster) or seconds(
                max((one.since for one in living if one.cluster == cluster), default=None)
            )
            ages.append(Age(cluster, heard or None, self._warning(cluster, heard, now, stale_after)))
        return ages

    def workers_warning(self, now: float, stale_after: float) -> str | None:
        if (heard := self._heard.get(None)) and now - heard > stale_after:
            return f"the workers have stopped or are behind: they last caught up {wording.spoken(now - heard)} ago"
        return None

    def _warning(self, cluster: str, heard: float, now: float, stale_after: float) -> str | None:
        heartbeat = self._heartbeats.get(cluster)
        if workers := self.workers_warning(now, stale_after):
            return workers
        if now - heard <= stale_after:
            problem = heartbeat and now - seconds(heartbeat.heard) <= stale_after and heartbeat.problem
            return f"not all of it is being watched: {problem}" if problem else None
        if heartbeat:
            return "what watches it has stopped, or cannot reach it"
        if cluster in self._heard:
            return "it is quiet, or its sender has stopped; without heartbeats nothing tells which"
        return self.unknown or "no worker has said that it is newer"
