"""How a Pod's containers ended."""

from msgspec import structs

from statusflow.kinds.children import pod_reasons as reasons
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.pod_fields import FINISHED, ContainerStatus, Pod, Terminated
from statusflow.kinds.declaration import NODE
from statusflow.model.reasons import Reason
from statusflow.model.texts import clip
from statusflow.model.times import parse_time
from statusflow.model.wire import CauseSubject

_TERMINATION_MESSAGE_BYTES = 200
_NEVER_RAN = ("StartError", "ContainerCannotRun")


def failure_reason(init: bool, sidecar: bool) -> Reason:
    return reasons.SIDECAR_FAILED if sidecar else reasons.INIT_FAILED if init else reasons.EXITED


def has_vanished(exit: Terminated) -> bool:
    """Returns whether the runtime found the container dead without knowing why. That is not the container's failure."""
    return exit.reason in ("Unknown", "ContainerStatusUnknown")


def has_log(exit: Terminated) -> bool:
    return exit.reason not in _NEVER_RAN and not has_vanished(exit)


def exit_finding(pod: Pod, container: ContainerStatus, exit: Terminated, reason: Reason) -> Finding:
    """Returns the finding for an exit. It has the given `reason` unless the exit shows a more specific one."""
    time, node = parse_time(exit.finished_at or ""), pod.spec.node_name
    if exit.reason == "Unknown":
        message = f"Node {node} was rebooted, or lost its container runtime, while the container ran"
        subject = CauseSubject(NODE[1], node) if node else None
        code = reasons.NODE_REBOOTED.code
        return Finding(code, message, container.name, time, exit.exit_code, Ending.DISRUPTION, subject=subject)

    message = f"exit code {exit.exit_code}"
    if exit.reason == "OOMKilled":
        reason, resources = reasons.OUT_OF_MEMORY, pod.spec.container(container.name).resources
        if limit := resources and resources.limits.get("memory"):
            message += f", with a memory limit of {limit}"
    if said := clip(exit.message.strip(), _TERMINATION_MESSAGE_BYTES):
        message += f": {said}"
    ending = Ending.DISRUPTION if has_vanished(exit) else Ending.FAILURE
    log, probe = _log_of(pod, container, exit), pod.spec.container(container.name).startup_probe
    is_early = probe is not None and duration(exit) < probe.gives_up_after
    return Finding(reason.code, message, container.name, time, exit.exit_code, ending, is_early=is_early, log=log)


def duration(exit: Terminated) -> float:
    """Returns how long the container ran. A container that could not start has a start time of 1970, and gives 0."""
    began, ended = parse_time(exit.started_at or ""), parse_time(exit.finished_at or "")
    return max(ended - began, 0) if began and ended else 0


def as_loop(exit: Finding) -> Finding:
    """Returns the exit reworded as the latest of a loop. A specific reason, such as an OOM kill, is kept."""
    if exit.ending is Ending.DISRUPTION or exit.code == reasons.OUT_OF_MEMORY.code:
        return exit
    code, word = (reasons.CRASH_LOOP.code if one == reasons.EXITED.code else one for one in (exit.code, exit.word))
    return structs.replace(exit, code=code, word=word, message=f"last {exit.message}")


def _log_of(pod: Pod, container: ContainerStatus, exit: Terminated) -> str | None:
    if not has_log(exit):
        return None
    is_final = pod.status.phase in FINISHED or pod.spec.restart_policy == "Never"
    return "current" if container.state.terminated and is_final else "previous"


def present_exit(pod: Pod, container: ContainerStatus, init: bool) -> Terminated | None:
    """Returns the exit from which the container has not yet recovered."""
    if ended := container.state.terminated:
        return ended if ended.exit_code or (pod.spec.always_restarts and not init) else None
    if container.waiting_reason == "CrashLoopBackOff" or is_restarting(pod, container):
        return container.last_state.terminated
    return None


def is_restarting(pod: Pod, container: ContainerStatus) -> bool:
    """Returns whether the container is running and has not been ready since its start.

    If the Pod's readiness changed during this run, the container has been ready in between.
    """
    running = container.state.running
    if not running or container.ready:
        return False
    ready = pod.conditions.get("Ready")
    started, moved = parse_time(running.started_at or ""), ready and ready.since
    return not (started and moved and moved > started)


def is_shut_down(pod: Pod, container: ContainerStatus) -> bool:
    """Returns whether the container is a native sidecar that the kubelet stops because the Pod's work has ended."""
    if not pod.spec.container(container.name).is_sidecar:
        return False
    return pod.status.phase in FINISHED or _has_work_ended(pod)


def _has_work_ended(pod: Pod) -> bool:
    exits = [container.state.terminated for container in pod.status.container_statuses]
    if pod.spec.always_restarts or not exits:
        return False
    return all(exit and (pod.spec.restart_policy == "Never" or not exit.exit_code) for exit in exits)
