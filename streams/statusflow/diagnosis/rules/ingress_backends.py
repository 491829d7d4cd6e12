"""An Ingress is Degraded if it leads to a Service that does not exist, or to a port that the Service does not have.

A Service that has not been seen may only be left out of the input. So the rule is quiet about it unless it was seen to
be deleted, or another Service of the namespace has been seen. A Service without Pods is told of by its own record, or
by its workload's.
"""

import msgspec

from statusflow.diagnosis.inputs import ANY, Join, Part, Reference, Related, Search, dated
from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules.service_backends import SERVICE_PART, Service
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.children.facts import PartFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.declaration import INGRESS, SERVICE, Reads
from statusflow.model.reasons import Fault, Rank, Reason
from statusflow.model.times import parse_time
from statusflow.model.wire import CauseSubject

NO_BACKEND = Reason(
    "BackendMissing",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "An Ingress names a Service, or a port of a Service, that does not exist.",
    waiting_helps=False,
)

_MAX_BACKENDS = 64
# AWS's load balancer controller takes such a backend for an action in an annotation.
_NO_SERVICE = "use-annotation"


class _Port(Fields):
    name: str = ""
    number: Int = 0


class _Service(Fields):
    name: str = ""
    port: _Port = msgspec.field(default_factory=_Port)


class _Backend(Fields):
    service: _Service | None = None


class _Path(Fields):
    backend: _Backend | None = None


class _Http(Fields):
    paths: list[_Path] = []


class _Rule(Fields):
    http: _Http | None = None


class _Spec(Fields):
    default_backend: _Backend | None = None
    rules: list[_Rule] = []


class Backends(msgspec.Struct, frozen=True, omit_defaults=True):
    services: tuple[tuple[str, int | str], ...] = ()
    """Each with the number or the name of its port."""
    since: float | None = None


_spec = Reader(_Spec)


def _read(event: WatchEvent) -> Backends:
    spec = _spec(event.spec)
    backends = [spec.default_backend, *(path.backend for rule in spec.rules if rule.http for path in rule.http.paths)]
    services = (one.service for one in backends if one and one.service and one.service.port.name != _NO_SERVICE)
    distinct = dict.fromkeys((one.name, one.port.number or one.port.name) for one in services)
    return Backends(tuple(distinct)[:_MAX_BACKENDS], parse_time(event.metadata.creation_timestamp))


_FIELDS = Reads(spec=[_Spec])
BACKENDS = Part("backends", [INGRESS], Backends, _read, _FIELDS, following=dated)
INGRESS_TO_SERVICES = Reference(INGRESS, SERVICE, lambda event: [name for name, _ in _read(event).services], _FIELDS)
INGRESS_TO_ANY_SERVICE = Search(INGRESS, SERVICE_PART, lambda event: [ANY], Reads())


def _join(ingress: PartFacts, related: Related) -> None:
    if not (backends := BACKENDS.of(ingress)):
        return
    services = {one.name: SERVICE_PART.of(one.facts) for one in related.follow(INGRESS_TO_SERVICES)}
    for name, port in backends.services:
        is_unknown = services[name] is None if name in services else not related.find(SERVICE_PART)
        if not is_unknown and (message := _what_is_missing(name, port, service := services.get(name))):
            since = max(backends.since or 0, (service and service.since) or 0) or None
            ingress.warnings += (Finding(NO_BACKEND.code, message, time=since, subject=CauseSubject(SERVICE[1], name)),)
            return


def _what_is_missing(name: str, port: int | str, service: Service | None) -> str | None:
    if not service or service.is_deleted:
        return f"Its backend, the Service {name}, does not exist"
    if not (service.selector and service.routes and port) or any(
        port in (one.port, one.name) for one in service.routes
    ):
        return None
    ports = ", ".join(f"{one.port} ({one.name})" if one.name else str(one.port) for one in service.routes)
    return f"It leads to port {port} of the Service {name}, which has only {ports}"


RULE: Rule[None] = Rule(
    "ingress backends",
    reads=[BACKENDS, SERVICE_PART],
    follows=[INGRESS_TO_SERVICES, INGRESS_TO_ANY_SERVICE],
    joins=[Join(PartFacts, _join)],
)
