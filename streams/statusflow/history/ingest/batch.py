"""The data that one transaction of the history stores."""

from collections.abc import Callable, Collection, Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from statusflow.ingest.events import GroupKind


class Heard(NamedTuple):
    cluster: str
    until: float
    watching_since: float | None = None


class LostSpan(NamedTuple):
    since: float
    until: float
    reason: str


class ReadPosition(NamedTuple):
    """How far one Kafka partition has been read."""

    next_offset: int
    newest: int
    """The highest timestamp of the records before it, in milliseconds. It tells whether the topic was replaced."""
    read_up_to: float
    """All that was written before this time has been read."""


class StoredClaim(NamedTuple):
    cluster: str
    revision: int
    claim: str


class PresenceCheck(NamedTuple):
    """The source has just been read. Roots that the history believes alive, and that it lacks, have vanished."""

    present: Container[str]
    """By id."""
    last_heard: Mapping[str, float]
    """For each cluster that was read, the time up to which the history went before."""
    covers: Callable[[GroupKind, str], bool] = lambda group_kind, namespace: True
    """Tells whether a kind in a namespace was listed completely. Roots of other kinds and namespaces are left alone."""


@dataclass
class HistoryBatch:
    events: list[bytes] = field(default_factory=list)
    """The events of each root are in their order."""
    revisions: list[bytes] = field(default_factory=list)
    """Records that are known to have made no event."""
    records: list[bytes] = field(default_factory=list)
    """Records of the `current` topic. Only those that add something to the history are stored."""
    heard: list[Heard] = field(default_factory=list)
    losses: list[LostSpan] = field(default_factory=list)
    places: dict[tuple[str, int], ReadPosition] = field(default_factory=dict)
    claims: list[StoredClaim] = field(default_factory=list)
    presence: PresenceCheck | None = None
    appeared: Collection[str] = ()
    """The ids of roots that have come into `current`, and are still there."""
    trusts_clock: bool = False
    """This process's clock agrees with the source's. Only then may `clocks` set back what lies in the future."""
    follows_restart: bool = False
    """The batch comes from an engine that started empty, and so may announce roots that the history knows already."""

    def __len__(self) -> int:
        return len(self.events) + len(self.revisions) + len(self.records)
