"""The fields that are read from a Pod, and the names of the container states that the rules look for."""

from typing import Any

import msgspec

from statusflow.ingest.events import Metadata, WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.conditions import Condition

DEFAULT_SCHEDULER = "default-scheduler"
FINISHED = ("Succeeded", "Failed")
ORDINARY_WAITS = ("", "ContainerCreating", "PodInitializing")
PULL_ERRORS = ("ErrImagePull", "RegistryUnavailable", "SignatureValidationFailed")
"""The waiting reasons that the kubelet gives for a failed pull. Between its attempts it says ImagePullBackOff."""
PULL_FAILURES = (*PULL_ERRORS, "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")


class Waiting(Fields):
    reason: str = ""
    message: str = ""


class Running(Fields):
    started_at: str | None = None


class Terminated(Fields):
    exit_code: Int = 0
    reason: str = ""
    message: str = ""
    started_at: str | None = None
    finished_at: str | None = None


class ContainerState(Fields):
    waiting: Waiting | None = None
    running: Running | None = None
    terminated: Terminated | None = None


class ContainerStatus(Fields):
    name: str = ""
    ready: bool = False
    restart_count: Int = 0
    state: ContainerState = msgspec.field(default_factory=ContainerState)
    last_state: ContainerState = msgspec.field(default_factory=ContainerState)

    @property
    def waiting_reason(self) -> str:
        return self.state.waiting.reason if self.state.waiting else ""

    @property
    def waiting_message(self) -> str:
        return self.state.waiting.message if self.state.waiting else ""


class Named(Fields):
    name: str = ""


class Resources(Fields):
    limits: dict[str, Any] = {}


class Probe(Fields):
    initial_delay_seconds: Int = 0
    period_seconds: Int = 10
    failure_threshold: Int = 3

    @property
    def gives_up_after(self) -> int:
        """The shortest time from a container's start until this probe can have it killed."""
        return self.initial_delay_seconds + (self.failure_threshold - 1) * self.period_seconds


class Container(Named):
    restart_policy: str = ""
    resources: Resources | None = None
    startup_probe: Probe | None = None

    @property
    def is_sidecar(self) -> bool:
        """Whether an init container is a native sidecar."""
        return self.restart_policy == "Always"


class Claim(Fields):
    claim_name: str = ""


class Volume(Fields):
    persistent_volume_claim: Claim | None = None


class ClaimedResource(Fields):
    resource_claim_name: str = ""


class PodSpec(Fields):
    node_name: str = ""
    scheduler_name: str = DEFAULT_SCHEDULER
    priority: Int = 0
    restart_policy: str = ""
    termination_grace_period_seconds: Int = 30
    containers: list[Container] = []
    init_containers: list[Container] = []
    scheduling_gates: list[Named] = []
    volumes: list[Volume] = []
    resource_claims: list[ClaimedResource] = []

    @property
    def always_restarts(self) -> bool:
        return self.restart_policy in ("Always", "")

    def container(self, name: str) -> Container:
        return next((one for one in self.containers + self.init_containers if one.name == name), Container())


class PodStatus(Fields):
    phase: str = ""
    reason: str = ""
    message: str = ""
    conditions: list[Condition] = []
    init_container_statuses: list[ContainerStatus] = []
    container_statuses: list[ContainerStatus] = []


class Pod(msgspec.Struct, gc=False):
    spec: PodSpec
    status: PodStatus
    metadata: Metadata
    leaving: bool
    """The Pod has a deletionTimestamp, or the event is DELETED."""
    conditions: dict[str, Condition]
    """The conditions in the Pod's status, by type."""


_spec = Reader(PodSpec)
_status = Reader(PodStatus)


def read_pod(event: WatchEvent) -> Pod:
    leaving = event.deleted or bool(event.metadata.deletion_timestamp)
    status = _status(event.status)
    conditions = {condition.type: condition for condition in status.conditions}
    return Pod(read_spec(event), status, event.metadata, leaving, conditions)


def read_spec(event: WatchEvent) -> PodSpec:
    spec: PodSpec = event.parsed_spec or _spec(event.spec)
    event.parsed_spec = spec
    return spec


def is_error_reason(reason: str) -> bool:
    return reason.startswith("Err") or reason.endswith(("Error", "BackOff")) or reason in PULL_ERRORS
