"""Whose fault a cause is: the infrastructure's, or else the workload's own."""

import re

from statusflow.model.reasons import NODE_NOT_READY
from statusflow.model.wire import Cause

_OF_INFRASTRUCTURE = frozenset(
    (
        *(NODE_NOT_READY, "NodeLost", "NodeShutdown", "Shutdown", "Terminated", "StuckTerminating"),
        *("Preempted", "Preempting", "DisruptionTarget", "Unschedulable", "FailedScheduling"),
        *("UnexpectedAdmissionError", "FailedCreatePodSandBox", "NetworkNotReady"),
        *("FailedAttachVolume", "ProvisioningFailed", "RegistryUnavailable"),
    )
)
# A container that its GPU killed only exits, and nothing but its last words tells why.
_BROKEN_GPU = re.compile(r"uncorrectable (?:ECC|NVLink) error|\bXid\b|fallen off the bus|GPU is lost", re.IGNORECASE)
# How the kubelet words an eviction for the Pod's own limit, and a mount of something that nobody made.
_OWN_LIMIT = re.compile(r"exceeds the (?:total )?limit|exceeded its local ephemeral storage limit")
_MISSING = re.compile(r"not found|non-existent")


def is_infrastructure(cause: Cause) -> bool:
    if cause.reason == "Evicted":
        return not _OWN_LIMIT.search(cause.message)
    if cause.reason == "FailedMount":
        return not _MISSING.search(cause.message)
    if cause.reason in _OF_INFRASTRUCTURE or cause.reason.startswith("OutOf"):  # the kubelet refused it: OutOfcpu
        return True
    return cause.exit_code is not None and bool(_BROKEN_GPU.search(cause.message))
