"""The answers that the commands read from a database or a server. `contract` describes the same for the API's users."""

from typing import Any

import msgspec

from statusflow.model import wire

NO_SUCH_INCIDENT = "there is no such incident"
"""The text of the server's 404 for an unknown incident. An older server that lacks the route has another text."""


class StoredEvent(msgspec.Struct, kw_only=True):
    root: str
    time: str = ""
    event: msgspec.Raw
    """The event as it came, with any fields that this release does not know."""


class EventPage(msgspec.Struct):
    items: list[StoredEvent]
    next: str | None
    coverage: wire.Coverage


class IncidentPage(msgspec.Struct):
    items: list[wire.PastIncident]
    total: int
    coverage: wire.Coverage


Row = dict[str, Any]
"""A row of a report. It is no struct, because the query chooses the names of its first columns."""


class Period(msgspec.Struct):
    since: str
    until: str
    gaps: list[wire.Gap]


class ReportTable(msgspec.Struct):
    keys: list[str]
    rows: list[Row]
    coverage: wire.Coverage
    previous: Period | None = None
