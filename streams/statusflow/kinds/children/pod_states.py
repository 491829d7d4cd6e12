"""The states of a Pod that are normal at first and become a problem if they last. They are stored by field name."""

from operator import attrgetter

import msgspec

from statusflow.kinds.children.pod_fields import Pod
from statusflow.kinds.quantities import gpus_in
from statusflow.model.times import parse_time

_REVISION_LABELS = ("pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash")
_MAX_LABEL_LENGTH = 63

_restart_count, _is_sidecar = attrgetter("restart_count"), attrgetter("is_sidecar")


class Unready(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    since: float | None
    has_served: bool = False
    may_have_served: bool = False
    """The Pod had restarted before it was first seen, so it may have been ready before."""
    running: tuple[str, ...] = ()
    """The containers that run and are not ready."""
    progressed_at: float | None = None
    """When the Pod last got a sandbox or started a container. Whatever blocked it before then is over."""
    is_job: bool = False
    """The Pod runs to completion, so nobody waits for it to serve."""
    awaited_scheduler: str = ""
    """The name of the Pod's scheduler, if that has neither placed the Pod nor said why it cannot."""


class Deletion(msgspec.Struct, frozen=True, gc=False):
    began: float
    deadline: float


class Lingering(msgspec.Struct, frozen=True, gc=False):
    """In a Pod that runs to completion, some containers have ended permanently while others keep running."""

    since: float
    running: tuple[str, ...]


def is_ready(pod: Pod) -> bool:
    status = pod.status
    if ready := pod.conditions.get("Ready"):
        return ready.status == "True" and status.phase == "Running"
    return status.phase == "Running" and all(container.ready for container in status.container_statuses)


def unready(pod: Pod) -> Unready:
    status, starts, running = pod.status, [], []
    for container in status.init_container_statuses + status.container_statuses:
        for state in (container.state.running, container.state.terminated):
            if state and (started := parse_time(state.started_at or "")):
                starts.append(started)
        if container.state.running and not container.ready:
            running.append(container.name)
    ready, sandbox = pod.conditions.get("Ready"), pod.conditions.get("PodReadyToStartContainers")
    has_sandbox_since = sandbox.since if sandbox and sandbox.status == "True" else None
    since = ready.since if ready else None
    return Unready(
        since=since or parse_time(pod.metadata.creation_timestamp),
        # The condition's time changes only with its status. If it is after the containers' start, the Pod was ready.
        has_served=status.phase == "Running" and bool(since and starts and since > min(starts)),
        may_have_served=any(map(_restart_count, status.container_statuses)),
        running=tuple(running),
        progressed_at=max([*starts, has_sandbox_since or 0]) or None,
        is_job=not pod.spec.always_restarts,
        awaited_scheduler=pod.spec.scheduler_name if _awaits_scheduler(pod) else "",
    )


def _awaits_scheduler(pod: Pod) -> bool:
    """Returns whether no scheduler has responded.

    A Pod that was sent without its spec may have a Node, so it gives False.
    """
    status, spec = pod.status, pod.spec
    has_response = spec.node_name or status.conditions or status.container_statuses or status.init_container_statuses
    return not has_response and status.phase == "Pending" and bool(spec.containers)


def deletion(pod: Pod) -> Deletion | None:
    if (deadline := parse_time(pod.metadata.deletion_timestamp)) is None:
        return None
    grace = pod.metadata.deletion_grace_period_seconds
    return Deletion(deadline - (pod.spec.termination_grace_period_seconds if grace is None else grace), deadline)


def lingering(pod: Pod) -> Lingering | None:
    """Returns the containers that outlive the work. Call this only for a Pod whose restart policy is not Always."""
    if pod.leaving or pod.status.phase != "Running":
        return None
    ends, running = [], []
    for container in pod.status.container_statuses:
        exit = container.state.terminated
        if exit and (pod.spec.restart_policy == "Never" or not exit.exit_code):
            ends.append(parse_time(exit.finished_at or "") or 0)
        else:
            running.append(container.name)
    return Lingering(max(ends), tuple(running)) if running and any(ends) else None


def revision(pod: Pod) -> str:
    labels = pod.metadata.labels
    for name in _REVISION_LABELS:
        if name in labels:
            return labels[name][:_MAX_LABEL_LENGTH]
    return ""


def gpus_held(pod: Pod) -> int:
    """Counts a running Pod's GPUs from its limits.

    An extended resource always has a limit, which equals its request.
    """
    if pod.status.phase != "Running":
        return 0
    gpus = 0
    for container in (*pod.spec.containers, *filter(_is_sidecar, pod.spec.init_containers)):
        if container.resources:
            gpus += gpus_in(container.resources.limits)
    return gpus
