"""Reads the causes from a Pod's own status. The same logic serves every kind of root."""

import re

from msgspec import structs

from statusflow.kinds.children import pod_reasons as reasons
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.pod_exits import as_loop, exit_finding, failure_reason, is_shut_down, present_exit
from statusflow.kinds.children.pod_fields import (
    FINISHED,
    ORDINARY_WAITS,
    PULL_FAILURES,
    ContainerStatus,
    Pod,
    is_error_reason,
)
from statusflow.kinds.children.pod_restarts import ends_of, failures_in_a_loop
from statusflow.kinds.conditions import find
from statusflow.kinds.declaration import NODE
from statusflow.model.reasons import BY_WORD
from statusflow.model.texts import clip
from statusflow.model.times import parse_time
from statusflow.model.wire import CauseSubject

_HOOK_ERROR_BYTES = 200
# How the kubelet words an eviction for one of the Pod's own limits.
_is_own_limit = re.compile(r"exceeds the (?:total )?limit|exceeded its local ephemeral storage limit").search
_missing_config = re.compile(
    r'\b(configmap|secret)s? "([^"\s]+)" not found|find key \S+ in (ConfigMap|Secret) [^/\s]+/(\S+)'
).search


def diagnose(pod: Pod) -> tuple[bool, tuple[Finding, ...]]:
    """Returns whether a container breaks the Pod, and the Pod's causes."""
    status = pod.status
    if status.phase == "Succeeded":
        return False, ()
    broken = False
    findings: list[Finding] = []
    if not pod.leaving:
        for init, containers in ((True, status.init_container_statuses), (False, status.container_statuses)):
            for container in filter(_may_be_at_fault, containers):
                if finding := _container_finding(pod, container, init):
                    findings.append(finding)
                    broken = broken or _breaks(pod, container, finding)
        if not findings and status.phase == "Failed":
            findings.append(
                Finding(reasons.POD_FAILED.code, status.message, None, _failed_at(pod), ending=Ending.FAILURE)
            )
    whole = _pod_finding(pod)
    return broken and status.phase not in FINISHED, (whole,) if whole else tuple(findings)


def eviction(message: str, time: float | None, node: str = "") -> Finding:
    """Returns the finding for an eviction by the kubelet."""
    if _is_own_limit(message):
        return Finding(reasons.EVICTED_FOR_OWN_LIMIT.code, message, time=time, ending=Ending.FAILURE, word="Evicted")
    subject = CauseSubject(NODE[1], node) if node else None
    return Finding(reasons.EVICTED.code, message, time=time, ending=Ending.DISRUPTION, subject=subject)


def missing_config(message: str) -> CauseSubject | None:
    """Returns the ConfigMap or Secret which the kubelet says is not there, or lacks a key."""
    if not (found := _missing_config(message)):
        return None
    kind, name = filter(None, found.groups())
    return CauseSubject("Secret" if kind.lower() == "secret" else "ConfigMap", name)


def is_bare_back_off(finding: Finding) -> bool:
    """Returns whether a pull's back-off lacks the pull's error. The kubelet left that out before Kubernetes 1.32."""
    return finding.word == "ImagePullBackOff" and '": ' not in finding.message


def with_pull_error(back_off: Finding, error: str) -> Finding:
    return structs.replace(back_off, message=f"{back_off.message}: {error}") if error else back_off


