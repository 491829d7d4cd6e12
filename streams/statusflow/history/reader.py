"""The interface to the history, and its implementation on a database. `remote` implements it on a running `serve`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol

import sqlalchemy as sql

from statusflow.history import scoping
from statusflow.history.answers import EventPage, IncidentPage, ReportTable
from statusflow.history.contract import EventQuery, PastIncidentQuery, ReportQuery, TimelineQuery
from statusflow.history.coverage import StoredCoverage
from statusflow.history.queries import events, report, states, timeline
from statusflow.history.queries.past_incidents import PastIncidents
from statusflow.history.storage.database import Database
from statusflow.history.storage.schema import clusters, milliseconds
from statusflow.incidents import ids
from statusflow.incidents.policy import IncidentPolicy
from statusflow.model import wire
from statusflow.model.queues import Queue
from statusflow.records import queues
from statusflow.records.filters import Filter
from statusflow.records.read_model import ReadModel
from statusflow.records.scope import EVERYTHING, Scope


class HistoryReader(Protocol):
    """Every call blocks."""

    def events(self, query: EventQuery) -> EventPage: ...

    def report(self, query: ReportQuery) -> ReportTable: ...

    def incidents(self, query: PastIncidentQuery) -> IncidentPage: ...

    def story(self, id: str) -> wire.IncidentStory | None:
        """Returns None if the history has no incident of that id."""

    def model_at(self, moment: float, wanted: Filter) -> ReadModel:
        """Returns a read model with at least the roots that match, as they were at that moment."""

    def queue_at(self, moment: float, root: wire.Snapshot) -> Queue | None: ...

    def coverage_at(self, moment: float, wanted: Filter) -> wire.Coverage: ...


class StoredHistory:
    def __init__(self, database: Database, policy: IncidentPolicy, scope: Scope = EVERYTHING) -> None:
        """Every answer holds only what `scope` may see."""
        self._database, self._policy, self._scope = database, policy, scope

    @contextmanager
    def _reading(self) -> Iterator[sql.Connection]:
        with self._database.reading() as connection, scoping.limited(connection, self._scope):
            yield connection

    def clusters(self) -> list[str]:
        with self._reading() as connection:
            return list(filter(self._scope.allows_cluster, connection.scalars(sql.select(clusters.c.cluster))))

    def scope_at(self, moment: float) -> Scope:
        with self._reading() as connection:
            return states.scope_at(connection, moment)

    def events(self, query: EventQuery) -> EventPage:
        with self._reading() as connection:
            return events.page(connection, query)

    def report(self, query: ReportQuery) -> ReportTable:
        with self._reading() as connection:
            return report.report(connection, query, self._policy_with(query.hold))

    def incidents(self, query: PastIncidentQuery) -> IncidentPage:
        with self._reading() as connection:
            return PastIncidents(connection, self._policy_with(query.hold), query.cluster).page(query)

    def story(self, id: str) -> wire.IncidentStory | None:
        if not (anchor := ids.anchor_of(id)):
            return None
        with self._reading() as connection:
            return PastIncidents(connection, self._policy).story(anchor)

    def _policy_with(self, hold: float | None) -> IncidentPolicy:
        return self._policy if hold is None else replace(self._policy, hold=hold)

    def timeline(self, query: TimelineQuery) -> dict[str, Any]:
        with self._reading() as connection:
            return timeline.timeline(connection, query)

    def model_at(self, moment: float, wanted: Filter, id: str | None = None) -> ReadModel:
        with self._reading() as connection:
            return states.model_at(connection, moment, wanted, id)

    def queue_at(self, moment: float, root: wire.Snapshot) -> Queue | None:
        fleet = self.model_at(moment, Filter(cluster=[root.resource.cluster])).roots()
        return queues.queue_of(root, lambda _: fleet, self._policy.team_label, self._scope)

    def coverage_at(self, moment: float, wanted: Filter) -> wire.Coverage:
        with self._reading() as connection:
            return StoredCoverage(connection, wanted.cluster).described(milliseconds(moment), milliseconds(moment))
