"""Reports a Service that selects no Pod of its workload, or that targets only ports which those Pods do not declare.

Only the selector links a Service to its workload, and the selector may be what is wrong. So the rule finds the workload
by name. It ignores a Service without a selector or without a workload, and a workload that is scaled to zero. A label
that the template lacks may be added to a running Pod, as for an elected leader. So such a label counts as missing only
once a Pod is ready.

A container can serve a port without declaring it. So the check of ports ignores Pods whose first container declares no
ports, a port that a probe uses, a Service for metrics, and a headless Service, whose clients choose the port.
"""

from functools import lru_cache
from itertools import takewhile

import msgspec

from statusflow.diagnosis.inputs import ANY, Join, Part, Referenced, Related, Search, dated
from statusflow.diagnosis.rule import Rule
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.children.facts import PartFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.pod_placement import labels_text
from statusflow.kinds.children.ports import PodPorts, Port, ports_in
from statusflow.kinds.declaration import DAEMON_SET, DEPLOYMENT, ENDPOINT_SLICE, SERVICE, STATEFUL_SET, Reads
from statusflow.kinds.kubernetes.services import Route, ServiceSpec, read_service
from statusflow.model.reasons import Fault, NextStep, Rank, Reason
from statusflow.model.times import parse_time
from statusflow.model.wire import CauseSubject

NO_PODS = Reason(
    "SelectsNoPods",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "A Service's selector does not match the Pods of the workload that it belongs to.",
    advice="Make the Service's selector match the labels in the workload's Pod template. The message shows both.",
    waiting_helps=False,
    next_step=NextStep.SUBJECT,
)
WRONG_PORT = Reason(
    "TargetPortUndeclared",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "A Service targets only ports or protocols that its Pods do not declare.",
    advice="Correct the Service's `targetPort` or `protocol`. If the container does serve that port, declare it.",
    waiting_helps=False,
    next_step=NextStep.SUBJECT,
)

# Charts end a name with these to tell its objects apart, as in `chat-service` and `chat-deployment`.
_KIND_WORDS = frozenset(("service", "svc", "headless", "deployment", "deploy", "statefulset", "sts", "daemonset"))
_MAX_NAMES = 6
_APPLIED_TOGETHER_SECONDS = 300


class _Metadata(Fields):
    labels: dict[str, str] = {}


class _Template(Fields):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    spec: PodPorts = msgspec.field(default_factory=PodPorts)


class _WorkloadSpec(Fields):
    replicas: Int = 1
    template: _Template = msgspec.field(default_factory=_Template)


class _WorkloadStatus(Fields):
    ready_replicas: Int = 0
    number_ready: Int = 0


class _Slice(Fields):
    endpoints: list[Fields] = []


class Template(msgspec.Struct, frozen=True, omit_defaults=True):
    labels: dict[str, str] = {}
    ports: tuple[Port, ...] = ()
    probed: tuple[int, ...] = ()
    has_pods: bool = True
    created: float | None = None
    since: float | None = None
    declares_ports: bool = True
    """The first container declares ports. A sidecar's ports say nothing about the server's."""


class Readiness(msgspec.Struct, frozen=True, omit_defaults=True):
    has_ready_pod: bool = True
    since: float | None = None


class Endpoints(msgspec.Struct, frozen=True, omit_defaults=True):
    service: str
    is_empty: bool = False
    since: float | None = None


class Service(msgspec.Struct, frozen=True, omit_defaults=True):
    selector: dict[str, str] = {}
    routes: tuple[Route, ...] = ()
    is_headless: bool = False
    is_deleted: bool = False
    created: float | None = None
    since: float | None = None
    is_owned: bool = False
    """The Service has a controller, so an operator created it."""


_workload, _workload_status, _slice = Reader(_WorkloadSpec), Reader(_WorkloadStatus), Reader(_Slice)


def stem(name: str) -> str:
    first, *rest = name.split("-")
    return "-".join([first, *takewhile(lambda word: word not in _KIND_WORDS, rest)])


def _created(event: WatchEvent) -> float | None:
    return parse_time(event.metadata.creation_timestamp)


def _read_template(event: WatchEvent) -> Template | None:
    return _template(bytes(event.spec), _created(event))


@lru_cache(maxsize=256)  # most events change only the status
def _template(encoded: bytes, created: float | None) -> Template | None:
    spec = _workload(encoded)
    ports, probed = ports_in(spec.template.spec)
    labels = spec.template.metadata.labels
    declares_ports = any(container.ports for container in spec.template.spec.containers[:1])
    return Template(labels, ports, probed, spec.replicas > 0, created, created, declares_ports) if labels else None


def _read_readiness(event: WatchEvent) -> Readiness | None:
    status = _workload_status(event.status)
    return Readiness(bool(status.ready_replicas or status.number_ready)) if _read_template(event) else None


def _read_endpoints(event: WatchEvent) -> Endpoints | None:
    """Reads an EndpointSlice, which lists a Pod as soon as it has an address, whether or not the Pod is ready."""
    service = event.metadata.labels.get("kubernetes.io/service-name")
    return Endpoints(service, not _slice(event.raw).endpoints, _created(event)) if service else None


def _read_service(event: WatchEvent) -> Service:
    spec = read_service(event.spec)
    selector = {} if spec.type == "ExternalName" else spec.selector
    created, is_owned = _created(event), event.metadata.controller is not None
    return Service(selector, spec.routes, spec.cluster_ip == "None", event.deleted, created, created, is_owned)


