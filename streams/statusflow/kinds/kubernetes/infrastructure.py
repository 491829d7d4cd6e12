"""Kinds that run no Pods: storage and networking."""

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import Reads
from statusflow.kinds.kubernetes.words import degraded, healthy, progressing, unknown_phase
from statusflow.kinds.resolver import Verdict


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
READS = Reads(spec=[Spec], status=[Status])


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


def api_service(event: WatchEvent) -> Verdict:
    available = find(_status(event.status).conditions, "Available")

    if available and available.status == "True":
        return healthy("Available")
    return progressing("Pending", available.message if available else "")
