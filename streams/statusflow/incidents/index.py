"""Keeps the incidents of a read model up to date. A refresh works only on what has changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from statusflow.incidents import blind_spots, groupings, groups, troubles
from statusflow.incidents.blind_spots import BlindSpot
from statusflow.incidents.groups import Group, Span
from statusflow.incidents.members import Member, of_blind_spot
from statusflow.incidents.policy import IncidentPolicy
from statusflow.incidents.troubles import Trouble
from statusflow.kinds import muting
from statusflow.kinds.declaration import NODE
from statusflow.model import wire
from statusflow.model.times import format_time
from statusflow.records.derived_fields import seconds
from statusflow.records.entries import Entry
from statusflow.records.read_model import ReadModel

Incident = Group[Member]
_Place = tuple[str, str]


class IncidentIndex:
    def __init__(self, model: ReadModel, policy: IncidentPolicy) -> None:
        self.model, self.policy = model, policy
        self.members: dict[str, Member] = {}
        self.incident_of: dict[str, Incident] = {}
        self.blind_spots: dict[str, BlindSpot] = {}
        """By cluster."""
        self._read: dict[str, Entry] = {}
        self._buckets: defaultdict[object, dict[str, Member]] = defaultdict(dict)
        self._groups: defaultdict[object, list[Incident]] = defaultdict(list)
        self._nodes: dict[_Place, tuple[Entry | None, wire.Muting | None]] = {}
        """The record and the muting of each Node that began a trouble."""
        self._changed: dict[str, None] = {}
        self._outdated: set[object] = set()
        """The buckets that must be split again."""
        self._stale_since: float | None = None

    def is_blind_to(self, cluster: str) -> bool:
        return "" in self.blind_spots or cluster in self.blind_spots

    def refresh(self, now: float) -> list[str]:
        """Returns the ids of the tops whose trouble or incident may have changed."""
        for id, entry in self._news():
            self._put(id, self._member(entry) if entry else None)
        self._follow_mutings_of_nodes()
        self._follow_blind_spots(now)
        while self._outdated:
            self._split(self._outdated.pop())
        changed, self._changed = self._changed, {}
        return list(changed)

    def _news(self) -> Iterator[tuple[str, Entry | None]]:
        troubled, read, changed = self.model.troubled, self._read, []
        for id, entry in reversed(troubled.items()):
            if read.get(id) is entry:
                break
            changed.append((id, entry))
        read.update(changed)
        yield from reversed(changed)
        if len(read) > len(troubled):
            for id in read.keys() - troubled.keys():
                del read[id]
                yield id, None

    def _member(self, entry: Entry) -> Member | None:
        if not (trouble := troubles.of_record(entry.record(), self.policy.hold)):
            return None
        span, resource = groupings.span_of(trouble, self.policy), trouble.resource
        muted = muting.combined(resource.muting, self._muting_by_node(trouble, span))
        return Member(entry, trouble, span, resource.labels.get(self.policy.team_label, ""), muted)

    def _muting_by_node(self, trouble: Trouble, span: Span) -> wire.Muting | None:
        """Returns the muting that a top gets from its Node. It ends a hold after another cause takes over."""
        muted = self._muting_of_node(span)
        if not (muted and trouble.origin_ended):
            return muted
        until = min(seconds(muted.until), trouble.origin_ended + self.policy.hold)
        return wire.Muting(until=format_time(until) if until else None, severity=None, problem=None)

    def _muting_of_node(self, span: Span) -> wire.Muting | None:
        if not (span.cause and span.cause.kind == NODE[1]):
            return None
        if (place := (span.cause.cluster, span.cause.name)) not in self._nodes:
            node = self.model.node(*place)
            self._nodes[place] = node, node.snapshot().resource.muting if node else None
        return self._nodes[place][1]

    def _follow_mutings_of_nodes(self) -> None:
        changed = {place for place, (node, _) in self._nodes.items() if self.model.node(*place) is not node}
        for place in changed:
            del self._nodes[place]
        for cluster in {cluster for cluster, _ in changed}:
            for member in list(self._buckets.get((cluster, NODE), {}).values()):
                if member.span.cause and (cluster, member.span.cause.name) in changed:
                    self._put(member.id, self._member(member.entry))

    def _follow_blind_spots(self, now: float) -> None:
        before, self._stale_since = self.blind_spots, (self._stale_since or now) if self.model.stale else None
        found = blind_spots.find(self.model, now, self.policy.stale_after, self._stale_since)
        self.blind_spots = {spot.cluster: spot for spot in found}
        for cluster, spot in self.blind_spots.items():
            if spot != before.get(cluster):
                self._put(spot.id, of_blind_spot(spot, self.policy))
        for cluster in before.keys() - self.blind_spots.keys():
            self._put(before[cluster].id, of_blind_spot(before[cluster], self.policy, ended=now))

    def _put(self, id: str, new: Member | None) -> None:
        old, self._changed[id] = self.members.get(id), None
        if old and new and self._groups_alike(old, new):
            self.members[id] = new
            if bucket := new.span.bucket:
                self._buckets[bucket][id] = new
            if incident := self.incident_of.get(id):
                incident.members[id] = new
            return
        if old:
            del self.members[id]
            self.incident_of.pop(id, None)
            if bucket := old.span.bucket:
                del self._buckets[bucket][id]
                self._outdated.add(bucket)
        if new:
            self._add(new)

    def _groups_alike(self, old: Member, new: Member) -> bool:
        """Tells whether the change leaves the groups as they are, so that a recovery need not sort them again."""
        before, after, incident = old.span, new.span, self.incident_of.get(old.id)
        if before == after:
            return True
        if not (incident and before.split is groups.overlapping):
            return False
        ends = before.joinable_until, after.joinable_until
        is_alike = replace(before, joinable_until=after.joinable_until) == after
        return is_alike and incident.last_start <= min(ends) and max(ends) < incident.joinable_until

    def _add(self, member: Member) -> None:
        self.members[member.id], span = member, member.span
        if not span.bucket:
            self.incident_of[member.id] = Group.of(member)
            return
        self._buckets[span.bucket][member.id], earlier = member, self._groups[span.bucket]
        if span.split is groups.overlapping and not (earlier and span.start < earlier[-1].start):
            # This is the usual case. It takes constant time, even in a sweep of thousands of runs.
            groups.extend(earlier, member)
            self.incident_of[member.id] = earlier[-1]
        else:
            self._outdated.add(span.bucket)

    def _split(self, bucket: object) -> None:
        if not (members := list(self._buckets[bucket].values())):
            del self._buckets[bucket]
            self._groups.pop(bucket, None)
            return
        self._groups[bucket] = members[0].span.split(members)
        for incident in self._groups[bucket]:
            for id in incident.members:
                before, self.incident_of[id] = self.incident_of.get(id), incident
                if not before or before.cause != incident.cause or before.start != incident.start:
                    self._changed[id] = None
