"""What a Pod's own status says is wrong with it. This is written once, for every kind of root."""

import re

from statusflow.kinds.children import pod_reasons as reasons
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.pod_exits import exit_finding, failure_reason, is_looping, present_exit
from statusflow.kinds.children.pod_fields import (
    FINISHED,
    ORDINARY_WAITS,
    PULL_FAILURES,
    ContainerStatus,
    Pod,
    Terminated,
    is_error_reason,
)
from statusflow.kinds.conditions import find
from statusflow.model.reasons import BY_WORD
from statusflow.model.times import parse_time

# How the kubelet words an eviction for one of the Pod's own limits.
_is_own_limit = re.compile(r"exceeds the (?:total )?limit|exceeded its local ephemeral storage limit").search


def diagnose(pod: Pod) -> tuple[bool, tuple[Finding, ...]]:
    """Whether a container breaks the Pod, and the Pod's causes."""
    status = pod.status
    if status.phase == "Succeeded":
        return False, ()
    broken = False
    findings: list[Finding] = []
    if not pod.leaving:
        for init, containers in ((True, status.init_container_statuses), (False, status.container_statuses)):
            for container in filter(_may_be_at_fault, containers):
                exit = present_exit(pod, container, init)
                looping = is_looping(pod, container, exit)
                waiting = container.waiting_reason
                broken = broken or looping or is_error_reason(waiting) or waiting == "InvalidImageName"
                if finding := _container_finding(pod, container, init, exit, looping):
                    findings.append(finding)
        if not findings and status.phase == "Failed":
            findings.append(
                Finding(reasons.POD_FAILED.code, status.message, None, _failed_at(pod), ending=Ending.FAILURE)
            )
    whole = _pod_finding(pod)
    return broken and status.phase not in FINISHED, (whole,) if whole else tuple(findings)


def eviction(message: str, time: float | None) -> Finding:
    """By the kubelet."""
    reason = reasons.EVICTED_FOR_OWN_LIMIT if _is_own_limit(message) else reasons.EVICTED
    return Finding(reason.code, message, time=time, ending=Ending.DISRUPTION, word="Evicted")


def _may_be_at_fault(container: ContainerStatus) -> bool:
    """False for nearly every container: it is ready, or on its first start."""
    state = container.state
    if container.ready and state.running:
        return False
    is_starting = not state.waiting or state.waiting.reason in ORDINARY_WAITS
    return not is_starting or bool(state.terminated or container.last_state.terminated)


def _pod_finding(pod: Pod) -> Finding | None:
    status = pod.status
    disruption = find(status.conditions, "DisruptionTarget", "True")
    if status.reason == "Evicted":
        return eviction(status.message, disruption.since if disruption else _failed_at(pod))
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
    if (scheduled := find(status.conditions, "PodScheduled", "False")) and scheduled.reason == "Unschedulable":
        return Finding(reasons.UNSCHEDULABLE.code, scheduled.message, time=scheduled.since)
    return None


def _failed_at(pod: Pod) -> float | None:
    """A Pod that the kubelet refused has run nothing, and failed as it arrived."""
    exits = (container.state.terminated for container in pod.status.container_statuses)
    times = [time for exit in exits if exit and (time := parse_time(exit.finished_at or ""))]
    if times:
        return max(times)
    if unready := find(pod.status.conditions, "Ready", "False"):
        return unready.since
    return None if pod.status.container_statuses else parse_time(pod.metadata.creation_timestamp)


def _container_finding(
    pod: Pod, container: ContainerStatus, init: bool, exit: Terminated | None, looping: bool
) -> Finding | None:
    name, waiting = container.name, container.waiting_reason
    sidecar = init and pod.spec.container(name).is_sidecar

    if sidecar and container.state.terminated and pod.status.phase == "Failed":
        return None  # it was just shut down with the Pod
    if exit and exit.reason == "OOMKilled":
        return exit_finding(pod, container, exit, reasons.OUT_OF_MEMORY)
    if waiting in PULL_FAILURES:
        return Finding(BY_WORD[waiting].code, container.waiting_message, name, word=waiting)
    if looping:
        reason = failure_reason(init, sidecar) if init else reasons.CRASH_LOOP
        if exit:
            return exit_finding(pod, container, exit, reason, "last exit code")
        return Finding(reason.code, container.waiting_message, name, log="previous")
    if is_error_reason(waiting):
        return Finding(BY_WORD.get(waiting, reasons.CANNOT_START).code, container.waiting_message, name, word=waiting)
    if exit and exit.exit_code:
        return exit_finding(pod, container, exit, failure_reason(init, sidecar))
    return None
