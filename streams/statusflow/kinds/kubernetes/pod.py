"""The verdict for a Pod that is a root itself."""

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.pod_fields import PodSpec, PodStatus, is_error_reason, read_pod
from statusflow.kinds.conditions import find
from statusflow.kinds.declaration import NODE, Reads
from statusflow.kinds.kubernetes.words import degraded, detailed, healthy, progressing, unknown_phase
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

_IGNORE_RESTART_POLICY = "argocd.argoproj.io/ignore-restart-policy"
_HOOK = "argocd.argoproj.io/hook"
READS = Reads(spec=[PodSpec], status=[PodStatus], annotations=[_IGNORE_RESTART_POLICY, _HOOK])


def stands_alone(event: WatchEvent) -> bool:
    """Returns whether the Pod has no controller. A static Pod names its Node as its controller, and counts too."""
    controller = event.metadata.controller
    return not controller or controller.group_kind == NODE


def pod(event: WatchEvent) -> Verdict:
    found, annotations = read_pod(event), event.metadata.annotations
    long_running = found.spec.always_restarts or (
        annotations.get(_IGNORE_RESTART_POLICY) == "true" and _HOOK not in annotations
    )
    return detailed(_table(found.status, long_running), phase=found.status.phase or None)


def _table(status: PodStatus, long_running: bool) -> Verdict:
    containers = status.container_statuses
    failing = next((container for container in containers if is_error_reason(container.waiting_reason)), None)

    if status.phase == "Failed":
        return degraded(status.reason or "PodFailed", status.message, health=Health.FAILED)
    if long_running and failing:
        return degraded(failing.waiting_reason, failing.waiting_message)
    if status.phase == "Succeeded":
        return healthy("Completed", status.message, health=Health.SUCCEEDED)
    if status.phase == "Pending":
        return progressing("Pending", status.message)
    if status.phase != "Running":
        return unknown_phase(status.phase)
    if not long_running:
        return progressing("Running")
    if find(status.conditions, "Ready", "True"):
        return healthy("Ready")
    if any(container.last_state.terminated for container in containers):
        return degraded("ContainerRestarted", "A container restarted and the Pod is not ready")
    return progressing("NotReady", "The Pod is running but not ready")
