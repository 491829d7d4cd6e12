"""The stored form of a cause."""

from enum import IntEnum

import msgspec

from statusflow.model.reasons import Rank, Reason, reason_for
from statusflow.model.wire import CauseSubject


class Ending(IntEnum):
    """Whether a finding tells of something that ended at its time, and by whose fault."""

    NONE = 0
    FAILURE = 1
    DISRUPTION = 2


class Origin(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The child that gave a finding. The finding can outlast it."""

    kind: str
    name: str
    address: str = ""
    uid: str = ""
    node: str = ""
    revision: str = ""

    def is_of_other_revision(self, revision: str) -> bool:
        """It is False where either revision is unknown."""
        return bool(self.revision and revision) and self.revision != revision


NO_ORIGIN = Origin("", "")


class Finding(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """It is stored by field name, so a field with a default can be added anywhere."""

    code: str
    """That of a declared `Reason`."""
    message: str
    container: str | None = None
    time: float | None = None
    exit_code: int | None = None
    ending: Ending = Ending.NONE
    word: str = ""
    """The cluster's own word for it, where that is not the code."""
    was_killed: bool = False
    """The kubelet ended the container because a probe or a hook failed, so even exit code 0 is a failure."""
    is_early: bool = False
    """The container ended before its startup probe could have given up."""
    may_be_over: bool = False
    """It comes from an Event that has not been repeated."""
    subject: CauseSubject | None = None
    log: str | None = None
    """Which of the container's logs tells more: `current` or `previous`."""
    origin: Origin = NO_ORIGIN
    """A child's own facts leave it out. `Child.with_origin` adds it."""

    @property
    def reason(self) -> Reason:
        return reason_for(self.code)

    @property
    def rank(self) -> Rank:
        return reason_for(self.code).rank

    @property
    def ended_at(self) -> float | None:
        """The earliest time at which it may have happened. None unless something ended."""
        return self.time - self.reason.noticed_after if self.ending and self.time else None
