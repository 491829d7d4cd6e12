"""The time that each cluster has reached, by which its timers go.

A cluster's clock is the latest time among its events and heartbeats. So a timer fires at the same point of the input
whether that is read as it comes, after an absence, or by `replay`.

Without heartbeats nothing tells that time is passing in a quiet cluster, so the clock of such a cluster runs on by
itself from its latest event. With heartbeats, a long silence means that nobody was watching. The rows may then be long
out of date, so the timers are held until the sender has caught up with the cluster again.
"""

from contextlib import suppress

import msgspec

from statusflow.engine.state.rewinding import TOLERANCE_SECONDS
from statusflow.ingest.events import BREAK_SECONDS, Heartbeat

QUIET_SECONDS = 2
"""A clock runs on by itself only after this long, so that it never overtakes a sender that is still sending."""
CATCH_UP_SECONDS = 120
"""How long events may keep coming without a heartbeat that counts. The largest cluster is listed in half that time."""
MAX_CLUSTERS = 1000
MAX_SAVED_BYTES = 4096
"""Kafka's default for `offset.metadata.max.bytes`."""


class Reading(msgspec.Struct, frozen=True, gc=False):
    time: float
    holds_timers: bool = False


class _Clock(msgspec.Struct, array_like=True, gc=False):
    time: float
    received: float
    """When the event or heartbeat that told this time was received."""
    paced_at: float | None = None
    """The time of the last heartbeat, or of the end of a break. None if the sender sends no heartbeats."""
    held_at: float | None = None
    """When the break began, for as long as the timers are held."""

    def time_at(self, now: float) -> float:
        if self.paced_at or now - self.received < QUIET_SECONDS:
            return self.time
        return now - (self.received - self.time)

    def follow_heartbeats(self, beat: Heartbeat | None, time: float, received: float) -> None:
        # Heartbeats that lag far behind would keep the clock still until they had caught up with it.
        counts = beat and beat.watching_since and time >= self.time - TOLERANCE_SECONDS
        if counts and not (self.held_at and _is_behind(beat)):
            self.paced_at, self.held_at = time, None
        elif self.paced_at and max(time - self.paced_at, received - self.received) > CATCH_UP_SECONDS:
            self.paced_at, self.held_at = time if counts else None, None


class ClusterClocks:
    def __init__(self, saved: str = "") -> None:
        """Goes on from what `save` gave. Anything else, such as the note of a tool that reset offsets, is ignored."""
        self._clocks: dict[str, _Clock] = {}
        with suppress(msgspec.DecodeError):
            self._clocks = msgspec.json.decode(saved, type=dict[str, _Clock])

    def hear(self, cluster: str, beat: Heartbeat | None, time: float, received: float) -> Reading:
        """Takes note of a heartbeat, or else an event, that happened at `time`. Gives the cluster's time with it."""
        clock = self._clocks.get(cluster) or self._add(cluster, _Clock(time, received))
        if clock.paced_at and time - clock.time > BREAK_SECONDS:
            clock.paced_at, clock.held_at = time, clock.held_at or clock.time
        if time >= clock.time:
            clock.time, clock.received = time, received
        if clock.paced_at or beat:
            clock.follow_heartbeats(beat, time, received)
        return Reading(clock.time_at(received), clock.held_at is not None)

    def for_timers(self, now: float) -> dict[str, float]:
        """How far each cluster's timers may fire. All input that was received before `now` must have been heard."""
        return {cluster: clock.held_at or clock.time_at(now) for cluster, clock in self._clocks.items()}

    def paced(self) -> set[str]:
        """The clusters whose senders send heartbeats. Nothing but those senders moves their clocks."""
        return {cluster for cluster, clock in self._clocks.items() if clock.paced_at}

    def rewind(self, now: float) -> bool:
        """Sets back each clock that is ahead of the present, and tells whether there was one."""
        ahead = [clock for clock in self._clocks.values() if clock.time > now + TOLERANCE_SECONDS]
        for clock in ahead:
            clock.time = clock.received = now
            clock.paced_at, clock.held_at = clock.paced_at and now, None
        return bool(ahead)

    def save(self) -> str:
        """The clocks as text. If they do not all fit, the clusters that were heard longest ago are left out."""
        kept = self._by_recency()
        while len(saved := msgspec.json.encode(dict(kept))) > MAX_SAVED_BYTES:
            del kept[len(kept) * 3 // 4 :]
        return saved.decode()

    def _add(self, cluster: str, clock: _Clock) -> _Clock:
        if len(self._clocks) >= MAX_CLUSTERS:
            self._clocks = dict(self._by_recency()[: MAX_CLUSTERS // 2])
        self._clocks[cluster] = clock
        return clock

    def _by_recency(self) -> list[tuple[str, _Clock]]:
        return sorted(self._clocks.items(), key=lambda named: named[1].received, reverse=True)


def _is_behind(beat: Heartbeat | None) -> bool:
    return beat is not None and any(watches.behind for watches in beat.watches or ())
