"""Whether a Pod is broken, and which causes it gives. Written once, for every kind of root."""

from enum import IntEnum

import msgspec

from statusflow.kinds.children import ranks
from statusflow.kinds.children.pod_fields import (
    FINISHED,
    ORDINARY_WAITS,
    PULL_ERRORS,
    PULL_FAILURES,
    ContainerStatus,
    Pod,
    Terminated,
    is_error_reason,
)
from statusflow.kinds.conditions import find
from statusflow.model.times import parse_time

# The kubelet resets its back-off after a run this long, so an exit after one is no loop.
FORGIVEN_AFTER = 600

_ONE_CLASS = {
    **dict.fromkeys((*PULL_ERRORS, "ImagePullBackOff"), "ErrImagePull"),
    **dict.fromkeys(
        ("CrashLoopBackOff", "RunContainerError", "InitContainerFailed", "SidecarFailed"), "ContainerFailed"
    ),
}


# What the kubelet says of a Pod, or of a container, that went down with its Node.
_SHUTDOWNS = ("Terminated", "NodeShutdown", "Shutdown", "NodeLost", "Preempting")
_VANISHED = ("Unknown", "ContainerStatusUnknown")
_TERMINATION_MESSAGE_LENGTH = 200


class Ending(IntEnum):
    """Whether a finding tells of something that ended at its time, and by whose fault."""

    NONE = 0
    FAILURE = 1
    DISRUPTION = 2


class Finding(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A cause before it is given its child's name."""

    rank: int
    reason: str
    message: str
    container: str | None = None
    time: float | None = None
    exit_code: int | None = None
    ending: Ending = Ending.NONE
    probe: str | None = None
    """The probe whose failure came just before the exit."""

    @property
    def ended_at(self) -> float | None:
        return self.time if self.ending else None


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
                if not _may_be_at_fault(container):
                    continue
                exit = _exit(pod, container, init)
                looping = _is_looping(pod, container, exit)
                waiting = container.waiting_reason
                broken = broken or looping or is_error_reason(waiting) or waiting == "InvalidImageName"
                if finding := _container_finding(pod, container, init, exit, looping):
                    findings.append(finding)
        if not findings and status.phase == "Failed":
            findings.append(
                Finding(ranks.POD_FAILED, "PodFailed", status.message, time=_failed_at(pod), ending=Ending.FAILURE)
            )
    whole = _pod_finding(pod)
    return broken and status.phase not in FINISHED, (whole,) if whole else tuple(findings)


def _may_be_at_fault(container: ContainerStatus) -> bool:
    """False for nearly every container: it is ready, or on its first start."""
    state = container.state
    if container.ready and state.running:
        return False
    is_starting = not state.waiting or state.waiting.reason in ORDINARY_WAITS
    return not is_starting or bool(state.terminated or container.last_state.terminated)


def last_crash(pod: Pod) -> Finding | None:
    """The latest end of a container that is restarted in place. It may be a clean exit, after a probe's SIGTERM."""
    if pod.leaving or pod.status.phase in FINISHED:
        return None
    latest = None
    for init, containers in ((True, pod.status.init_container_statuses), (False, pod.status.container_statuses)):
        for container in containers:
            if not (exit := container.state.terminated or container.last_state.terminated):
                continue
            sidecar = init and pod.spec.container(container.name).is_sidecar
            always = sidecar or (pod.spec.always_restarts and not init)
            if always or (exit.exit_code and (pod.spec.restart_policy != "Never" or not container.state.terminated)):
                reason = "OOMKilled" if exit.reason == "OOMKilled" else _failure_reason(init, sidecar)
                rank = ranks.OUT_OF_MEMORY if reason == "OOMKilled" else ranks.EXITED
                crash = _exit_finding(rank, reason, container, exit)
                if (crash.time or 0) > (latest.time or 0 if latest else 0):
                    latest = crash
    return latest


def _pod_finding(pod: Pod) -> Finding | None:
    status = pod.status
    disruption = find(status.conditions, "DisruptionTarget", "True")
    if status.reason == "Evicted":
        time = disruption.since if disruption else _failed_at(pod)
        return Finding(ranks.EVICTED, "Evicted", status.message, time=time, ending=Ending.DISRUPTION)
    if disruption:
        is_preempted = disruption.reason.startswith("Preemption")
        rank, reason = (ranks.PREEMPTED, "Preempted") if is_preempted else (ranks.DISRUPTED, "DisruptionTarget")
        return Finding(rank, reason, disruption.message, time=disruption.since, ending=Ending.DISRUPTION)
    if status.phase == "Failed" and status.reason:
        ending = Ending.DISRUPTION if status.reason in _SHUTDOWNS else Ending.FAILURE
        return Finding(ranks.POD_FAILED, status.reason, status.message, time=_failed_at(pod), ending=ending)
    if pod.spec.scheduling_gates:
        return Finding(ranks.GATED, "SchedulingGated", ", ".join(gate.name for gate in pod.spec.scheduling_gates))
    if (scheduled := find(status.conditions, "PodScheduled", "False")) and scheduled.reason == "Unschedulable":
        return Finding(ranks.UNSCHEDULABLE, "Unschedulable", scheduled.message, time=scheduled.since)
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
    failed = _failure_reason(init, sidecar)

    if sidecar and container.state.terminated and pod.status.phase == "Failed":
        return None  # it was just shut down with the Pod
    if exit and exit.reason == "OOMKilled":
        return _exit_finding(ranks.OUT_OF_MEMORY, "OOMKilled", container, exit)
    if waiting in PULL_FAILURES:
        return Finding(ranks.IMAGE, waiting, container.waiting_message, name)
    if looping:
        rank, reason = (ranks.INIT_FAILED, failed) if init else (ranks.CRASH_LOOP, "CrashLoopBackOff")
        if exit:
            return _exit_finding(rank, reason, container, exit, "last exit code")
        return Finding(rank, reason, container.waiting_message, name)
    if is_error_reason(waiting):
        return Finding(ranks.CANNOT_START, waiting, container.waiting_message, name)
    if exit and exit.exit_code:
        return _exit_finding(ranks.INIT_FAILED if init else ranks.EXITED, failed, container, exit)
    return None


def _failure_reason(init: bool, sidecar: bool) -> str:
    return "SidecarFailed" if sidecar else "InitContainerFailed" if init else "ContainerFailed"


def _exit_finding(
    rank: int, reason: str, container: ContainerStatus, exit: Terminated, words: str = "exit code"
) -> Finding:
    message = f"{words} {exit.exit_code}"
    if said := exit.message.strip()[:_TERMINATION_MESSAGE_LENGTH]:
        message += f": {said}"
    ending = Ending.DISRUPTION if exit.reason in _VANISHED else Ending.FAILURE
    return Finding(rank, reason, message, container.name, parse_time(exit.finished_at or ""), exit.exit_code, ending)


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
