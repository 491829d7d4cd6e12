"""The tops that are or were in trouble, each with its receivers and the times at which this process saw it change.

Holds are timed from those times, because a record's own may be a backlog old. All receivers share the sightings.
"""

from dataclasses import dataclass

from statusflow.incidents.index import Incident, IncidentIndex
from statusflow.incidents.members import Member
from statusflow.incidents.policy import IncidentPolicy
from statusflow.model import wire
from statusflow.notify.dispatch.alerts import Share
from statusflow.notify.routes import Routes
from statusflow.records.lossless import Lossless
from statusflow.records.read_model import ReadModel


@dataclass(frozen=True, slots=True)
class Sighting:
    member: Member
    receivers: dict[str, float]
    """Each with the time from which the trouble has been routed to it."""
    seen_at: float
    """When the trouble was first seen."""
    finished_at: float | None
    """When the top was first seen to have recovered or failed."""
    too_late_for: frozenset[str]
    """The receivers that it was routed to only when it was over, as happens when its severity or a label changes."""


class Sightings:
    def __init__(self, model: ReadModel, routes: Routes, policy: IncidentPolicy) -> None:
        self.model, self.routes, self.policy = model, routes, policy
        self.index = IncidentIndex(model, policy)
        self.by_id: dict[str, Sighting] = {}
        self.changed: list[str] = []
        """The tops that the last refresh changed."""
        self.has_staleness_changed = False
        """The last refresh found that other data is stale than before."""
        self.first_look: float | None = None
        self._staleness: object = None
        self._described: dict[tuple[str, ...], Lossless[wire.Incident]] = {}
        """By the ids of a share's tops. It holds only until the next refresh."""

    def refresh(self, now: float) -> None:
        if self.first_look is None:
            self.first_look = now
        self._described.clear()
        self.changed = self.index.refresh(now)
        staleness = bool(self.model.stale), set(self.index.blind_spots)
        self.has_staleness_changed, self._staleness = staleness != self._staleness, staleness
        for id in self.changed:
            if member := self.index.members.get(id):
                self.by_id[id] = self._next_sighting(self.by_id.get(id), member, now)
            else:
                self.by_id.pop(id, None)

    def incident_of(self, sighting: Sighting) -> Incident:
        return self.index.incident_of[sighting.member.id]

    def described(self, share: Share) -> Lossless[wire.Incident]:
        """Receivers tend to open the same shares in the same step, and describing them is most of a storm's work."""
        if (ids := tuple(member.id for member in share.members)) not in self._described:
            self._described[ids] = share.described()
        return self._described[ids]

    def was_there_first(self, sighting: Sighting) -> bool:
        """Tells whether the trouble had begun before this process started."""
        return sighting.seen_at == self.first_look

    def _next_sighting(self, last: Sighting | None, member: Member, now: float) -> Sighting:
        if last and last.member is member:
            return last
        trouble, receivers = member.trouble, self.routes.receivers_of(member)
        # A flapping top begins one episode after another, and is in trouble all the while.
        is_same = last and (last.member.trouble.began == trouble.began or last.member.entry.flapping)
        if not (last and is_same):
            return Sighting(
                member, dict.fromkeys(receivers, now), now, None if trouble.is_ongoing else now, frozenset()
            )
        has_finished_alike = last.member.trouble.failed_at == trouble.failed_at
        finished_at = None if trouble.is_ongoing else (has_finished_alike and last.finished_at) or now
        # A log may show whose fault a failure is a moment after it.
        is_news = now - (finished_at or now) <= self.policy.hold if trouble.failed_at else trouble.is_unwell
        too_late_for = frozenset() if is_news else last.too_late_for | receivers.difference(last.receivers)
        routed = {name: last.receivers.get(name, now) for name in receivers}
        return Sighting(member, routed, last.seen_at, finished_at, too_late_for)
