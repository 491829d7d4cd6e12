"""How a Pod's containers ended, and whether one is in a loop."""

import re

from statusflow.kinds.children import pod_reasons as reasons
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.pod_fields import FINISHED, ContainerStatus, Pod, Terminated
from statusflow.kinds.conditions import find
from statusflow.model.reasons import Reason
from statusflow.model.times import parse_time

# The kubelet resets its back-off after a run this long, so an exit after one is no loop.
FORGIVEN_AFTER = 600

_VANISHED = ("Unknown", "ContainerStatusUnknown")
_TERMINATION_MESSAGE_LENGTH = 200
# A container that its GPU killed only exits, and nothing but its last words tells why.
_names_a_broken_gpu = re.compile(
    r"(?i)uncorrectable (?:ECC|NVLink) error|\bXid\b|fallen off the bus|GPU is lost"
).search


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
                reason = reasons.OUT_OF_MEMORY if exit.reason == "OOMKilled" else failure_reason(init, sidecar)
                crash = exit_finding(pod, container, exit, reason)
                if (crash.time or 0) > (latest.time or 0 if latest else 0):
                    latest = crash
    return latest


def failure_reason(init: bool, sidecar: bool) -> Reason:
    return reasons.SIDECAR_FAILED if sidecar else reasons.INIT_FAILED if init else reasons.EXITED


def exit_finding(
    pod: Pod, container: ContainerStatus, exit: Terminated, reason: Reason, words: str = "exit code"
) -> Finding:
    message, word = f"{words} {exit.exit_code}", ""
    if said := exit.message.strip()[:_TERMINATION_MESSAGE_LENGTH]:
        message += f": {said}"
    if reason is not reasons.OUT_OF_MEMORY and _names_a_broken_gpu(said):
        reason, word = reasons.GPU_FAILED, reason.code
    return Finding(
        reason.code,
        message,
        container.name,
        parse_time(exit.finished_at or ""),
        exit.exit_code,
        Ending.DISRUPTION if exit.reason in _VANISHED else Ending.FAILURE,
        word,
        log=_log_of(pod, container, exit),
    )


def _log_of(pod: Pod, container: ContainerStatus, exit: Terminated) -> str | None:
    if exit.reason in ("StartError", "ContainerCannotRun", "ContainerStatusUnknown"):
        return None  # it never ran, or the runtime has lost it
    is_final = pod.status.phase in FINISHED or pod.spec.restart_policy == "Never"
    return "current" if container.state.terminated and is_final else "previous"


def present_exit(pod: Pod, container: ContainerStatus, init: bool) -> Terminated | None:
    """The exit from which the container has not yet recovered."""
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


def is_looping(pod: Pod, container: ContainerStatus, exit: Terminated | None) -> bool:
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
