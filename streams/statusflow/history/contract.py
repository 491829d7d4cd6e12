"""The questions that the history takes and the answers that it gives, the same from a database and over HTTP."""

from typing import Annotated, Any, Literal, Self

from pydantic import AwareDatetime, BeforeValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from statusflow._util import wall_clock
from statusflow.model.coverage import Coverage, Gap
from statusflow.model.health import Health
from statusflow.model.incidents import Affected, PastIncident
from statusflow.model.messages import Event, Message
from statusflow.model.times import format_time
from statusflow.records.entries import ID_PATTERN
from statusflow.records.filters import Filter
from statusflow.records.moments import parse_end, parse_moment

MAX_EVENTS = 5000
MAX_LANES = 200
MAX_INCIDENTS = 2000
RootId = Annotated[str, Field(pattern=ID_PATTERN)]


def _moment(value: Any) -> Any:
    return parse_moment(value, wall_clock.now()) if isinstance(value, str) else value


def _end(value: Any) -> Any:
    return parse_end(value, wall_clock.now()) if isinstance(value, str) else value


Moment = Annotated[float, BeforeValidator(_moment), PlainSerializer(format_time), WithJsonSchema({"type": "string"})]
End = Annotated[float, BeforeValidator(_end), PlainSerializer(format_time), WithJsonSchema({"type": "string"})]


class RangeQuery(Filter):
    since: Moment | None = None
    """The range starts at this time, which is RFC 3339 or an age such as `8h`. By default it starts with the history.
    """
    until: End | None = None
    """The range ends at this time. A date alone means the end of that day. By default it ends with the history."""

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.since is not None and self.until is not None and self.since > self.until:
            raise ValueError("`since` lies after `until`")
        return self


class EventQuery(RangeQuery):
    root: RootId | None = None
    """Selects the root with this id."""
    initial: bool | None = None
    """With `false`, leaves out the events that only report how statusflow first found a root."""
    recoveries: bool = False
    """Makes the `health` filter also match the changes that leave that health."""
    order: Literal["oldest", "newest"] = "oldest"
    """Chooses whether the oldest or the newest events come first."""
    limit: int = Field(100, ge=1, le=MAX_EVENTS)
    """A page holds at most this many events."""
    cursor: Annotated[str, Field(pattern=r"^\d{1,18}-\d{1,18}$")] | None = None
    """Continues a listing. Pass the `next` of the previous page."""


class ReportQuery(RangeQuery):
    by: str = Field("team", min_length=1, max_length=320)
    """Groups the rows by `name`, `namespace`, `kind`, `cluster`, `node`, `cause` or a label. Write `label:NAME` for a
    label that has one of those names.
    """
    parts: bool = False
    """Also counts the roots that `overview` would hide. Naming a `kind`, `name` or `uid` has the same effect."""
    compare: bool = True
    """Adds the figures of the previous period, which takes twice as long."""
    hold: float | None = Field(None, ge=0, le=10**9)
    """A problem must last this many seconds to count as an incident. The default is the server's `hold`."""


class PastIncidentQuery(RangeQuery):
    limit: int = Field(100, ge=1, le=MAX_INCIDENTS)
    """A page holds at most this many incidents."""
    offset: int = Field(0, ge=0)
    """Skips this many items."""
    hold: float | None = Field(None, ge=0, le=10**9)
    """A problem must last this many seconds to count as an incident. The default is the server's `hold`."""


class TimelineQuery(RangeQuery):
    limit: int = Field(50, ge=1, le=MAX_LANES)
    """A page holds at most this many lanes."""
    offset: int = Field(0, ge=0)
    """Skips this many items."""


class RowWords(Message):
    """What the commands say of a root. Words are for people, and any release may change them."""

    status: str
    """The status of the root's own system, unless it only repeats the health."""
    flags: list[str]
    """These are short warnings, such as `stuck` or `not serving`."""
    why: str
    """The first cause, or else the reason that the root's own system gives."""
    culprit: str
    """The start of `why` that names the broken child, if there is one."""
    began_unseen: bool
    """It had this health before statusflow first looked, so its age is a lower bound."""


class AffectedWords(RowWords):
    team: str
    suspect: str
    """The change that may explain the first cause."""


class WordedAffected(Affected):
    words: AffectedWords


class WordedPastIncident(PastIncident):
    roots: list[WordedAffected]  # type: ignore[assignment]


class EventWords(Message):
    """What the commands say of an event. Words are for people, and any release may change them."""

    what: str
    state: str
    """The health and the status after it."""
    why: str


class PastEvent(Message):
    root: str
    """The id of the event's root."""
    time: AwareDatetime
    """The time of the event. It is corrected if the event came from a clock that was ahead."""
    event: Event
    words: EventWords | None
    """Null if this release cannot read the event."""


class EventList(Message):
    """One page of events, in time order."""

    items: list[PastEvent]
    next: str | None
    """The cursor of the next page; null on the last. A page that searched long may be short, or empty, before that."""
    coverage: Coverage


class PastIncidentList(Message):
    """The incidents that touch a range, the latest first, each of the tops that fit the filter."""

    items: list[WordedPastIncident]
    total: int
    coverage: Coverage


class Failures(Message):
    """Incidents by their first cause."""

    own: dict[str, int]
    infrastructure: dict[str, int]


class Figures(Message):
    """The figures of one group. A figure is null if there is no data to compute it from."""

    roots: int
    observed_hours: float | None
    healthy_share: float | None
    available_share: float | None
    incidents: int
    median_seconds_to_recover: float | None
    longest_seconds_to_recover: float | None
    queue_hours: float | None
    median_seconds_in_queue: float | None
    median_seconds_to_ready: float | None
    failed_runs: int
    own_failures: int
    infrastructure_failures: int
    failures: Failures
    gpu_hours: float | None
    gpu_hours_degraded: float
    gpu_hours_failed: float
    gpu_hours_lost: float


class ReportRow(Figures):
    """One group, which is named under the key that `by` gives."""

    previous: Figures | None = None
    """The same group in the period before. Null if it had nothing then, or if the report does not compare."""


class Period(Message):
    since: AwareDatetime
    until: AwareDatetime
    gaps: list[Gap]


class Report(Message):
    """What failures cost, the costliest group first."""

    keys: list[str]
    """The fields of a row that name its group."""
    rows: list[ReportRow]
    coverage: Coverage
    previous: Period | None = None
    """The period before the range, and as long. Null if `since` is not given, or the history begins too late."""


class Stay(Message):
    since: AwareDatetime
    until: AwareDatetime
    health: Health
    cause: str | None
    """The reason that was the root's first cause for the longest time."""
    causes: dict[str, float]
    """Maps each reason to the seconds for which it was the first cause, the longest first."""


class Edit(Message):
    """A `spec.changed` event."""

    time: AwareDatetime
    changes: list[dict[str, Any]]
    words: str
    """The changes as the commands word them."""


class Lane(Message):
    id: str
    cluster: str
    kind: str
    namespace: str
    name: str
    stays: list[Stay]
    """The stays cover only observed time. Stays that are too short to draw are joined under their worst health."""
    edits: list[Edit]
    """These are the last 100 edits at most."""


class Timeline(Message):
    """A lane for each root that existed in the range, the longest in trouble first."""

    since: AwareDatetime
    until: AwareDatetime
    lanes: list[Lane]
    total: int
    coverage: Coverage