def keeping_pull_errors(causes: tuple[Finding, ...], earlier: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """Returns the causes, with the error of the previous pull added to each back-off that lacks it."""
    pulls = {one.container: one for one in earlier if one.reason.family == reasons.PULL_FAILED.family}
    kept = []
    for cause in causes:
        if is_bare_back_off(cause) and (pull := pulls.get(cause.container)):
            is_back_off = pull.word == cause.word
            if not is_back_off or pull.message.startswith(cause.message):
                cause = pull if is_back_off else with_pull_error(cause, pull.message)
        kept.append(cause)
    return tuple(kept)


def hook_error(causes: tuple[Finding, ...]) -> str:
    said = next((cause.message for cause in causes if cause.word == "PostStartHookError"), "")
    return clip(said.partition(" failed - error: ")[2].partition(", message: ")[0].strip(), _HOOK_ERROR_BYTES)


def _may_be_at_fault(container: ContainerStatus) -> bool:
    """A quick test that is false for nearly every container, because most are ready or on their first start."""
    state = container.state
    if container.ready and state.running:
        return False
    is_starting = not state.waiting or state.waiting.reason in ORDINARY_WAITS
    return not is_starting or bool(state.terminated or container.last_state.terminated)


def _pod_finding(pod: Pod) -> Finding | None:
    status = pod.status
    disruption = pod.conditions.get("DisruptionTarget")
    if disruption and disruption.status != "True":
        disruption = None
    if status.reason == "Evicted":
        return eviction(status.message, disruption.since if disruption else _failed_at(pod), pod.spec.node_name)
    if disruption:
        reason = reasons.PREEMPTED if disruption.reason.startswith("Preemption") else reasons.DISRUPTED
        return Finding(reason.code, disruption.message, time=disruption.since, ending=Ending.DISRUPTION)
    if status.phase == "Failed" and status.reason:
        reason, ending = reasons.POD_FAILED, Ending.FAILURE
        if BY_WORD.get(status.reason) is reasons.NODE_SHUT_DOWN:
            reason, ending = reasons.NODE_SHUT_DOWN, Ending.DISRUPTION
        elif status.reason == "UnexpectedAdmissionError" or status.reason.startswith("OutOf"):
            reason = reasons.NOT_ADMITTED
        return Finding(reason.code, status.message, time=_failed_at(pod), ending=ending, word=status.reason)
    if pod.spec.scheduling_gates:
        return Finding(reasons.GATED.code, ", ".join(gate.name for gate in pod.spec.scheduling_gates))
    scheduled = pod.conditions.get("PodScheduled")
    if scheduled and scheduled.status == "False" and scheduled.reason == "Unschedulable":
        return Finding(reasons.UNSCHEDULABLE.code, scheduled.message, time=scheduled.since)
    return None


def _failed_at(pod: Pod) -> float | None:
    """Returns when the Pod failed. A Pod that the kubelet rejected ran nothing, so it failed when it was created."""
    exits = (container.state.terminated for container in pod.status.container_statuses)
    times = [time for exit in exits if exit and (time := parse_time(exit.finished_at or ""))]
    if times:
        return max(times)
    if unready := find(pod.status.conditions, "Ready", "False"):
        return unready.since
    return None if pod.status.container_statuses else parse_time(pod.metadata.creation_timestamp)


def _container_finding(pod: Pod, container: ContainerStatus, init: bool) -> Finding | None:
    if init and container.state.terminated and is_shut_down(pod, container):
        return None
    name, waiting, exit = container.name, container.waiting_reason, present_exit(pod, container, init)
    reason = failure_reason(init, init and pod.spec.container(name).is_sidecar)

    if waiting in PULL_FAILURES:
        return Finding(BY_WORD[waiting].code, container.waiting_message, name, word=waiting)
    if waiting == "CrashLoopBackOff":
        if exit:
            return as_loop(exit_finding(pod, container, exit, reason))
        return Finding((reason if init else reasons.CRASH_LOOP).code, container.waiting_message, name, log="previous")
    if is_error_reason(waiting):
        code, message = BY_WORD.get(waiting, reasons.CANNOT_START).code, container.waiting_message
        return Finding(code, message, name, word=waiting, subject=missing_config(message))
    if exit and (exit.exit_code or exit.reason == "OOMKilled"):
        return exit_finding(pod, container, exit, reason)
    return None


def _breaks(pod: Pod, container: ContainerStatus, finding: Finding) -> bool:
    """Returns whether the container's state makes the Pod broken.

    A back-off alone is not enough. The kubelet backs off from the second exit, whatever caused it, and a job gets three
    attempts.
    """
    waiting = container.waiting_reason
    if waiting != "CrashLoopBackOff" or not finding.ending:
        return is_error_reason(waiting) or waiting in PULL_FAILURES
    is_early = pod.spec.restart_policy == "OnFailure" and ends_of(container) < failures_in_a_loop(is_job=True)
    return finding.ending is Ending.FAILURE and not is_early