def _workload_names(event: WatchEvent) -> list[str]:
    """Returns the names that the Service's workload may have: that of the Service, and the values of its selector."""
    selector = read_service(event.spec).selector
    return list(dict.fromkeys(map(stem, (event.metadata.name, *selector.values()))))[:_MAX_NAMES] if selector else []


def _never(part: object) -> bool:
    return False


_SERVICE_FIELDS = Reads(spec=[ServiceSpec])
TEMPLATE = Part(
    "pod template",
    [DEPLOYMENT, STATEFUL_SET, DAEMON_SET],
    Template,
    _read_template,
    Reads(spec=[_WorkloadSpec]),
    following=dated,
    is_news=_never,
    key=lambda name, _: stem(name),
)
READINESS = Part(
    "ready pods",
    TEMPLATE.kinds,
    Readiness,
    _read_readiness,
    Reads(spec=[_WorkloadSpec], status=[_WorkloadStatus]),
    following=dated,
    is_news=_never,
)
ENDPOINTS = Part(
    "endpoints",
    [ENDPOINT_SLICE],
    Endpoints,
    _read_endpoints,
    Reads(whole=[_Slice]),
    following=dated,
    key=lambda _, endpoints: endpoints.service,
)
SERVICE_PART = Part("service", [SERVICE], Service, _read_service, _SERVICE_FIELDS, following=dated, key=lambda *_: ANY)
SERVICE_TO_WORKLOADS = Search(SERVICE, TEMPLATE, _workload_names, _SERVICE_FIELDS)
SERVICE_TO_SLICES = Search(SERVICE, ENDPOINTS, lambda event: [event.metadata.name], Reads())

_Workload = tuple[Referenced, Template]


def _join(facts: PartFacts, related: Related) -> None:
    if not (service := SERVICE_PART.of(facts)) or not service.selector:
        return
    workloads, slices = related.find(TEMPLATE), [endpoints for _, endpoints in related.find(ENDPOINTS)]
    if selected := [one for one in workloads if service.selector.items() <= one[1].labels.items()]:
        finding = _wrong_port(service, slices, selected)
    elif slices and all(one.is_empty for one in slices):
        finding = _wrong_selector(service, slices, workloads)
    else:
        return
    facts.warnings += (finding,) if finding else ()


def _wrong_selector(service: Service, slices: list[Endpoints], workloads: list[_Workload]) -> Finding | None:
    own = [one for one in workloads if _belongs_to(service, slices[0].service, *one)]
    if not own or not all(template.has_pods for _, template in own):
        return None
    workload, template = own[0]
    awaited = []
    if all(template.labels.get(key, value) == value for key, value in service.selector.items()):
        if not (readiness := READINESS.of(workload.facts)) or not readiness.has_ready_pod:
            return None
        awaited = [readiness]
    theirs = {key: value for key, value in template.labels.items() if key in service.selector} or template.labels
    message = (
        f"Its selector {labels_text(service.selector)} matches no Pod. "
        f"The Pods of {workload.kind[1]} {workload.name} have {labels_text(theirs)}"
    )
    return _finding(NO_PODS, message, workload, service, template, *slices, *awaited)


def _belongs_to(service: Service, name: str, workload: Referenced, template: Template) -> bool:
    if workload.name == name:
        return True
    came_together = abs((service.created or 0) - (template.created or 0)) <= _APPLIED_TOGETHER_SECONDS
    fits = not template.declares_ports or _reaches(service, template)
    return stem(workload.name) == stem(name) and came_together and fits


def _wrong_port(service: Service, slices: list[Endpoints], selected: list[_Workload]) -> Finding | None:
    running = [one for one in selected if one[1].has_pods]
    is_for_metrics = any("metrics" in one.service for one in slices) or all(
        "metrics" in one.name for one in service.routes
    )
    if service.is_headless or is_for_metrics or not running:
        return None
    if any(_reaches(service, template) for _, template in running):
        return None
    workload, template = running[0]
    declared = ", ".join(map(str, template.ports)) or "no port"
    message = (
        f"Its targetPort is {', '.join(route.target for route in service.routes)}, "
        f"but the Pods of {workload.kind[1]} {workload.name} declare {declared}"
    )
    return _finding(WRONG_PORT, message, workload, service, template)


def _reaches(service: Service, template: Template) -> bool:
    """Returns whether any port of the Service can reach the Pods. Only a named target port has to be declared."""
    for route in service.routes:
        is_probed = route.is_tcp and route.target_number in template.probed
        if not route.target_name and (is_probed or not template.declares_ports):
            return True
        if any(map(route.leads_to, template.ports)):
            return True
    return False


def _finding(
    reason: Reason, message: str, workload: Referenced, *parts: Service | Template | Endpoints | Readiness
) -> Finding:
    """Returns the finding. The mismatch began when the last of the `parts` changed."""
    since = max(part.since or 0 for part in parts) or None
    return Finding(reason.code, message, time=since, subject=CauseSubject(workload.kind[1], workload.name))


RULE: Rule[None] = Rule(
    "service backends",
    reads=[TEMPLATE, READINESS, ENDPOINTS, SERVICE_PART],
    follows=[SERVICE_TO_WORKLOADS, SERVICE_TO_SLICES],
    joins=[Join(PartFacts, _join)],
)
