"""The reasons that a Pod's own status gives."""

from statusflow.model.reasons import Fault, NextStep, Rank, Reason

_EXITS = "ContainerFailed"

NODE_REBOOTED = Reason(
    "NodeRebooted",
    Rank.CULPRIT,
    Fault.INFRASTRUCTURE,
    "A container ended because its Node was rebooted or lost its container runtime.",
    advice="If the reboot was not planned, look for its cause in the machine's system log.",
    is_loss_of_node=True,
)
OUT_OF_MEMORY = Reason(
    "OOMKilled",
    Rank.OUT_OF_MEMORY,
    Fault.WORKLOAD,
    "The kernel killed a container because it ran out of memory.",
    advice="Raise the container's memory limit, or make it use less. If it has no limit, check the Node's memory.",
)
PULL_FAILED = Reason(
    "ImagePullFailed",
    Rank.IMAGE,
    Fault.WORKLOAD,
    "The kubelet cannot pull an image.",
    advice=(
        "Check the image's name and tag, and the Pod's `imagePullSecrets`. "
        "The cause's hint usually says which is wrong."
    ),
    words=("ErrImagePull", "SignatureValidationFailed", "ImagePullBackOff"),
    waiting_helps=False,
    family="ErrImagePull",
)
REGISTRY_UNAVAILABLE = Reason(
    "RegistryUnavailable",
    Rank.IMAGE,
    Fault.INFRASTRUCTURE,
    "The image's registry is unreachable, returns errors, or limits the rate of pulls.",
    advice="Check the registry, and the Node's DNS and network path to it. For a rate limit, log in or use a mirror.",
    family="ErrImagePull",
)
NO_SUCH_IMAGE = Reason(
    "InvalidImageName",
    Rank.IMAGE,
    Fault.WORKLOAD,
    "The image's name is invalid, or the image is not on the Node and the Pod forbids pulling it.",
    advice="Correct the container's `image`, or change its `imagePullPolicy` from `Never`.",
    words=["ErrImageNeverPull"],
    waiting_helps=False,
)
CANNOT_START = Reason(
    "CannotStart",
    Rank.CANNOT_START,
    Fault.WORKLOAD,
    "The kubelet cannot create or start a container from the Pod's spec.",
    advice="Fix what the message names. It is often a ConfigMap, a Secret or a key that does not exist.",
    words=("CreateContainerConfigError", "CreateContainerError"),
    waiting_helps=False,
)
CANNOT_RUN = Reason(
    "RunContainerError",
    Rank.CANNOT_START,
    Fault.WORKLOAD,
    "The runtime cannot run the container's command, or its postStart hook fails.",
    advice="Check that the command or the hook exists in the image, is executable, and works with the Pod's mounts.",
    words=["PostStartHookError"],
    waiting_helps=False,
    family=_EXITS,
)
INIT_FAILED = Reason(
    "InitContainerFailed",
    Rank.INIT_FAILED,
    Fault.WORKLOAD,
    "An init container exited with an error.",
    advice="Read the init container's log. The Pod's other containers cannot start until it succeeds.",
    family=_EXITS,
)
SIDECAR_FAILED = Reason(
    "SidecarFailed",
    Rank.INIT_FAILED,
    Fault.WORKLOAD,
    "A native sidecar exited while its Pod still needed it.",
    advice="Read the sidecar's log from the run that failed.",
    family=_EXITS,
)
CRASH_LOOP = Reason(
    "CrashLoopBackOff",
    Rank.CRASH_LOOP,
    Fault.WORKLOAD,
    "A container fails again after each restart.",
    advice="Read the log of the container's previous run. If the message names a probe, check that probe first.",
    family=_EXITS,
)
EXITED = Reason(
    "ContainerFailed",
    Rank.EXITED,
    Fault.WORKLOAD,
    "A container exited with an error.",
    advice="Read the log of the run that failed, and look up the exit code in the message.",
    family=_EXITS,
)

UNSCHEDULABLE = Reason(
    "Unschedulable",
    Rank.NOT_STARTED,
    Fault.INFRASTRUCTURE,
    "No Node fits the Pod.",
    advice="Read in the message which constraint or resource is at fault. Then relax it in the Pod, or add capacity.",
    awaits_capacity=True,
    follows_disruption=True,
)
EVICTED = Reason(
    "Evicted",
    Rank.EVICTED,
    Fault.INFRASTRUCTURE,
    "The kubelet evicted the Pod, because its Node ran short of memory or disk space.",
    advice=(
        "Find out what is using up the Node's memory or disk. Pods that stay within their requests are evicted last."
    ),
    next_step=NextStep.NODE,
)
EVICTED_FOR_OWN_LIMIT = Reason(
    "EvictedForOwnLimit",
    Rank.EVICTED,
    Fault.WORKLOAD,
    "The kubelet evicted the Pod because it exceeded its own storage limit.",
    advice="Raise the `ephemeral-storage` limit or the `emptyDir`'s `sizeLimit`, or write to a persistent volume.",
)
PREEMPTED = Reason(
    "Preempted",
    Rank.PREEMPTED,
    Fault.INFRASTRUCTURE,
    "The Pod was removed to make room for a Pod with a higher priority.",
    advice="Wait for the Pod to be replaced. If this happens often, raise its priority or add capacity.",
)
DISRUPTED = Reason(
    "DisruptionTarget",
    Rank.DISRUPTED,
    Fault.INFRASTRUCTURE,
    "A drain, an autoscaler or a taint removed the Pod.",
    advice="Check that the replacement starts. If such removals hurt the workload, give it a PodDisruptionBudget.",
    follows_disruption=True,
)
NODE_SHUT_DOWN = Reason(
    "NodeShutdown",
    Rank.POD_FAILED,
    Fault.INFRASTRUCTURE,
    "The kubelet ended the Pod, as it does when its Node shuts down.",
    advice=(
        "Find out why the Node shut down, for example because a spot instance was reclaimed. "
        "Rerun the job if it has failed."
    ),
    words=("Terminated", "Shutdown", "NodeLost", "Preempting"),
    next_step=NextStep.NODE,
)
NOT_ADMITTED = Reason(
    "NotAdmitted",
    Rank.POD_FAILED,
    Fault.INFRASTRUCTURE,
    "The kubelet rejected the Pod, because the Node lacks a resource or a device.",
    advice="Check the Node's allocatable resources and its device plugin.",
    words=["UnexpectedAdmissionError"],
    next_step=NextStep.NODE,
)
POD_FAILED = Reason(
    "PodFailed",
    Rank.POD_FAILED,
    Fault.WORKLOAD,
    "The Pod failed, and none of its containers shows why.",
    advice="Read the Pod's status and Events. If the reason is `DeadlineExceeded`, raise `activeDeadlineSeconds`.",
)
GATED = Reason(
    "SchedulingGated",
    Rank.GATED,
    Fault.CHOICE,
    "A scheduling gate keeps the Pod from being scheduled.",
    advice=(
        "Wait for the gate to be removed. If that takes too long, check the controller whose gate the message names."
    ),
    awaits_capacity=True,
)
