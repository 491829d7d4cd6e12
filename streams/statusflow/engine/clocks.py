"""The time that each cluster has reached, by which its timers go.

A cluster's clock is the latest time among its events and heartbeats. So a timer fires at the same point of the input
whether that is read as it comes, after an absence, or by `replay`. Without heartbeats nothing tells that time is
passing in a quiet cluster, so the clock of such a cluster runs on by itself from its latest event.
"""

from contextlib import suppress

import msgspec

from statusflow.engine.rewinding import TOLERANCE_SECONDS

QUIET_SECONDS = 2
"""A clock runs on by itself only after this long, so that it never overtakes a sender that is still sending."""
HEARTBEATS_END_SECONDS = 60
"""A cluster whose events keep coming for this long without a heartbeat has a sender that sends none."""
MAX_CLUSTERS = 1000
MAX_SAVED_BYTES = 4096
"""Kafka's default for `offset.metadata.max.bytes`."""


class _Clock(msgspec.Struct, array_like=True, gc=False):
    time: float
    received: float
    """When the event or heartbeat that told this time was received."""
    heartbeat: float | None = None
    """When the last heartbeat was received, for as long as the sender sends them."""

    def reading(self, now: float) -> float:
        quiet = now - self.received
        return self.time if self.heartbeat or quiet < QUIET_SECONDS else now - (self.received - self.time)


class ClusterClocks:
    def __init__(self, saved: str = "") -> None:
        """Goes on from what `save` gave. Anything else, such as the note of a tool that reset offsets, is ignored."""
        self._clocks: dict[str, _Clock] = {}
        with suppress(msgspec.DecodeError):
            self._clocks = msgspec.json.decode(saved, type=dict[str, _Clock])

    def hear(self, cluster: str, time: float, received: float, *, is_heartbeat: bool = False) -> float:
        """Takes note of an event or a heartbeat, and gives the cluster's time with it."""
        clock = self._clocks.get(cluster) or self._add(cluster, _Clock(time, received))
        if time >= clock.time:
            clock.time, clock.received = time, received
        # Heartbeats that lag far behind would hold the clock still until they had caught up with it.
        if is_heartbeat and time >= clock.time - TOLERANCE_SECONDS:
            clock.heartbeat = received
        elif clock.heartbeat and received - clock.heartbeat > HEARTBEATS_END_SECONDS:
            clock.heartbeat = None
        return clock.reading(received)

    def readings(self, now: float) -> dict[str, float]:
        """All input that was received before `now` must have been heard."""
        return {cluster: clock.reading(now) for cluster, clock in self._clocks.items()}

    def rewind(self, now: float) -> bool:
        """Sets back each clock that is ahead of the present, and tells whether there was one."""
        ahead = [clock for clock in self._clocks.values() if clock.time > now + TOLERANCE_SECONDS]
        for clock in ahead:
            clock.time = clock.received = now
            clock.heartbeat = clock.heartbeat and now
        return bool(ahead)

    def save(self) -> str:
        """If not all fit, those that were heard last. The others start again from their next event."""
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
