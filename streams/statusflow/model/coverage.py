"""Which times the history holds, as every answer about the past states it."""

from pydantic import AwareDatetime

from statusflow.model.messages import Message


class Gap(Message):
    """A span whose events may be missing. It counts as not observed."""

    since: AwareDatetime
    until: AwareDatetime
    cluster: str | None
    """Null for all."""
    reason: str


class Coverage(Message):
    """What the history holds. The times are null while it is empty."""

    since: AwareDatetime | None
    until: AwareDatetime | None
    gaps: list[Gap]
    """Those that touch what was asked for."""
