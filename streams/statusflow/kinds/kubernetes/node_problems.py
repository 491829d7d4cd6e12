"""Detects that a Ready Node is broken, either from a condition that a monitor has set or from the loss of GPUs."""

import re
from typing import Any

import msgspec
from msgspec import structs

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.quantities import gpus_in, is_gpu, is_gpu_slice, value_of

PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
"""Kubernetes' own conditions beside `Ready`."""

_FORGOTTEN_AFTER = 24 * 3600
_LAYOUT_SECONDS = 15 * 60
"""How long the counts may take to follow a label that asks for a new layout.

The kubelet keeps the old capacity for five minutes.
"""
# These change how many devices a GPU counts as. NVIDIA's operator sets the labels.
_LAYOUT_LABELS = ("nvidia.com/mig.config", "nvidia.com/gpu.replicas", "nvidia.com/gpu.workload.config")

# Each vendor names its own conditions. EKS's monitoring agent names the healthy state, as in `KernelReady`.
# node-problem-detector names the problem, as in `KernelDeadlock`. NVSentinel names a check, and gives the result in the
# reason. Some words count only at the end of a name, because GKE's `SecondaryBootDiskMissingLayer` is only about a
# cache of images.
_names_health = re.compile(r"(?<!Not)(?:Ready|Healthy)$").search
_names_problem = re.compile(
    r"(?i)problem|error|fail|(?<!de)fault|unhealthy|not_?(?:healthy|ready)|deadlock|read_?only|corrupt|frequent|xid"
    r"|unavailable|lost|hung|flapping|throttl|exhausted|(?:missing|inactive|shutdown)$"
).search
_says_unhealthy = re.compile(r"(?i)not_?healthy|unhealthy").search
is_about_gpus = re.compile(r"(?i:gpu|xid|accelerat|nvlink|nvswitch|nvidia|dcgm|iblink)|ECC|Ecc").search


class NodeStatus(Fields):
    conditions: list[Condition] = []
    capacity: dict[str, Any] = {}
    allocatable: dict[str, Any] = {}


read_status = Reader(NodeStatus)


def problem_in(conditions: list[Condition]) -> Condition | None:
    """Returns the oldest problem condition. A condition with the status Unknown only means that its monitor is down."""
    return min(filter(_is_problem, conditions), key=lambda condition: condition.since or 0, default=None)


def _is_problem(condition: Condition) -> bool:
    if condition.type == "Ready" or condition.type in PRESSURES:
        return False
    if _names_health(condition.type):
        return condition.status == "False"
    return condition.status == "True" and bool(_names_problem(condition.type) or _says_unhealthy(condition.reason))


class GpuCount(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A Node's GPU counts. They are stored by field name."""

    resource: str = ""
    allocatable: int = 0
    capacity: int = 0
    """Includes the devices that their plugin reports as unhealthy, which `allocatable` does not."""
    most: int = 0
    """The highest number of GPUs that the Node was seen to have."""
    layout: str = ""
    since: float | None = None
    """Since when the Node has lacked GPUs. If it lacked them when first seen, this is when it became ready."""
    layout_at: float | None = None
    """When the Node's MIG or time-slicing layout was last seen to change."""

    @property
    def is_short(self) -> bool:
        return self.allocatable < self.most

    @property
    def text(self) -> str:
        return f"{self.allocatable} of its {self.most} {self.resource} are allocatable"

    def following(self, earlier: "GpuCount | None", time: float) -> "GpuCount":
        """Carries over the earlier counts.

        A GPU that is also missing from the capacity is forgotten after a day, because someone may have removed it.
        """
        if not earlier:
            return self
        if earlier.layout != self.layout:
            return structs.replace(self, since=time if self.is_short else None, layout_at=time)
        since = earlier.since if earlier.is_short else time
        layout_at = earlier.layout_at if time - (earlier.layout_at or 0) <= _LAYOUT_SECONDS else None
        most = self.most if layout_at or time - (since or time) > _FORGOTTEN_AFTER else max(self.most, earlier.most)
        resource, since = self.resource or earlier.resource, since if self.allocatable < most else None
        return structs.replace(self, resource=resource, most=most, since=since, layout_at=layout_at)


def count_gpus(event: WatchEvent, status: NodeStatus) -> GpuCount:
    allocatable, capacity = gpus_in(status.allocatable), gpus_in(status.capacity)
    slices = (name for name, count in status.capacity.items() if is_gpu_slice(name) and value_of(count))
    layout = " ".join([*(event.metadata.labels.get(name, "") for name in _LAYOUT_LABELS), *sorted(slices)]).strip()
    ready = find(status.conditions, "Ready")
    since = ready.since if ready and allocatable < capacity else None
    resource = min((name for name, count in status.capacity.items() if is_gpu(name) and value_of(count)), default="")
    return GpuCount(resource, allocatable, capacity, max(allocatable, capacity), layout, since)
