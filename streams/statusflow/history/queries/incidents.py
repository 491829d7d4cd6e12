"""Counts the incidents of a report, by grouping the tops' unhealthy periods as the present incidents are grouped."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from statusflow.history.coverage import StoredCoverage, StoredGap
from statusflow.history.queries.aggregation import Totals, UnhealthyPeriod
from statusflow.history.queries.selecting import chunks
from statusflow.history.storage import compression
from statusflow.history.storage.schema import entries, milliseconds
from statusflow.incidents import groupings, troubles
from statusflow.incidents.groups import Span
from statusflow.incidents.policy import IncidentPolicy
from statusflow.incidents.troubles import Trouble
from statusflow.model import wire


class _Counted(NamedTuple):
    period: UnhealthyPeriod
    totals: Totals | None
    """This is None if the period is in no row. Such a period may still join others into one incident."""


class _Placed(NamedTuple):
    id: str
    span: Span
    counted: _Counted


class IncidentCounter:
    def __init__(self, policy: IncidentPolicy, *, counts_subjects: bool) -> None:
        """With `counts_subjects`, the row of a Node also counts an incident that the rows of its workloads count."""
        self._policy, self._counts_subjects = policy, counts_subjects
        self._periods: dict[int, _Counted] = {}
        """The periods that may share an incident, by the number of the last entry at which the top was unhealthy."""

    def add(self, period: UnhealthyPeriod, totals: Totals | None) -> None:
        if not period.last.stands_alone:
            self._periods[period.last.number] = _Counted(period, totals)
        elif totals:
            totals.add_share(period, is_first=True)

    def count(self, connection: Connection) -> None:
        """Adds each incident once to each row that has a share in it, under the cause of the first top that it hit."""
        for incident in groupings.grouped(self._placed(connection)):
            members = [member for member in incident.members.values() if member.counted.totals]
            if not self._counts_subjects:
                members = [member for member in members if not member.span.is_subject] or members
            counted = set()
            for period, totals in sorted((member.counted for member in members), key=lambda one: one.period.first.time):
                if totals:
                    totals.add_share(period, is_first=id(totals) not in counted)
                    counted.add(id(totals))

    def _placed(self, connection: Connection) -> Iterator[_Placed]:
        for number, json in records_of(connection, self._periods):
            counted = self._periods[number]
            if trouble := trouble_of(wire.decode_record(json), counted.period, self._policy):
                yield _Placed(str(number), groupings.span_of(trouble, self._policy), counted)


def records_of(connection: Connection, numbers: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    """Yields the record that each of these entries holds."""
    for chunk in chunks(sorted(numbers)):
        bodies = sql.select(entries.c.number, entries.c.body).where(entries.c.number.in_(chunk))
        for number, body in connection.execute(bodies).all():
            yield number, compression.unpack(body).record


def trouble_of(last: wire.Record, period: UnhealthyPeriod, policy: IncidentPolicy) -> Trouble | None:
    """Builds the trouble from the record of the period's last step. Returns None for a run that somebody stopped."""
    if not (trouble := troubles.of_record(last, policy.hold)):
        return None
    ended = None if period.ended is None or period.is_failed_run else period.ended / 1000
    failed_at = None if period.has_recovered else trouble.failed_at  # a service can recover after it has Failed
    return replace(trouble, began=min(trouble.began, period.first.time / 1000), ended=ended, failed_at=failed_at)


def blind_gaps(coverage: StoredCoverage, policy: IncidentPolicy, since: int, until: int) -> list[StoredGap]:
    """Returns the times in which a cluster was unwatched for long enough to be an incident."""
    shortest = milliseconds(policy.stale_after + policy.hold)
    return [gap for gap in coverage.unwatched(since, until) if gap.until - gap.since > shortest]
