"""Tracks the time that each cluster has reached. A cluster's timers follow this clock.

A cluster's clock is the latest time among its events and heartbeats. So a timer fires at the same point in the input
whether the input is read live, after downtime, or by `replay`.

Without heartbeats, nothing shows that time is passing in a quiet cluster. The clock of such a cluster therefore
advances with the wall clock from its latest event. With heartbeats, a long silence means that nobody was watching. The
rows may then be far out of date, so the timers are held until the sender has caught up with the cluster again.
"""

from contextlib import suppress

import msgspec

from statusflow.engine.state.rewinding import TOLERANCE_SECONDS
from statusflow.ingest.events import BREAK_SECONDS, Heartbeat

QUIET_SECONDS = 2
"""A clock follows the wall clock only after this much silence, so it never overtakes a sender that is still active."""
CATCH_UP_SECONDS = 120
"""How long events may keep coming without a usable heartbeat. The largest cluster is listed in half that time."""
MAX_CLUSTERS = 1000
MAX_SAVED_BYTES = 4096
"""Kafka's default for `offset.metadata.max.bytes`."""


class Reading(msgspec.Struct, frozen=True, gc=False):
    """A cluster's time at one event, and whether its timers are being held."""

    time: float
    holds_timers: bool = False


class _Clock(msgspec.Struct, array_like=True, gc=False):
    time: float
    received: float
    """When Kafka received the event or heartbeat that set `time`."""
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
        """Resumes from the result of `save`. Other text, such as the metadata of an offset reset tool, is ignored."""
        self._clocks: dict[str, _Clock] = {}
        with suppress(msgspec.DecodeError):
            self._clocks = msgspec.json.decode(saved, type=dict[str, _Clock])

    def hear(self, cluster: str, beat: Heartbeat | None, time: float, received: float) -> Reading:
        """Records a heartbeat, or an event if `beat` is None, that happened at `time`. Returns the cluster's time."""
        clock = self._clocks.get(cluster) or self._add(cluster, _Clock(time, received))
        if clock.paced_at and time - clock.time > BREAK_SECONDS:
            clock.paced_at, clock.held_at = time, clock.held_at or clock.time
        if time >= clock.time:
            clock.time, clock.received = time, received
        if clock.paced_at or beat:
            clock.follow_heartbeats(beat, time, received)
        return Reading(clock.time_at(received), clock.held_at is not None)

    def for_timers(self, now: float) -> dict[str, float]:
        """Returns how far each cluster's timers may fire. All input received before `now` must have gone to `hear`."""
        return {cluster: clock.held_at or clock.time_at(now) for cluster, clock in self._clocks.items()}

    def paced(self) -> set[str]:
        """Returns the clusters whose senders send heartbeats. Only those senders move their clocks."""
        return {cluster for cluster, clock in self._clocks.items() if clock.paced_at}

    def rewind(self, now: float) -> bool:
        """Sets back each clock that is ahead of the present, and returns whether there was any."""
        ahead = [clock for clock in self._clocks.values() if clock.time > now + TOLERANCE_SECONDS]
        for clock in ahead:
            clock.time = clock.received = now
            clock.paced_at, clock.held_at = clock.paced_at and now, None
        return bool(ahead)

    def save(self) -> str:
        """Returns the clocks as text. If they do not all fit, the least recently heard clusters are left out."""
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
