"""The rows that `notify` stores, each as JSON under its own key.

Their tags and field names are part of the stored format. A field may be added if it has a default.
"""

from enum import StrEnum

import msgspec

from statusflow.errors import StatusflowError
from statusflow.model import wire
from statusflow.records.lossless import Lossless

FORMAT = 1


class NoticeStep(StrEnum):
    OPENED = "opened"
    UPDATED = "updated"
    RESOLVED = "resolved"
    SUMMARY = "summary"


class Resolution(StrEnum):
    RECOVERED = "recovered"
    DELETED = "deleted"
    EXPIRED = "expired"


class Alert(msgspec.Struct, frozen=True):
    """All that a receiver is shown of an incident."""

    key: str
    lossless: Lossless[wire.Incident] = msgspec.field(name="incident")
    labels: dict[str, str]
    """The labels are fixed when the alert is opened."""
    severities: tuple[str, ...]
    """The severity with which it was opened, and then `critical` if it has become so since."""
    opened_at: float
    expires_at: float | None = None
    """When the alert of a failure is resolved, since a failure does not recover."""
    overall_title: str = msgspec.field(default="", name="whole")
    """In one team's alert for a lost Node, this is the title of the incident over all teams."""
    is_summary: bool = False

    @property
    def incident(self) -> wire.Incident:
        return self.lossless.value


class Notice(msgspec.Struct, frozen=True):
    id: str
    step: NoticeStep
    time: float
    alert: Alert
    resolution: Resolution | None = None


class StoredRow(msgspec.Struct, tag_field="row", kw_only=True):
    format: int = FORMAT


class TrackedAlert(StoredRow, tag="thread"):
    """An alert and its undelivered notices. They are one row, so that a crash cannot store one without the other."""

    alert: Alert
    members: list[str]
    """The ids of its tops."""
    sent_states: list[str] = msgspec.field(default_factory=list, name="said")
    """The states that have been reported. None is reported twice."""
    told_at: float = 0
    well_since: float | None = msgspec.field(default=None, name="calm_since")
    is_relapse: bool = False
    summary: str | None = None
    """The key of the summary that was sent in place of this alert's opening."""
    is_open: bool = True
    outbox: list[Notice] = []


class Checkpoint(StoredRow, tag="memo"):
    """How far one top's troubles have been reported. It is kept for as long as the top has a record."""

    until: float
    """The record's `updated` time up to which everything has been reported."""
    has_failed: bool = False
    """Its present failure has been told."""
    recovered_at: float | None = None


class Started(StoredRow, tag="started"):
    """Marks that the receiver has been told what was already broken when it was added."""

    routes: str
    """The digest of the routes at that time."""


encode = msgspec.json.Encoder(enc_hook=lambda incident: incident.fields).encode
_decode = msgspec.json.Decoder(
    TrackedAlert | Checkpoint | Started, dec_hook=lambda _, fields: Lossless.convert(fields, wire.Incident)
).decode


class _Format(msgspec.Struct):
    format: int


def decode(key: str, stored: bytes) -> TrackedAlert | Checkpoint | Started:
    try:
        if (format := msgspec.json.decode(stored, type=_Format).format) > FORMAT:
            raise StatusflowError(f"what was told is kept in format {format}, by a later release of statusflow")
        row: TrackedAlert | Checkpoint | Started = _decode(stored)
    except msgspec.DecodeError:
        raise StatusflowError(f"the row {key} is not one that `statusflow notify` wrote") from None
    return row
