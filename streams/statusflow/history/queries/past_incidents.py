"""The incidents of a range, and the story of one. They are made of the same unhealthy periods that a report counts.

Troubles are grouped whoever they belong to, so that an incident has the same cause and id for everyone. Each answer
then keeps only the tops that the connection's scope may see.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from statusflow.history import scoping
from statusflow.history.answers import IncidentPage
from statusflow.history.contract import PastIncidentQuery
from statusflow.history.coverage import StoredCoverage, StoredGap
from statusflow.history.queries import aggregation
from statusflow.history.queries.aggregation import UnhealthyPeriod
from statusflow.history.queries.incidents import blind_gaps, records_of, trouble_of
from statusflow.history.queries.selecting import END_OF_TIME, chunks, range_of, scope_within
from statusflow.history.queries.steps import StoredRoot, TimeRange
from statusflow.history.storage import compression
from statusflow.history.storage.schema import entries, hours, milliseconds, number_of, roots
from statusflow.incidents import blind_spots, groupings, listing, story
from statusflow.incidents.groups import Group, Span
from statusflow.incidents.ids import Anchor
from statusflow.incidents.index import Incident
from statusflow.incidents.members import Member, of_blind_spot
from statusflow.incidents.policy import IncidentPolicy
from statusflow.incidents.story import Course
from statusflow.model import event_types, wire
from statusflow.records import entries as view_entries
from statusflow.records import events
from statusflow.records.filters import Filter
from statusflow.records.scope import Scope

_MOST_EDITS = 1000


class _Stay(NamedTuple):
    """One unhealthy period of a top. A top that relapses can have several in one incident."""

    id: str
    span: Span
    member: Member
    period: UnhealthyPeriod


class PastIncidents:
    def __init__(self, connection: Connection, policy: IncidentPolicy, clusters: Sequence[str] = ()) -> None:
        self._connection, self._policy, self._coverage = connection, policy, StoredCoverage(connection, clusters)
        self._margin = milliseconds(policy.failure_lasts + policy.hold)
        """Troubles that begin further apart than this share an incident only through others between them."""

    def page(self, query: PastIncidentQuery) -> IncidentPage:
        """Lists the incidents that touch the range, the latest first, each with the tops that fit the filter."""
        since, until = range_of(query)
        stays = self._stays(Filter(cluster=query.cluster), since - self._margin, until + self._margin)
        groups = groupings.grouped(stay for stay in stays if stay.period.is_incident)
        touching = (
            group for group in groups if any(_touches(stay.period, since, until) for stay in group.members.values())
        )
        gaps = blind_gaps(self._coverage, self._policy, since, until)
        found = [*(self._incident(group, {}) for group in touching), *map(self._blind_spot, gaps)]

        wanted = Filter(**query.model_dump(include=Filter.model_fields.keys() - {"overview"}))
        scope = scope_within(self._connection, since - self._margin, until + self._margin)
        shares = [(incident, _fitting(courses, wanted, scope)) for incident, courses in found]
        shares = sorted((share for share in shares if share[1]), key=lambda share: _latest_first(share[1]))
        items = [story.summary_of(*share) for share in shares[query.offset : query.offset + query.limit]]
        return IncidentPage(items, len(shares), self._coverage.described(since, until))

    def story(self, anchor: Anchor) -> wire.IncidentStory | None:
        time = milliseconds(anchor.time)
        for gap in blind_gaps(self._coverage, self._policy, time, time + 1000):
            if blind_spots.id_for(gap.cluster or "").startswith(anchor.prefix):
                return story.told(*self._blind_spot(gap), [])
        if not (own := self._stay_at(anchor)):
            return None
        group = self._whole_group(own)
        stays = list(group.members.values())
        incident, courses = self._incident(group, self._first_causes(stays), self._edits(stays))
        since = min(stay.period.first.time for stay in stays)
        until = max(stay.period.ended or END_OF_TIME for stay in stays)
        if not (courses := _fitting(courses, Filter(), scope_within(self._connection, since, until))):
            return None
        gaps = StoredCoverage(self._connection, [own.member.entry.cluster]).described(since, until).gaps
        return story.told(incident, courses, gaps)

    def _stay_at(self, anchor: Anchor) -> _Stay | None:
        lowest, highest = (number_of(anchor.prefix.ljust(15, digit)) for digit in "0f")
        numbers = roots.c.number.between(lowest, highest)
        time = milliseconds(anchor.time)
        stays = (
            stay
            for cluster, uid in self._connection.execute(sql.select(roots.c.cluster, roots.c.uid).where(numbers)).all()
            for stay in self._stays(Filter(cluster=[cluster], uid=[uid]), time, END_OF_TIME)
            # The first step that shows a trouble may come later than its record dates it.
            if stay.member.id.startswith(anchor.prefix)
            and milliseconds(stay.member.trouble.began) - self._margin <= time <= (stay.period.ended or END_OF_TIME)
        )
        return min(stays, key=lambda stay: stay.period.first.time, default=None)

    def _whole_group(self, own: _Stay) -> Group[_Stay]:
        """Reads a wider and wider range, until nothing beyond it could belong to the incident."""
        if not (cause := own.span.cause):
            return Group.of(own)
        wanted = Filter(cluster=[cause.cluster], namespace=[cause.namespace] if cause.namespace else [])
        since, until, margin = own.period.first.time, own.period.first.time, self._margin
        while True:
            since, until, margin = since - margin, until + margin, 2 * margin
            others = (
                stay
                for stay in self._stays(wanted, since, until)
                if stay.period.is_incident and stay.period.first.number != own.period.first.number
            )
            group = next(group for group in groupings.grouped([own, *others]) if own.id in group.members)
            first = max(milliseconds(group.start), self._coverage.since or 0)
            last = min(group.joinable_until * 1000, self._coverage.until or 0)
            if since <= first - self._margin and last <= until:
                return group
            since, until = min(since, first), max(until, math.ceil(last))

    def _stays(self, wanted: Filter, since: int, until: int) -> list[_Stay]:
        """Returns the periods that touch the range, each from its true start to its true end."""
        with scoping.whole_clusters(self._connection):
            found = TimeRange(self._connection, wanted, max(since, self._coverage.expired), min(until, END_OF_TIME))
        found.keep_only(number for number in found.troubled() if not found.roots[number].is_part)
        whole = aggregation.whole_periods(found, self._coverage, milliseconds(self._policy.hold))
        periods = {period.last.number: (found.roots[period.first.root], period) for period in whole}
        stays = (self._stay(*periods[number], json) for number, json in records_of(self._connection, periods))
        return [stay for stay in stays if stay]

    def _stay(self, root: StoredRoot, period: UnhealthyPeriod, json: bytes) -> _Stay | None:
        record = wire.decode_record(json)
        if not (trouble := trouble_of(record, period, self._policy)):
            return None
        trouble = replace(
            trouble,
            is_unwell=trouble.is_unwell and trouble.ended is None,
            is_down=trouble.is_down or period.was_down,
            began_unseen=period.first.initial,
        )
        span, resource = groupings.span_of(trouble, self._policy), record.resource
        team = resource.labels.get(self._policy.team_label, "")
        member = Member(view_entries.of_snapshot(record, json, root.id), trouble, span, team, resource.muting)
        return _Stay(str(period.first.number), span, member, period)

    def _incident(
        self,
        group: Group[_Stay],
        first_causes: dict[int, wire.Cause],
        edits: dict[int, list[wire.SpecChange]] | None = None,
    ) -> tuple[Incident, list[Course]]:
        by_top: defaultdict[str, list[_Stay]] = defaultdict(list)
        for stay in sorted(group.members.values(), key=lambda stay: stay.period.first.time):
            by_top[stay.member.id].append(stay)
        courses = []
        for stays in by_top.values():
            first, last = stays[0], stays[-1]
            trouble = replace(
                last.member.trouble,
                began=first.member.trouble.began,
                is_down=any(stay.member.trouble.is_down for stay in stays),
            )
            member = replace(last.member, trouble=trouble)
            courses.append(
                Course(
                    member,
                    story.outcome_of(member, last.period.ended_as),
                    first_causes.get(first.period.blamed.number, first.member.trouble.cause),
                    hours(sum(stay.period.gpu_lost for stay in stays)),
                    (edits or {}).get(first.period.first.root, ()),
                )
            )
        members = {course.member.id: course.member for course in courses}
        is_over = group.is_superseded or group.joinable_until * 1000 + self._margin < (self._coverage.until or 0)
        return Group(group.cause, group.start, group.joinable_until, members, group.last_start, is_over), courses

    def _blind_spot(self, gap: StoredGap) -> tuple[Incident, list[Course]]:
        spot = blind_spots.BlindSpot(gap.cluster or "", gap.since / 1000, blind_spots.SILENT)
        member = of_blind_spot(spot, self._policy, ended=gap.until / 1000)
        return Group.of(member), [Course(member, "recovered", member.trouble.cause)]

    def _first_causes(self, stays: Iterable[_Stay]) -> dict[int, wire.Cause]:
        blamed = records_of(self._connection, (stay.period.blamed.number for stay in stays))
        return {number: causes[0] for number, json in blamed if (causes := wire.decode_record(json).causes)}

    def _edits(self, stays: Sequence[_Stay]) -> dict[int, list[wire.SpecChange]]:
        """Returns the changes of each top's spec while it was in trouble, by the number of its root."""
        periods: defaultdict[int, list[UnhealthyPeriod]] = defaultdict(list)
        for stay in stays:
            periods[stay.period.first.root].append(stay.period)
        since = min(stay.period.first.time for stay in stays)
        until = max(stay.period.ended or END_OF_TIME for stay in stays)
        edits: defaultdict[int, list[wire.SpecChange]] = defaultdict(list)
        for root, time, change in self._spec_changes(periods, since, until):
            if any(period.first.time < time <= (period.ended or END_OF_TIME) for period in periods[root]):
                edits[root].append(change)
        return edits

    def _spec_changes(
        self, numbers: Iterable[int], since: int, until: int
    ) -> Iterator[tuple[int, int, wire.SpecChange]]:
        entry = entries.c
        within = entry.type == event_types.SPEC_CHANGED, entry.time.between(since, until)
        for chunk in chunks(numbers):
            query = sql.select(entry.root, entry.time, entry.body).where(entry.root.in_(chunk), *within)
            for root, time, body in self._connection.execute(query.order_by(entry.time.desc()).limit(_MOST_EDITS)):
                event = events.decode(compression.unpack(body).event)
                if event and isinstance(data := event.data, wire.SpecChangedData):
                    yield root, time, wire.SpecChange(time=event.time, generation=data.generation, changes=data.changes)


def _touches(period: UnhealthyPeriod, since: int, until: int) -> bool:
    return period.first.time <= until and (period.ended is None or period.ended >= since)


def _fitting(courses: list[Course], wanted: Filter, scope: Scope) -> list[Course]:
    fitting = listing.fitting([course.member for course in courses], wanted, scope)
    return [course for course in courses if course.member.id in fitting]


def _latest_first(courses: Iterable[Course]) -> tuple[float, str]:
    return max((-course.member.trouble.began, course.title) for course in courses)
