"""Cloudpods' status function and its transition guard."""

from typing import Any

import msgspec

from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

STOPPED = "ServerStopped"
RUNNING = "ContainerRunning"
PROBING = "ContainerProbing"
FAILING = "ContainerFailing"
EXITED = "ContainerExited"
NO_VERDICT = "NoVerdict"

FAILING_CONTAINERS = ("crash_loop_back_off", "probe_failed", "net_failed")

_TARGETS = {STOPPED: "ready", RUNNING: "running", PROBING: "probing", FAILING: "start_fail", EXITED: "start_fail"}
_FREE = ("ready", "running", "probing", "unknown", "start_syncstatus", "syncstatus", "create_fail", "start_fail")
_GUARDED = {"creating": ("probing", "create_fail"), "start_restart": ("probing",)}
_HEALTH = {"running": Health.HEALTHY, "ready": Health.SUSPENDED, "unknown": Health.UNKNOWN}
_DEGRADED = ("no_server", "no_container", "crash_loop_back_off", "container_exited")


def matching_rule(server: str, container: str, failing: tuple[str, ...] = FAILING_CONTAINERS) -> str:
    if server == "ready":  # Cloudpods' word for stopped
        return STOPPED
    if container == "running":
        return RUNNING
    if server == "running" and container == "probing":
        return PROBING
    if server == "crash_loop_back_off" or container in failing:
        return FAILING
    if server == "container_exited" or container == "exited":
        return EXITED
    return NO_VERDICT


def is_owned_by_a_task(status: str) -> bool:
    """Returns whether a Cloudpods task controls this status, so that few or none of the rules can change it."""
    return status not in _FREE


def next_status(current: str, rule: str) -> str | None:
    """Returns the status that `rule` leads to, or None if it stays. A task's status, such as `starting`, stays."""
    target = "create_fail" if rule == FAILING and current == "creating" else _TARGETS.get(rule)
    allowed = current in _FREE or target in _GUARDED.get(current, ())
    return target if allowed and target != current else None


class Held(msgspec.Struct, array_like=True, gc=False):
    """The status that an LLM service holds between events."""

    status: str
    reason: str = "Declared"
    message: str = ""
    last_rule: str | None = None
    """The rule that matched last. It is not applied twice, because that would turn create_fail into start_fail."""
    declared: str | None = None
    declared_at: float | None = None

    def declare(self, status: str) -> None:
        self.status, self.reason, self.message, self.last_rule = status, "Declared", "", None

    def apply(self, rule: str, target: str | None, server: str, container: str) -> None:
        if rule != self.last_rule and target:
            self.status, self.reason = target, rule
            self.message = f"pod status={server} primary_container_status={container}"
        self.last_rule = rule

    def verdict(self, details: dict[str, Any]) -> Verdict:
        # The health is never Failed, because the service can recover from each of these statuses.
        degraded = "fail" in self.status or self.status in _DEGRADED
        health = Health.DEGRADED if degraded else _HEALTH.get(self.status, Health.PROGRESSING)
        return Verdict(self.status, health, self.reason, self.message, details)
