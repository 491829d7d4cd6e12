"""The reasons that a Pod's own status gives."""

from statusflow.model.reasons import Fault, NextStep, Rank, Reason

_EXITS = "ContainerFailed"

NODE_REBOOTED = Reason(
    "NodeRebooted",
    Rank.CULPRIT,
    Fault.INFRASTRUCTURE,
    "A container ended because its Node was rebooted.",
    is_loss_of_node=True,
)
OUT_OF_MEMORY = Reason("OOMKilled", Rank.OUT_OF_MEMORY, Fault.WORKLOAD, "The kernel killed a container for its memory.")
PULL_FAILED = Reason(
    "ImagePullFailed",
    Rank.IMAGE,
    Fault.WORKLOAD,
    "An image cannot be pulled.",
    words=("ErrImagePull", "SignatureValidationFailed", "ImagePullBackOff"),
    waiting_helps=False,
    family="ErrImagePull",
)
REGISTRY_UNAVAILABLE = Reason(
    "RegistryUnavailable",
    Rank.IMAGE,
    Fault.INFRASTRUCTURE,
    "The registry of an image cannot be reached, fails, or limits the rate of pulls.",
    family="ErrImagePull",
)
NO_SUCH_IMAGE = Reason(
    "InvalidImageName",
    Rank.IMAGE,
    Fault.WORKLOAD,
    "The image's name is invalid, or the Pod forbids the pull that it needs.",
    words=["ErrImageNeverPull"],
    waiting_helps=False,
)
CANNOT_START = Reason(
    "CannotStart",
    Rank.CANNOT_START,
    Fault.WORKLOAD,
    "The kubelet cannot create or start a container as the Pod describes it.",
    words=("CreateContainerConfigError", "CreateContainerError"),
    waiting_helps=False,
)
CANNOT_RUN = Reason(
    "RunContainerError",
    Rank.CANNOT_START,
    Fault.WORKLOAD,
    "The runtime cannot run the container's command, or its postStart hook.",
    words=["PostStartHookError"],
    waiting_helps=False,
    family=_EXITS,
)
INIT_FAILED = Reason(
    "InitContainerFailed", Rank.INIT_FAILED, Fault.WORKLOAD, "An init container exited with an error.", family=_EXITS
)
SIDECAR_FAILED = Reason(
    "SidecarFailed", Rank.INIT_FAILED, Fault.WORKLOAD, "A native sidecar exited before its Pod did.", family=_EXITS
)
CRASH_LOOP = Reason(
    "CrashLoopBackOff", Rank.CRASH_LOOP, Fault.WORKLOAD, "A container fails again after each restart.", family=_EXITS
)
EXITED = Reason("ContainerFailed", Rank.EXITED, Fault.WORKLOAD, "A container exited with an error.", family=_EXITS)

UNSCHEDULABLE = Reason(
    "Unschedulable",
    Rank.NOT_STARTED,
    Fault.INFRASTRUCTURE,
    "No Node fits the Pod.",
    awaits_capacity=True,
    follows_disruption=True,
)
EVICTED = Reason(
    "Evicted",
    Rank.EVICTED,
    Fault.INFRASTRUCTURE,
    "The kubelet evicted the Pod, because its Node ran short of memory or disk space.",
    next_step=NextStep.NODE,
)
EVICTED_FOR_OWN_LIMIT = Reason(
    "EvictedForOwnLimit", Rank.EVICTED, Fault.WORKLOAD, "The kubelet evicted the Pod for passing its own storage limit."
)
PREEMPTED = Reason("Preempted", Rank.PREEMPTED, Fault.INFRASTRUCTURE, "A Pod of a higher priority took its place.")
DISRUPTED = Reason(
    "DisruptionTarget",
    Rank.DISRUPTED,
    Fault.INFRASTRUCTURE,
    "A drain, an autoscaler or a taint removed the Pod.",
    follows_disruption=True,
)
NODE_SHUT_DOWN = Reason(
    "NodeShutdown",
    Rank.POD_FAILED,
    Fault.INFRASTRUCTURE,
    "The kubelet ended the Pod, as it does when its Node shuts down.",
    words=("Terminated", "Shutdown", "NodeLost", "Preempting"),
    next_step=NextStep.NODE,
)
NOT_ADMITTED = Reason(
    "NotAdmitted",
    Rank.POD_FAILED,
    Fault.INFRASTRUCTURE,
    "The kubelet refused the Pod, because the Node lacks a resource or a device.",
    words=["UnexpectedAdmissionError"],
    next_step=NextStep.NODE,
)
POD_FAILED = Reason("PodFailed", Rank.POD_FAILED, Fault.WORKLOAD, "The Pod failed, and no container tells why.")
GATED = Reason(
    "SchedulingGated",
    Rank.GATED,
    Fault.CHOICE,
    "A scheduling gate keeps the Pod from the scheduler.",
    awaits_capacity=True,
)
