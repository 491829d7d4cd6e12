"""Adds a hint when a probe kills a container that has never answered it. The hint says how long a start may take.

The rule gives no hint if the container has passed another probe or ran for longer than the probe allows, if the probe
got an answer, or if the probe's port is wrong.
"""

import re

import msgspec
from msgspec import structs

from statusflow.diagnosis.inputs import Join, Part, Related
from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules import probe_ports
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_fields import Probe
from statusflow.kinds.declaration import POD, Reads

_SLACK_SECONDS = 10
_unanswered = re.compile(
    r"after its (liveness|startup) probe failed: .*(?:connection refused|failed to connect)"
).search


class _Container(Fields):
    name: str = ""
    liveness_probe: Probe | None = None
    startup_probe: Probe | None = None
    readiness_probe: Probe | None = None


class _Spec(Fields):
    containers: list[_Container] = []


class ProbeBudget(msgspec.Struct, frozen=True):
    """The time that a container has to start. Its startup probe sets the limit, or else its liveness probe."""

    probe: str
    seconds: int
    is_ready_at_once: bool = False
    """No probe delays the container's readiness, so having been ready does not show that it had started."""


class ProbeBudgets(msgspec.Struct, frozen=True):
    by_container: dict[str, ProbeBudget]


_spec = Reader(_Spec)


def _read(event: WatchEvent) -> ProbeBudgets | None:
    found = {}
    for container in _spec(event.spec).containers:
        if probe := container.startup_probe or container.liveness_probe:
            seconds = probe.initial_delay_seconds + probe.failure_threshold * probe.period_seconds
            name = "startup" if container.startup_probe else "liveness"
            found[container.name] = ProbeBudget(
                name, seconds, not (container.startup_probe or container.readiness_probe)
            )
    return ProbeBudgets(found) if found else None


BUDGETS = Part("probe budget", [POD], ProbeBudgets, _read, Reads(spec=[_Spec]), only_for=lambda pod: pod.crash)


def _join(pod: PodFacts, related: Related) -> None:
    if budgets := BUDGETS.of(pod):
        pod.amend(lambda finding: _checked(finding, pod, budgets.by_container.get(finding.container or "")))


def _checked(exit: Finding, pod: PodFacts, budget: ProbeBudget | None) -> Finding:
    unanswered = _unanswered(exit.message) if exit.was_killed and not exit.hint else None
    if not (budget and unanswered and unanswered[1] == budget.probe and pod.restarts):
        return exit
    has_served = pod.unready and pod.unready.has_served and not budget.is_ready_at_once
    if has_served or pod.restarts.ran > budget.seconds + pod.grace + _SLACK_SECONDS:
        return exit
    if budget.probe == "liveness":
        remedy = "add a startup probe, or raise initialDelaySeconds"
    else:
        remedy = "raise its failureThreshold"
    hint = (
        f"The {budget.probe} probe allows about {budget.seconds} s for a start, and killed the container before it "
        f"had answered. If it needs longer, {remedy}."
    )
    return structs.replace(exit, hint=hint)


RULE: Rule[None] = Rule("early kills", reads=[BUDGETS], joins=[Join(PodFacts, _join)], after=[probe_ports.RULE])
