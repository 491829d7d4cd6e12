"""The states of a Pod that are no fault yet, and become one if they last. Stored, field by field in order."""

import msgspec

from statusflow.model.times import parse_time
from statusflow.resolvers.conditions import Condition, find
from statusflow.resolvers.pods import Pod
from statusflow.resolvers.quantities import gpus_in


class Unready(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    since: float | None
    has_served: bool = False
    may_have_served: bool = False
    """It had restarted before it was first seen."""
    running: tuple[str, ...] = ()
    """The containers that run and are not ready."""
    progressed_at: float | None = None
    """When it last got a sandbox or started a container. Whatever held it up before is over."""


class Deletion(msgspec.Struct, frozen=True, array_like=True, gc=False):
    began: float
    deadline: float


class Lingering(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """In a Pod that runs to completion, some containers have ended for good and others run on."""

    since: float
    running: tuple[str, ...]


def is_ready(pod: Pod) -> bool:
    status = pod.status
    if ready := find(status.conditions, "Ready"):
        return ready.status == "True" and status.phase == "Running"
    return status.phase == "Running" and all(container.ready for container in status.container_statuses)


def unready(pod: Pod) -> Unready:
    status = pod.status
    containers = status.init_container_statuses + status.container_statuses
    states = (state for one in containers for state in (one.state.running, one.state.terminated) if state)
    starts = [time for state in states if (time := parse_time(state.started_at or ""))]
    since = _since(find(status.conditions, "Ready"))
    sandbox = _since(find(status.conditions, "PodReadyToStartContainers", "True"))
    return Unready(
        since=since or parse_time(pod.metadata.creation_timestamp),
        # The condition's time moves only when its status does, so it was True after the containers started.
        has_served=status.phase == "Running" and bool(since and starts and since > min(starts)),
        may_have_served=any(container.restart_count for container in status.container_statuses),
        running=tuple(container.name for container in containers if container.state.running and not container.ready),
        progressed_at=max([*starts, sandbox or 0]) or None,
    )


def deletion(pod: Pod) -> Deletion | None:
    if (deadline := parse_time(pod.metadata.deletion_timestamp)) is None:
        return None
    grace = pod.metadata.deletion_grace_period_seconds
    return Deletion(deadline - (pod.spec.termination_grace_period_seconds if grace is None else grace), deadline)


def lingering(pod: Pod) -> Lingering | None:
    if pod.spec.always_restarts or pod.leaving or pod.status.phase != "Running":
        return None
    ends, running = [], []
    for container in pod.status.container_statuses:
        exit = container.state.terminated
        if exit and (pod.spec.restart_policy == "Never" or not exit.exit_code):
            ends.append(parse_time(exit.finished_at or "") or 0)
        else:
            running.append(container.name)
    return Lingering(max(ends), tuple(running)) if running and any(ends) else None


def gpus_held(pod: Pod) -> int:
    """An extended resource must have a limit, and its request equals that."""
    if pod.status.phase != "Running":
        return 0
    running = pod.spec.containers + [container for container in pod.spec.init_containers if container.is_sidecar]
    return sum(gpus_in(container.resources.limits) for container in running if container.resources)


def _since(condition: Condition | None) -> float | None:
    return condition.since if condition else None
