"""Makes an Ingress Degraded if it names a Service or port that does not exist, or a Service whose workload is gone.

A Service that statusflow has not seen may just be missing from the input. So it counts as missing only if its deletion
was seen, or if another Service in the namespace was seen. The rule ignores a Service without Pods while a workload of
the same name exists, because that workload is either scaled to zero or reported in its own record.
"""

import msgspec

from statusflow.diagnosis.inputs import ANY, Join, Part, Reference, Related, Search, dated
from statusflow.diagnosis.rule import Opinion, Rule, RuleContext
from statusflow.diagnosis.rules.service_backends import ENDPOINTS, SERVICE_PART, TEMPLATE, Service, stem
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.children.facts import PartFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.declaration import INGRESS, SERVICE, Reads
from statusflow.model.reasons import Fault, Rank, Reason
from statusflow.model.times import parse_time
from statusflow.model.wire import CauseSubject

NO_BACKEND = Reason(
    "BackendMissing",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "An Ingress names a Service, or a port of a Service, that does not exist.",
    advice="Correct the Service's name or port in the Ingress, or create the Service.",
    waiting_helps=False,
)

NO_WORKLOAD = Reason(
    "BackendAbandoned",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "An Ingress routes to a Service that has no Pods, and the Service's workload does not exist.",
    advice="Deploy the missing workload, or remove the backend from the Ingress.",
)

_MAX_BACKENDS = 64
# For AWS's load balancer controller, this port name means that the backend is an action in an annotation.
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
    """The name of each Service, with the number or the name of its port."""
    since: float | None = None


_spec = Reader(_Spec)


def _read(event: WatchEvent) -> Backends:
    spec = _spec(event.spec)
    backends = [spec.default_backend, *(path.backend for rule in spec.rules if rule.http for path in rule.http.paths)]
    services = (one.service for one in backends if one and one.service and one.service.port.name != _NO_SERVICE)
    distinct = dict.fromkeys((one.name, one.port.number or one.port.name) for one in services)
    return Backends(tuple(distinct)[:_MAX_BACKENDS], parse_time(event.metadata.creation_timestamp))


def _service_names(event: WatchEvent) -> list[str]:
    return [name for name, _ in _read(event).services]


_FIELDS = Reads(spec=[_Spec])
BACKENDS = Part("backends", [INGRESS], Backends, _read, _FIELDS, following=dated)
INGRESS_TO_SERVICES = Reference(INGRESS, SERVICE, _service_names, _FIELDS)
INGRESS_TO_ANY_SERVICE = Search(INGRESS, SERVICE_PART, lambda event: [ANY], Reads())
INGRESS_TO_SLICES = Search(INGRESS, ENDPOINTS, _service_names, _FIELDS)
INGRESS_TO_WORKLOADS = Search(INGRESS, TEMPLATE, lambda event: map(stem, _service_names(event)), _FIELDS)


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
        if (service := services.get(name)) and (since := _abandoned_since(name, service, related)):
            message = f"Its backend, the Service {name}, has no Pods, and there is no workload of that name"
            subject = CauseSubject(SERVICE[1], name)
            ingress.warnings += (
                Finding(NO_WORKLOAD.code, message, time=max(since, backends.since or 0), subject=subject),
            )
            return


def _abandoned_since(name: str, service: Service, related: Related) -> float | None:
    """Returns since when the Service has had neither Pods nor a workload, or None.

    The workload is looked up by name. That is only reliable if the Service's selector repeats the Service's name.
    """
    slices = [one for _, one in related.find(ENDPOINTS) if one.service == name]
    if service.is_owned or stem(name) not in map(stem, service.selector.values()):
        return None
    if not all(one.is_empty for one in slices) or any(
        stem(one.name) == stem(name) for one, _ in related.find(TEMPLATE)
    ):
        return None
    return max((one.since or 0 for one in slices), default=None)


def _what_is_missing(name: str, port: int | str, service: Service | None) -> str | None:
    if not service or service.is_deleted:
        return f"Its backend, the Service {name}, does not exist"
    if not (service.selector and service.routes and port) or any(
        port in (one.port, one.name) for one in service.routes
    ):
        return None
    ports = ", ".join(f"{one.port} ({one.name})" if one.name else str(one.port) for one in service.routes)
    return f"It leads to port {port} of the Service {name}, which has only {ports}"


ABANDONED = Index(
    PartFacts, lambda facts: next((one.time for one in facts.warnings if one.code == NO_WORKLOAD.code), None)
)


def evaluate(context: RuleContext[None]) -> Opinion:
    """Waits longer than the rule `errors` does, because a workload may be applied some time after its Service."""
    return context.degraded_after(ABANDONED, context.durations.mismatch_after)


RULE = Rule(
    "ingress backends",
    evaluate,
    reads=[BACKENDS, SERVICE_PART, ENDPOINTS, TEMPLATE],
    follows=[INGRESS_TO_SERVICES, INGRESS_TO_ANY_SERVICE, INGRESS_TO_SLICES, INGRESS_TO_WORKLOADS],
    watches=[ABANDONED],
    joins=[Join(PartFacts, _join)],
)
