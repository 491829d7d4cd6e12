"""Whether a Pod is broken, and which causes it gives. Written once, for every kind of root."""

import msgspec

from statusflow.model.times import parse_time
from statusflow.resolvers.conditions import find
from statusflow.resolvers.pods import (
    FINISHED,
    PULL_ERRORS,
    PULL_FAILURES,
    ContainerStatus,
    Pod,
    Terminated,
    is_error_reason,
)

# The kubelet resets its back-off after a run this long, so an exit after one is no loop.
FORGIVEN_AFTER = 600

_ONE_CLASS = {
    **dict.fromkeys((*PULL_ERRORS, "ImagePullBackOff"), "ErrImagePull"),
    **dict.fromkeys(
        ("CrashLoopBackOff", "RunContainerError", "InitContainerFailed", "SidecarFailed"), "ContainerFailed"
    ),
}


class Finding(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A cause before it is given its child's name. A lower rank tells more."""

    rank: int
    reason: str
    message: str
    container: str | None = None
    time: float | None = None
    exit_code: int | None = None
    is_failure: bool = False
    """Something ended at `time`, as against a state that began then."""


def cause_class(reason: str) -> str:
    """Reasons that the kubelet cycles through are one class, so that the cycle is one change."""
    return _ONE_CLASS.get(reason, reason)


def diagnose(pod: Pod) -> tuple[bool, tuple[Finding, ...]]:
    """Whether a container breaks the Pod, and the Pod's causes."""
    status = pod.status
    if status.phase == "Succeeded":
        return False, ()
    broken = False
    findings: list[Finding] = []
    if not pod.leaving:
        for init, containers in ((True, status.init_container_statuses), (False, status.container_statuses)):
            for container in containers:
                if container.ready and container.state.running:
                    continue
                exit = _exit(pod, container, init)
                looping = _is_looping(pod, container, exit)
                waiting = container.waiting_reason
                broken = broken or looping or is_error_reason(waiting) or waiting == "InvalidImageName"
                if finding := _container_finding(pod, container, init, exit, looping):
                    findings.append(finding)
        if not findings and status.phase == "Failed":
            findings.append(Finding(11, "PodFailed", status.message))
    whole = _pod_finding(pod)
    return broken and status.phase not in FINISHED, (whole,) if whole else tuple(findings)


def _pod_finding(pod: Pod) -> Finding | None:
    status = pod.status
    if status.reason == "Evicted":
        return Finding(8, "Evicted", status.message)
    if disruption := find(status.conditions, "DisruptionTarget", "True"):
        if disruption.reason.startswith("Preemption"):
            return Finding(9, "Preempted", disruption.message)
        return Finding(10, "DisruptionTarget", disruption.message)
    if status.phase == "Failed" and status.reason:
        return Finding(11, status.reason, status.message)
    if pod.spec.scheduling_gates:
        return Finding(12, "SchedulingGated", ", ".join(gate.name for gate in pod.spec.scheduling_gates))
    if (scheduled := find(status.conditions, "PodScheduled", "False")) and scheduled.reason == "Unschedulable":
        return Finding(7, "Unschedulable", scheduled.message)
    return None


def _container_finding(
    pod: Pod, container: ContainerStatus, init: bool, exit: Terminated | None, looping: bool
) -> Finding | None:
    name, waiting = container.name, container.waiting_reason
    sidecar = init and any(spec.name == name and spec.restart_policy == "Always" for spec in pod.spec.init_containers)
    init_reason = "SidecarFailed" if sidecar else "InitContainerFailed"

    if sidecar and container.state.terminated and pod.status.phase == "Failed":
        return None  # it was just shut down with the Pod
    if exit and exit.reason == "OOMKilled":
        return Finding(1, "OOMKilled", f"exit code {exit.exit_code}", name)
    if waiting in PULL_FAILURES:
        return Finding(2, waiting, container.waiting_message, name)
    if looping:
        message = f"last exit code {exit.exit_code}" if exit else container.waiting_message
        return Finding(4, init_reason, message, name) if init else Finding(5, "CrashLoopBackOff", message, name)
    if is_error_reason(waiting):
        return Finding(3, waiting, container.waiting_message, name)
    if exit and exit.exit_code:
        message = f"exit code {exit.exit_code}"
        return Finding(4, init_reason, message, name) if init else Finding(6, "ContainerFailed", message, name)
    return None


def _exit(pod: Pod, container: ContainerStatus, init: bool) -> Terminated | None:
    if ended := container.state.terminated:
        return ended if ended.exit_code or (pod.spec.always_restarts and not init) else None
    if container.waiting_reason == "CrashLoopBackOff" or _is_restarting(pod, container):
        return container.last_state.terminated
    return None


def _is_restarting(pod: Pod, container: ContainerStatus) -> bool:
    """Running and not ready, unless the Pod's readiness moved during this run: then it has served since."""
    running = container.state.running
    if not running or container.ready:
        return False
    ready = find(pod.status.conditions, "Ready")
    served = _seconds_between(running.started_at, ready.last_transition_time if ready else None)
    return served is None or served <= 0


def _is_looping(pod: Pod, container: ContainerStatus, exit: Terminated | None) -> bool:
    """A loop stays one through waiting, running and terminated, or its root would flap with the kubelet."""
    if container.waiting_reason == "CrashLoopBackOff":
        return True
    last = container.last_state.terminated
    if not exit or not last or pod.status.phase == "Failed":
        return False
    if container.restart_count < (1 if container.state.terminated else 2):
        return False
    return (_seconds_between(last.started_at, last.finished_at) or 0) < FORGIVEN_AFTER


def _seconds_between(start: str | None, end: str | None) -> float | None:
    began, ended = parse_time(start or ""), parse_time(end or "")
    return None if began is None or ended is None else ended - began
