"""A Kubernetes Pod that opts in to Cloudpods' rules, with its state put into Cloudpods' words."""

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.pod_fields import FINISHED, PULL_FAILURES, ContainerStatus, PodStatus, read_pod
from statusflow.kinds.declaration import POD, Kind, Reads
from statusflow.kinds.llm import rules
from statusflow.kinds.resolver import Context, Resolver, Verdict

_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
_SERVER_STATUS = {"Running": "running", "Succeeded": "ready", "Failed": "container_exited", "Unknown": "unknown"}
_WAITING = {
    "CrashLoopBackOff": "crash_loop_back_off",
    **dict.fromkeys(PULL_FAILURES, "pull_image_failed"),
    **dict.fromkeys(("CreateContainerConfigError", "CreateContainerError", "RunContainerError"), "create_failed"),
}

# In Cloudpods, a create task ends `creating` and reports these failures. A Pod has no such task.
_FAILING = (*rules.FAILING_CONTAINERS, "pull_image_failed", "create_failed")
_FROM_CREATING = {rules.STOPPED: "ready", rules.RUNNING: "running", rules.EXITED: "create_fail"}


class LlmPod(msgspec.Struct, array_like=True, gc=False):
    server_status: str
    primary: str | None
    container_status: str
    restart_count: int
    terminating: bool


def read(event: WatchEvent) -> LlmPod:
    pod = read_pod(event)
    names = [container.name for container in pod.spec.containers]
    preferred = event.metadata.annotations.get(_DEFAULT_CONTAINER)
    primary = preferred if preferred in names else next(iter(names), None)
    entry = next((container for container in pod.status.container_statuses if container.name == primary), None)
    return LlmPod(
        server_status=_SERVER_STATUS.get(pod.status.phase, "starting"),
        primary=primary,
        container_status=_container_status(pod.status, entry),
        restart_count=entry.restart_count if entry else 0,
        terminating=bool(event.metadata.deletion_timestamp),
    )


def _container_status(status: PodStatus, entry: ContainerStatus | None) -> str:
    # In these phases the entry may be stale.
    if status.phase in FINISHED:
        return "exited"
    if status.phase == "Unknown":
        return "unknown"
    if entry and entry.state.running:
        return "running" if entry.ready else "probing"
    if entry and entry.state.terminated:
        return "exited"
    for container in (entry, *status.init_container_statuses):
        if container and container.waiting_reason in _WAITING:
            return _WAITING[container.waiting_reason]
    return "creating" if entry else ""


def resolve(pod: LlmPod, context: Context[rules.Held]) -> Verdict:
    held = context.memory = context.memory or rules.Held("creating")
    if pod.terminating:
        held.declare("deleting")
    else:
        rule = rules.matching_rule(pod.server_status, pod.container_status, _FAILING)
        shortcut = _FROM_CREATING.get(rule) if held.status == "creating" else None
        held.apply(rule, shortcut or rules.next_status(held.status, rule), pod.server_status, pod.container_status)
    return held.verdict(
        {
            "server_status": pod.server_status,
            "primary_container": pod.primary,
            "primary_container_status": pod.container_status,
            "restart_count": pod.restart_count,
        }
    )


KINDS = [
    Kind(
        POD,
        Resolver("llm-pod", LlmPod, read, resolve, rules.Held),
        reads=Reads(annotations=[_DEFAULT_CONTAINER]),
        only_if=lambda event: event.metadata.labels.get("statusflow.io/profile") == "llm",
    )
]
