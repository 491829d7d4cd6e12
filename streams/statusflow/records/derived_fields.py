"""Values that follow from a record, but that no single field holds."""

from collections.abc import Sequence

from statusflow.diagnosis.rules.faulty_nodes import NODE_FAULTY
from statusflow.diagnosis.rules.logs import GPU_FAILED
from statusflow.diagnosis.rules.lost_nodes import NODE_NOT_READY
from statusflow.kinds.children.pod_reasons import EVICTED, NODE_REBOOTED
from statusflow.kinds.declaration import NODE, POD
from statusflow.kinds.registry import BUILT_IN
from statusflow.model import wire
from statusflow.model.health import UNWELL, Health
from statusflow.model.times import parse_time

_NAME_THE_NODE = {reason.code for reason in (EVICTED, GPU_FAILED, NODE_FAULTY, NODE_NOT_READY, NODE_REBOOTED)}
"""A Pod's cause with one of these codes has the Pod's Node as its subject."""


def seconds(time: str | None) -> float:
    """Converts a record's time to seconds since the epoch. A missing time gives 0."""
    return parse_time(time or "") or 0


def health_since(record: wire.Snapshot) -> str:
    return record.health_since or record.since


def changes_in(history: Sequence[wire.HistoryEntry]) -> list[wire.HistoryEntry]:
    """Returns the entries that stand for a change of status, without those that stand for a crash."""
    return [entry for entry in history if not entry.crash]


def unlisted_causes(record: wire.Snapshot) -> list[wire.Cause]:
    """Returns the record's `unlisted_causes` as causes. Each has its code for a reason, and no message or time."""
    causes = []
    for code, pods in (record.unlisted_causes or {}).items():
        blames_node = code in _NAME_THE_NODE
        for name, node in pods.items():
            subject = wire.CauseSubject(NODE[1], node) if node and blames_node else None
            causes.append(wire.Cause(POD[1], name, code, "", node=node or None, code=code, subject=subject))
    return causes


def recent_crash(record: wire.Snapshot) -> wire.Cause | None:
    """Returns the recent crash, unless the root is Deleted. No later record would clear the crash of such a root."""
    return None if record.health is Health.DELETED else record.recent_crash


def began_unseen(record: wire.Snapshot) -> bool:
    """Tells whether the root had this health before statusflow first saw it, so that its start is unknown."""
    age = seconds(record.first_seen) - seconds(record.resource.created)
    return health_since(record) == record.first_seen and age > 5


def observed_generation(record: wire.Snapshot) -> int | None:
    """Returns the generation that the controller has seen, or None if that cannot be compared with `generation`."""
    declared = BUILT_IN.get((record.resource.group, record.resource.kind))
    return None if declared and declared.borrows_generation else record.observed_generation


def is_down(record: wire.Snapshot) -> bool:
    """Tells whether the root is meant to serve and is too broken to do so, which is the most harmful state."""
    if record.health not in UNWELL or record.available is not None:
        return record.health in UNWELL and not record.available
    declared = BUILT_IN.get((record.resource.group, record.resource.kind))
    # A kind that is not built in is taken for a run once it has Failed.
    return declared.serves and not declared.is_job if declared else record.health is Health.DEGRADED
