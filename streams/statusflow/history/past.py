"""The questions about the past. A database answers them, or a running `serve` for its own."""

from typing import Any, Protocol

from statusflow.history.contract import EventQuery, ReportQuery, TimelineQuery
from statusflow.history.coverage import Coverage
from statusflow.history.queries import events, report, states, timeline
from statusflow.history.storage.database import Database
from statusflow.history.storage.schema import milliseconds
from statusflow.records.filters import Filter
from statusflow.records.read_model import ReadModel

Answer = dict[str, Any]
"""As its model in `contract` has it."""


class Past(Protocol):
    """Every call blocks."""

    def events(self, query: EventQuery) -> Answer:
        """Each event is `msgspec.Raw`."""

    def report(self, query: ReportQuery) -> Answer: ...

    def model_at(self, moment: float, wanted: Filter) -> ReadModel:
        """It holds at least the roots that fit."""

    def coverage_at(self, moment: float, wanted: Filter) -> Answer: ...


class StoredPast:
    def __init__(self, database: Database, hold: float) -> None:
        self.database, self._hold = database, hold

    def events(self, query: EventQuery) -> Answer:
        with self.database.reading() as connection:
            return events.page(connection, query)

    def report(self, query: ReportQuery) -> Answer:
        with self.database.reading() as connection:
            return report.report(connection, query, self._hold if query.hold is None else query.hold)

    def timeline(self, query: TimelineQuery) -> Answer:
        with self.database.reading() as connection:
            return timeline.timeline(connection, query)

    def model_at(self, moment: float, wanted: Filter, id: str | None = None) -> ReadModel:
        with self.database.reading() as connection:
            return states.model_at(connection, moment, wanted, id)

    def coverage_at(self, moment: float, wanted: Filter) -> Answer:
        with self.database.reading() as connection:
            return Coverage(connection, wanted.cluster).described(milliseconds(moment), milliseconds(moment))
