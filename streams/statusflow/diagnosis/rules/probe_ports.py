"""Reports a probe whose connection is refused on a port that the Pod does not declare. Waiting will not make it pass.

The rule ignores a container that declares no ports, and a Pod that has been ready. A container can serve a port without
declaring it, so the root does not become Degraded while another Pod of the same spec is ready. If such a probe kills
the container, the rule adds the same remark to the exit.
"""

import re

import msgspec
from msgspec import structs

from statusflow.diagnosis.inputs import Join, Part, Related
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules import pod_events
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Reader
from statusflow.kinds.children.event_facts import EventFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.ports import PodPorts
from statusflow.kinds.declaration import POD, Reads
from statusflow.model.reasons import Fault, Rank, Reason

WRONG_PORT = Reason(
    "ProbePortUndeclared",
    Rank.NOT_STARTED,
    Fault.WORKLOAD,
    "A probe fails on a port that the Pod does not declare. This counts as an error unless another Pod of the"
    " same spec is ready.",
    advice="Correct the probe's port. If the container does serve that port once it has started, declare the port.",
)

# A gRPC probe retries until it times out, so it never reports a refused connection.
_refused_port = re.compile(
    r'dial tcp \S+:(\d{1,5}): connect: connection refused|failed to connect service "\S+:(\d{1,5})"'
).search
# The kubelet looks a port's name up among the container's ports, and then tries to read it as a number.
_names_no_port = re.compile(r"probe errored.*(?:strconv\.Atoi|port \S+ not found)").search


class Ports(msgspec.Struct, frozen=True):
    declared: tuple[int, ...] = ()
    """The ports of all containers, because they share the Pod's address."""
    containers: tuple[str, ...] = ()
    """The names of the containers that declare at least one port."""


_spec = Reader(PodPorts)


def _read(event: WatchEvent) -> Ports | None:
    spec = _spec(event.spec)
    containers = [container for container in spec.containers + spec.init_containers if container.ports]
    ports = {port.container_port for container in containers for port in container.ports}
    return Ports(tuple(sorted(ports)), tuple(container.name for container in containers)) if ports else None


def _is_starting(pod: PodFacts) -> bool:
    return pod.unready is not None and bool(pod.unready.running) and not pod.unready.has_served


PORTS = Part("ports", [POD], Ports, _read, Reads(spec=[PodPorts]), only_for=lambda pod: pod.crash or _is_starting(pod))


def _join(pod: PodFacts, related: Related) -> None:
    if pod.warnings and _is_starting(pod):
        events = {event.message: event for event in related.events}
        pod.warnings = tuple(_checked(one, events.get(one.message), PORTS.of(pod)) for one in pod.warnings)
    if pod.crash and pod.crash.was_killed:
        pod.amend(lambda finding: _checked_kill(finding, PORTS.of(pod)))


def _undeclared(finding: Finding, ports: Ports | None) -> str:
    """Returns a sentence if the probe went to a port that the Pod does not declare, and otherwise an empty string."""
    refused = _refused_port(finding.message)
    if not (refused and ports and finding.container in (None, *ports.containers)):
        return ""
    is_declared = int(refused[1] or refused[2]) in ports.declared
    return "" if is_declared else f"The Pod declares only port {', '.join(map(str, ports.declared))}"


def _checked_kill(exit: Finding, ports: Ports | None) -> Finding:
    if not (exit.was_killed and (undeclared := _undeclared(exit, ports))):
        return exit
    return structs.replace(exit, message=f"{exit.message}. {undeclared}", hint="Check the port of the probe.")


def _checked(warning: Finding, event: EventFacts | None, ports: Ports | None) -> Finding:
    if warning.code != pod_events.UNHEALTHY.code or not event:
        return warning
    message = warning.message
    if undeclared := _undeclared(warning, ports):
        message += f". {undeclared}"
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
    return NO_OPINION if works_elsewhere else context.degraded_after(MISPROBED, context.durations.warning_after)


RULE = Rule(
    "probe ports", evaluate, reads=[PORTS], joins=[Join(PodFacts, _join)], watches=[MISPROBED], after=[pod_events.RULE]
)
