"""A Node. A Node that joins or leaves the cluster looks as if it had failed, so those cases are told apart here."""

import msgspec
from msgspec import structs

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import NODE, Reads
from statusflow.kinds.kubernetes.node_problems import (
    PRESSURES,
    GpuCount,
    NodeStatus,
    count_gpus,
    problem_in,
    read_status,
)
from statusflow.kinds.kubernetes.words import healthy, progressing
from statusflow.kinds.resolver import Context, Resolver, Verdict
from statusflow.model.health import Health
from statusflow.model.times import parse_time
from statusflow.model.wire import CauseSubject

# The taints of the cluster autoscaler, of Karpenter before 1.0, and of Karpenter since 1.0.
_REMOVAL_TAINTS = ("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disruption", "karpenter.sh/disrupted")
_ZONE_LABEL = "topology.kubernetes.io/zone"
_POOL_LABELS = (
    "karpenter.sh/nodepool",
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool",
)


class _Taint(Fields):
    key: str = ""


class _Spec(Fields):
    unschedulable: bool = False
    taints: list[_Taint] = []


class Node(msgspec.Struct, array_like=True, gc=False):
    verdict: Verdict
    """The verdict from the Node's conditions alone."""
    created: float | None
    may_be_joining: bool
    is_cordoned: bool
    is_being_removed: bool
    gpus: GpuCount | None = None
    ready_at: float | None = None
    subject: CauseSubject | None = None
    """Includes the pool and zone only while the Node is not ready, to match the causes of the Node's Pods."""


class Past(msgspec.Struct, array_like=True, gc=False):
    was_up: bool = False
    cordoned_while_up: bool = False
    gpus: GpuCount | None = None


_spec = Reader(_Spec)
READS = Reads(spec=[_Spec], status=[NodeStatus])


def read(event: WatchEvent) -> Node:
    spec, status, metadata = _spec(event.spec), read_status(event.status), event.metadata
    conditions, ready = status.conditions, find(status.conditions, "Ready", "True")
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
        gpus=count_gpus(event, status),
        ready_at=ready.since if ready else None,
        subject=CauseSubject(NODE[1], metadata.name, *(() if ready else pool_and_zone(metadata.labels))),
    )


def pool_and_zone(labels: dict[str, str]) -> tuple[str | None, str | None]:
    return next(filter(None, map(labels.get, _POOL_LABELS)), None), labels.get(_ZONE_LABEL)


def _table(spec: _Spec, conditions: list[Condition]) -> Verdict:
    if unready := find(conditions, "Ready", "False", "Unknown"):
        return progressing(unready.reason or "NotReady", unready.message, health=Health.DEGRADED)
    if not find(conditions, "Ready", "True"):
        return healthy("NoStatus", "The node reports no readiness", health=Health.UNKNOWN)
    for name in PRESSURES:
        if pressure := find(conditions, name, "True"):
            return healthy(name, pressure.message, health=Health.DEGRADED)
    if problem := problem_in(conditions):
        return healthy(problem.type, problem.message or problem.reason, health=Health.DEGRADED)
    if spec.unschedulable:
        return healthy("Cordoned", "The node takes no new Pods", health=Health.SUSPENDED)
    return healthy("Ready")


def resolve(node: Node, context: Context[Past]) -> Verdict:
    verdict, past = node.verdict, context.memory or Past()
    context.own_subject = node.subject
    is_up = verdict.health in (Health.HEALTHY, Health.SUSPENDED)
    gpus = node.gpus and node.gpus.following(past.gpus, context.now)
    was_cordoned = node.is_cordoned and (is_up or past.cordoned_while_up)
    past = context.memory = Past(past.was_up or is_up, was_cordoned, gpus if gpus and gpus.most else None)

    if node.is_being_removed or (past.cordoned_while_up and verdict.status == "Progressing"):
        return structs.replace(verdict, health=Health.SUSPENDED)
    if node.may_be_joining and not past.was_up and node.created is not None:
        is_late = context.clock.has_lasted(node.created, context.durations.node_join_time)
        return verdict if is_late else structs.replace(verdict, health=Health.PROGRESSING)
    if gpus and gpus.is_short and verdict.health is Health.HEALTHY and _has_lost(gpus, node, context):
        return healthy("GpusLost", f"Only {gpus.text}", health=Health.DEGRADED)
    return verdict


def _has_lost(gpus: GpuCount, node: Node, context: Context[Past]) -> bool:
    """Returns whether the GPUs have been missing for too long.

    A restarting device plugin removes them briefly, and after a boot the driver may have to be built first.
    """
    clock, durations = context.clock, context.durations
    has_started = clock.has_lasted(node.ready_at or 0, durations.node_join_time)
    return has_started and clock.has_lasted(gpus.since or 0, durations.gpus_lost_after)


RESOLVER = Resolver("node", Node, read, resolve, Past)
