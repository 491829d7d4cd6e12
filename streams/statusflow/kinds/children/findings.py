"""The stored form of a cause."""

from collections.abc import Iterable
from enum import IntEnum
from operator import attrgetter

import msgspec

from statusflow.ingest.logs.summary import LogSummary
from statusflow.model.reasons import Fault, Rank, Reason, reason_for
from statusflow.model.wire import CauseSubject

# These exceptions come from bugs. Broken hardware does not cause them.
_BUGS = ("SyntaxError", "NameError", "TypeError", "KeyError", "AttributeError", "NullPointerException")


class Ending(IntEnum):
    """Whether a finding describes something that ended at its time, and whether the workload was at fault."""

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
        """Returns False if either revision is unknown."""
        return bool(self.revision and revision) and self.revision != revision


NO_ORIGIN = Origin("", "")


class ChangedObject(msgspec.Struct, frozen=True, gc=False):
    """A ConfigMap or a Secret that a Pod uses, and that was changed before the Pod failed."""

    kind: str
    name: str
    time: float


class Finding(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A finding is stored by field name, so you can add a field with a default anywhere."""

    code: str
    """The code of a declared `Reason`."""
    message: str
    container: str | None = None
    time: float | None = None
    exit_code: int | None = None
    ending: Ending = Ending.NONE
    word: str = ""
    """Kubernetes' own name for the reason, if that differs from the code."""
    was_killed: bool = False
    """The kubelet ended the container because a probe or a hook failed, so even exit code 0 is a failure."""
    is_early: bool = False
    """The container ended before its startup probe could have given up."""
    may_be_over: bool = False
    """The finding comes from an Event that has not been repeated."""
    subject: CauseSubject | None = None
    log: str | None = None
    """Which of the container's logs says more: `current` or `previous`."""
    hint: str = ""
    """What a person can do about this particular finding."""
    error: LogSummary | None = None
    """What the container's log or its termination message showed. Its line is in `message`, and its hint in `hint`."""
    has_log: bool = False
    """`message` includes what the log showed."""
    changed: ChangedObject | None = None
    origin: Origin = NO_ORIGIN
    """A child's own facts leave this out. `Child.with_origin` adds it."""

    @property
    def reason(self) -> Reason:
        return reason_for(self.code)

    @property
    def rank(self) -> Rank:
        rank = reason_for(self.code).rank
        if not self.error or rank < Rank.LOGGED:
            return rank
        return Rank.POD_FAILED if self.error.follows_peer else Rank.LOGGED

    @property
    def follows_peer(self) -> bool:
        """The container only failed because another rank went away."""
        return self.error is not None and self.error.follows_peer and self.rank is Rank.POD_FAILED

    @property
    def has_own_error(self) -> bool:
        """The log shows a known error of the workload or a bug in its code, so nothing outside it is to blame."""
        if not (error := self.error):
            return False
        return error.fault == Fault.WORKLOAD and not error.follows_peer if error.signature else error.exception in _BUGS

    def is_same_exit(self, other: "Finding") -> bool:
        mine, theirs = ((one.origin.uid, one.container, one.time, one.exit_code) for one in (self, other))
        return bool(self.ending and other.ending) and mine == theirs

    def adds_to(self, other: "Finding") -> bool:
        """Returns whether this is the same exit as `other`, but with an explanation from later evidence."""
        is_read = self.has_log and not other.has_log
        is_better = self.rank < min(other.rank, Rank.LOGGED) and not other.has_own_error
        return self.is_same_exit(other) and (is_read or is_better)

    @property
    def ended_at(self) -> float | None:
        """The earliest time at which the ending may have happened. None if the finding is not an ending."""
        return self.time - self.reason.noticed_after if self.ending and self.time else None


def best_code(findings: Iterable[Finding]) -> str:
    """Returns the code of the finding that ranks first."""
    return min(findings, key=attrgetter("rank")).code
