"""What a ledger keeps, each as JSON under a key of its own. These are stored: a field may be added with a default."""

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
    """As they were at the opening."""
    severities: tuple[str, ...]
    """That of the opening, and `critical` if it has become so since."""
    opened_at: float
    expires_at: float | None = None
    """Of a failure."""
    overall_title: str = msgspec.field(default="", name="whole")
    """Of one team's share of a lost Node, the title of the whole incident."""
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
    """What a receiver has been told of one incident, and has yet to be. One row, so a crash cannot part the two."""

    alert: Alert
    members: list[str]
    """The ids of its tops."""
    sent_states: list[str] = msgspec.field(default_factory=list, name="said")
    """The states that were told. None is told twice."""
    told_at: float = 0
    well_since: float | None = msgspec.field(default=None, name="calm_since")
    is_relapse: bool = False
    summary: str | None = None
    """The key of the summary that stood in for its opening."""
    is_open: bool = True
    outbox: list[Notice] = []


class Checkpoint(StoredRow, tag="memo"):
    """How far one top's troubles have been dealt with. It lasts as long as the top's record."""

    until: float
    """By the record's own times."""
    has_failed: bool = False
    """Its present failure has been told."""
    recovered_at: float | None = None


class Started(StoredRow, tag="started"):
    """The receiver has been told what was broken before it."""

    routes: str
    """Their digest then."""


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
