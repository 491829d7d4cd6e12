"""A probe that is refused on a port which the Pod does not declare will never pass, however long a start may take.

The rule is quiet about a container that declares no ports, and about a Pod that has been ready. A port need not be
declared to be served, so it is also quiet while another Pod of the same spec is ready.
"""

import re

import msgspec
from msgspec import structs

from statusflow.diagnosis.inputs import Join, Part, Related
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules import pod_events
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.children.event_facts import EventFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.declaration import POD, Reads
from statusflow.model.health import Health
from statusflow.model.reasons import Fault, Rank, Reason

WRONG_PORT = Reason(
    "ProbePortUndeclared",
    Rank.NOT_STARTED,
    Fault.WORKLOAD,
    "A probe fails on a port that the Pod does not declare. It is an error unless a Pod of the same spec is ready.",
)

_refused_port = re.compile(r"dial tcp \S+:(\d{1,5}): connect: connection refused").search
# The kubelet looks a port's name up among the container's ports, and then tries to read it as a number.
_names_no_port = re.compile(r"probe errored.*(?:strconv\.Atoi|port \S+ not found)").search


class _Port(Fields):
    container_port: Int = 0


class _Container(Fields):
    name: str = ""
    ports: list[_Port] = []


class _Spec(Fields):
    containers: list[_Container] = []
    init_containers: list[_Container] = []


class Ports(msgspec.Struct, frozen=True):
    declared: tuple[int, ...] = ()
    """By any container, because all of them share the Pod's address."""
    containers: tuple[str, ...] = ()
    """Those that declare any."""


_spec = Reader(_Spec)


def _read(event: WatchEvent) -> Ports | None:
    spec = _spec(event.spec)
    containers = [container for container in spec.containers + spec.init_containers if container.ports]
    ports = {port.container_port for container in containers for port in container.ports}
    return Ports(tuple(sorted(ports)), tuple(container.name for container in containers)) if ports else None


def _is_starting(pod: PodFacts) -> bool:
    return pod.unready is not None and bool(pod.unready.running) and not pod.unready.has_served


PORTS = Part("ports", [POD], Ports, _read, Reads(spec=[_Spec]), only_for=_is_starting)


def _join(pod: PodFacts, related: Related) -> None:
    if pod.warnings and _is_starting(pod):
        events = {event.message: event for event in related.events}
        pod.warnings = tuple(_checked(one, events.get(one.message), PORTS.of(pod)) for one in pod.warnings)


def _checked(warning: Finding, event: EventFacts | None, ports: Ports | None) -> Finding:
    if warning.code != pod_events.UNHEALTHY.code or not event:
        return warning
    refused, message = _refused_port(warning.message), warning.message
    if refused and ports and warning.container in (None, *ports.containers) and int(refused[1]) not in ports.declared:
        message += f". The Pod declares only port {', '.join(map(str, ports.declared))}"
    elif not _names_no_port(message):
        return warning
    return structs.replace(
        warning,
        code=WRONG_PORT.code,
        word=warning.code,
        message=message,
        time=max(warning.time or 0, event.first or 0),
        may_be_over=not event.has_recurred,
    )


def _misprobed_since(pod: PodFacts) -> float | None:
    return min(
        (one.time for one in pod.warnings if one.code == WRONG_PORT.code and one.time and not one.may_be_over),
        default=None,
    )


MISPROBED = Index(PodFacts, _misprobed_since)


def evaluate(context: RuleContext[None]) -> Opinion:
    activity = context.root.activity
    works_elsewhere = activity.ready_replicas and not activity.rolling
    if works_elsewhere or not context.lasted(MISPROBED, context.durations.warning_after):
        return NO_OPINION
    return Opinion(health=Health.DEGRADED, since=context.children.position_at(MISPROBED, 0))


RULE = Rule(
    "probe ports", evaluate, reads=[PORTS], joins=[Join(PodFacts, _join)], watches=[MISPROBED], after=[pod_events.RULE]
)
