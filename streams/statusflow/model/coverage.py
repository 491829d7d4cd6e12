"""The times that the history covers. Every answer about the past includes them."""

from pydantic import AwareDatetime

from statusflow.model.messages import Message


class Gap(Message):
    """A period whose events may be missing. Reports do not count that time."""

    since: AwareDatetime
    until: AwareDatetime
    cluster: str | None
    """Null if the gap affects all clusters."""
    reason: str


class Coverage(Message):
    """The period that the history covers. The times are null while it is empty."""

    since: AwareDatetime | None
    until: AwareDatetime | None
    gaps: list[Gap]
    """The gaps that overlap the time that was asked for."""
