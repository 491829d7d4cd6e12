"""Values that follow from a record, but that no single field holds."""

from collections.abc import Sequence

from statusflow.kinds.registry import BUILT_IN
from statusflow.model import wire
from statusflow.model.times import parse_time

# A Node is marked up to this long after it died, and peers may notice sooner.
_MARKING_SECONDS = 60


def seconds(time: str | None) -> float:
    """Converts a record's time to seconds since the epoch. A missing time gives 0."""
    return parse_time(time or "") or 0


def health_since(record: wire.Snapshot) -> str:
    return record.health_since or record.since


def changes_in(history: Sequence[wire.HistoryEntry]) -> list[wire.HistoryEntry]:
    """Returns the entries that stand for a change of status, without those that stand for a crash."""
    return [entry for entry in history if not entry.crash]


def began_unseen(record: wire.Snapshot) -> bool:
    """Tells whether the root had this health before statusflow first saw it, so that its start is unknown."""
    age = seconds(record.first_seen) - seconds(record.resource.created)
    return health_since(record) == record.first_seen and age > 5


def observed_generation(record: wire.Snapshot) -> int | None:
    """Returns the generation that the controller has seen, or None if that cannot be compared with `generation`."""
    declared = BUILT_IN.get((record.resource.group, record.resource.kind))
    return None if declared and declared.borrows_generation else record.observed_generation


def came_before(time: str, loss: wire.Cause) -> bool:
    """Tells whether trouble that began at `time` is too early to have been caused by this loss of a Node."""
    return 0 < seconds(time) < seconds(loss.time) - _MARKING_SECONDS
