"""Kinds that run no Pods: storage, networking and autoscalers."""

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import Reads
from statusflow.kinds.kubernetes.words import degraded, healthy, progressing, unknown_phase
from statusflow.kinds.resolver import Verdict

_AUTOSCALER_FAILURES = {
    "AbleToScale": ("FailedGetScale", "FailedUpdateScale"),
    "ScalingActive": (
        *("InvalidSelector", "AmbiguousSelector", "InvalidMetricSourceType", "FailedComputeMetricsReplicas"),
        *(f"FailedGet{source}Metric" for source in ("Resource", "ContainerResource", "Object", "Pods", "External")),
    ),
}


class Spec(Fields):
    type: str = ""


class LoadBalancer(Fields):
    ingress: list[Fields] = []


class Status(Fields):
    phase: str = ""
    conditions: list[Condition] = []
    load_balancer: LoadBalancer | None = None


_spec = Reader(Spec)
_status = Reader(Status)
_CONDITIONS = "autoscaling.alpha.kubernetes.io/conditions"
READS = Reads(spec=[Spec], status=[Status], annotations=[_CONDITIONS])


def volume_claim(event: WatchEvent) -> Verdict:
    phase = _status(event.status).phase

    if phase == "Bound":
        return healthy(phase)
    if phase == "Pending":
        return progressing(phase, "No volume is bound yet")
    if phase == "Lost":
        return degraded(phase, "The bound volume no longer exists")
    return unknown_phase(phase)


def service(event: WatchEvent) -> Verdict:
    return ingress(event) if _spec(event.spec).type == "LoadBalancer" else healthy("Available")


def ingress(event: WatchEvent) -> Verdict:
    balancer = _status(event.status).load_balancer

    if not balancer or not balancer.ingress:
        return progressing("AwaitingAddress", "The load balancer has no address yet")
    return healthy("Available")


def autoscaler(event: WatchEvent) -> Verdict:
    conditions = _status(event.status).conditions or _annotated_conditions(event)

    for condition in conditions:
        if condition.reason in _AUTOSCALER_FAILURES.get(condition.type, ()):
            return degraded(condition.reason, condition.message)
    if find(conditions, "AbleToScale", "True") or find(conditions, "ScalingLimited", "True"):
        return healthy("Available")
    return progressing("Pending", "Waiting to autoscale")


def _annotated_conditions(event: WatchEvent) -> list[Condition]:
    """Where `autoscaling/v1` keeps them."""
    text = event.metadata.annotations.get(_CONDITIONS, "[]")
    try:
        return _status(f'{{"conditions": {text}}}'.encode()).conditions
    except msgspec.DecodeError:
        return []


def api_service(event: WatchEvent) -> Verdict:
    available = find(_status(event.status).conditions, "Available")

    if available and available.status == "True":
        return healthy("Available")
    return progressing("Pending", available.message if available else "")
