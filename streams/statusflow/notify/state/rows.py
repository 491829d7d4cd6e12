"""The rows that `notify` stores, each as JSON under its own key.

Their tags and field names are part of the stored format. A field may be added if it has a default.
"""

from enum import StrEnum

import msgspec
from msgspec import structs

from statusflow.errors import StatusflowError
from statusflow.kinds.declaration import NODE
from statusflow.model import wire
from statusflow.records.lossless import Lossless

FORMAT = 2


class NoticeStep(StrEnum):
    OPENED = "opened"
    UPDATED = "updated"
    RESOLVED = "resolved"
    SUMMARY = "summary"


class Resolution(StrEnum):
    RECOVERED = "recovered"
    DELETED = "deleted"
    EXPIRED = "expired"
    SILENCED = "silenced"
    MERGED = "merged"


class Alert(msgspec.Struct, frozen=True):
    """All that a receiver is shown of an incident."""

    key: str
    lossless: Lossless[wire.Incident] = msgspec.field(name="incident")
    labels: dict[str, str]
    """The labels are fixed when the alert is opened."""
    severities: tuple[str, ...]
    """The severity with which it was opened, and then each higher one that it has had since."""
    opened_at: float
    expires_at: float | None = None
    """When the alert of a failure is resolved, since a failure does not recover."""
    overall_title: str = msgspec.field(default="", name="whole")
    """In one team's alert for a shared cause, this is the title of the incident over all teams."""
    is_summary: bool = False
    summarized: tuple[str, ...] = ()
    """For a summary, this has a line for each of the worst incidents that it stands for."""
    tells_of_failures: bool = False
    """A summary that is the only report of some failures is sent even if it is over by then."""

    @property
    def incident(self) -> wire.Incident:
        return self.lossless.value


class Notice(msgspec.Struct, frozen=True):
    id: str
    step: NoticeStep
    time: float
    alert: Alert
    resolution: Resolution | None = None
    is_unopened: bool = False
    """It resolves an alert whose opening the receiver may never have had."""


class StoredRow(msgspec.Struct, tag_field="row", kw_only=True):
    format: int = FORMAT


class TrackedAlert(StoredRow, tag="thread"):
    """An alert and its undelivered notices. They are one row, so that a crash cannot store one without the other."""

    alert: Alert
    members: dict[str, float]
    """The ids of its tops, each with its record's `updated` time when it joined. A top is in one open alert at most."""
    sent_states: list[str] = msgspec.field(default_factory=list, name="said")
    """The states that have been reported. None is reported twice."""
    well_since: float | None = msgspec.field(default=None, name="calm_since")
    is_relapse: bool = False
    summary: str | None = None
    """The key of the summary that was sent in place of this alert's opening."""
    is_open: bool = True
    outbox: list[Notice] = []
    departed: int = 0
    """How many tops count towards its size, and are no longer among the members."""
    stands_for: int = 0
    """For a summary, this is how many of its alerts were open when it was last sent."""
    may_be_open: bool = False
    """A summary stood for it at a first start. If that start followed a loss of the state, a pager still holds it."""


class Checkpoint(StoredRow, tag="memo"):
    """How far one top's troubles have been reported. It is kept for as long as the top has a record."""

    until: float
    """The record's `updated` time up to which everything has been reported."""
    has_failed: bool = False
    """Its present failure has been told."""
    recovered_at: float | None = None
    is_told_by_others: bool = False
    """It is a Node whose present trouble the alerts of its workloads have told."""


class Started(StoredRow, tag="started"):
    """Marks that the receiver has been told what was already broken when it was added."""

    routes: str
    """The digest of the routes at that time."""
    forgotten_until: float = 0
    """The runs that finished up to this time have been handled, and may have no checkpoints any more."""


Row = TrackedAlert | Checkpoint | Started

encode = msgspec.json.Encoder(enc_hook=lambda incident: incident.fields).encode
_decode = msgspec.json.Decoder(Row, dec_hook=lambda _, fields: Lossless.convert(fields, wire.Incident)).decode


class _Format(msgspec.Struct):
    format: int


def decode(key: str, stored: bytes) -> Row:
    try:
        if (format := msgspec.json.decode(stored, type=_Format).format) > FORMAT:
            raise StatusflowError(f"the notification state has format {format}, from a later release of statusflow")
        row: Row = _decode(_with_times_of_joining(stored) if format == 1 else stored)
    except msgspec.DecodeError:
        raise StatusflowError(f"the row {key} is not one that `statusflow notify` wrote") from None
    if format == 1 and isinstance(row, TrackedAlert):
        _migrate(row)
    row.format = FORMAT
    return row


CAUSE = "cause/"


def state_of_cause(kind: str, name: str) -> str:
    """Returns the entry of `sent_states` which says that this shared cause has been reported."""
    return f"{CAUSE}{kind}/{name}"


ONGOING = "ongoing"
"""The entry of `sent_states` which says that a shared cause holds up workloads, and has not only failed runs."""


def _with_times_of_joining(stored: bytes) -> bytes:
    """Converts format 1's list of members. A join time of 0 treats a top's present trouble as already reported."""
    fields = msgspec.json.decode(stored)
    if isinstance(members := fields.get("members"), list):
        fields["members"] = dict.fromkeys(map(str, members), 0)
    return encode(fields)


def _migrate(tracked: TrackedAlert) -> None:
    """In format 1, a lost Node was the only shared cause, and an alert that a summary stood for could have updates."""
    if len(tracked.sent_states) > 1:
        tracked.summary = None
    if node := tracked.alert.incident.node:
        tracked.sent_states += state_of_cause(NODE[1], node), ONGOING
    tracked.alert = _with_cause(tracked.alert)
    tracked.outbox = [structs.replace(notice, alert=_with_cause(notice.alert)) for notice in tracked.outbox]


def _with_cause(alert: Alert) -> Alert:
    if not (node := alert.incident.node):
        return alert
    cause = wire.IncidentCause(kind=NODE[1], namespace="", name=node)
    return structs.replace(alert, lossless=alert.lossless.replace(cause=Lossless.of(cause)))
