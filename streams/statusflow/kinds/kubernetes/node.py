"""A Node. Joining and leaving a cluster look like a failure, and are none."""

import msgspec
from msgspec import structs

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import Reads
from statusflow.kinds.kubernetes.words import healthy, progressing
from statusflow.kinds.resolver import Context, Resolver, Verdict
from statusflow.model.health import Health
from statusflow.model.times import parse_time

_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
# Of the cluster autoscaler, and of Karpenter before and since 1.0.
_REMOVAL_TAINTS = ("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disruption", "karpenter.sh/disrupted")


class _Taint(Fields):
    key: str = ""


class _Spec(Fields):
    unschedulable: bool = False
    taints: list[_Taint] = []


class _Status(Fields):
    conditions: list[Condition] = []


class Node(msgspec.Struct, array_like=True, gc=False):
    verdict: Verdict
    """By its conditions alone."""
    created: float | None
    may_be_joining: bool
    is_cordoned: bool
    is_being_removed: bool


class Past(msgspec.Struct, array_like=True, gc=False):
    was_up: bool = False
    cordoned_while_up: bool = False


_spec = Reader(_Spec)
_status = Reader(_Status)
READS = Reads(spec=[_Spec], status=[_Status])


def read(event: WatchEvent) -> Node:
    spec, conditions, metadata = _spec(event.spec), _status(event.status).conditions, event.metadata
    verdict = (
        progressing("Terminating", "Pending deletion") if metadata.deletion_timestamp else _table(spec, conditions)
    )
    silent = find(conditions, "Ready", "Unknown")
    return Node(
        verdict,
        created=parse_time(metadata.creation_timestamp),
        may_be_joining=(
            silent.reason == "NodeStatusNeverUpdated"
            if silent
            else bool(find(conditions, "Ready", "False") or find(conditions, "NetworkUnavailable", "True"))
        ),
        is_cordoned=spec.unschedulable,
        is_being_removed=bool(metadata.deletion_timestamp) or any(one.key in _REMOVAL_TAINTS for one in spec.taints),
    )


def _table(spec: _Spec, conditions: list[Condition]) -> Verdict:
    if unready := find(conditions, "Ready", "False", "Unknown"):
        return progressing(unready.reason or "NotReady", unready.message, health=Health.DEGRADED)
    if not find(conditions, "Ready", "True"):
        return healthy("NoStatus", "The node reports no readiness", health=Health.UNKNOWN)
    for name in _PRESSURES:
        if pressure := find(conditions, name, "True"):
            return healthy(name, pressure.message, health=Health.DEGRADED)
    if spec.unschedulable:
        return healthy("Cordoned", "The node takes no new Pods", health=Health.SUSPENDED)
    return healthy("Ready")


def resolve(node: Node, context: Context[Past]) -> Verdict:
    verdict, past = node.verdict, context.memory or Past()
    is_up = verdict.health in (Health.HEALTHY, Health.SUSPENDED)
    past = context.memory = Past(past.was_up or is_up, node.is_cordoned and (is_up or past.cordoned_while_up))

    if node.is_being_removed or (past.cordoned_while_up and verdict.status == "Progressing"):
        return structs.replace(verdict, health=Health.SUSPENDED)
    if node.may_be_joining and not past.was_up and node.created is not None:
        is_late = context.clock.has_lasted(node.created, context.durations.node_join_time)
        return verdict if is_late else structs.replace(verdict, health=Health.PROGRESSING)
    return verdict


RESOLVER = Resolver("node", Node, read, resolve, Past)
