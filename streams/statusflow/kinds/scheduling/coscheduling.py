"""The PodGroup of scheduler-plugins. Its status is its phase.

The PodGroup has only counts. The scheduler writes why a gang does not fit on the Pods, where it is an ordinary cause.
"""

from typing import Self

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.children.controllers import GANG_WAITS, SchedulerFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.declaration import Kind, Reads
from statusflow.kinds.kubernetes import resolver_of
from statusflow.kinds.kubernetes.words import unknown_phase
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

POD_GROUP = ("scheduling.x-k8s.io", "PodGroup")


class _Spec(Fields):
    min_member: Int = 0


class _Status(Fields):
    phase: str = ""
    running: Int = 0


_spec = Reader(_Spec)
_status = Reader(_Status)
_READS = Reads(spec=[_Spec], status=[_Status])


def pod_group(event: WatchEvent) -> Verdict:
    status, needed = _status(event.status), _spec(event.spec).min_member
    phase = status.phase or "Pending"

    if phase == "Running":
        return Verdict(phase, Health.HEALTHY, phase)
    if phase == "Finished":
        return Verdict(phase, Health.SUCCEEDED, phase)
    if phase == "Failed":
        # One failed Pod sets this phase permanently, although the job may retry and succeed.
        return Verdict(phase, Health.UNKNOWN, "PodFailed", "A Pod failed, and the group is no longer followed")
    if phase == "Pending":
        return Verdict(phase, Health.PROGRESSING, "NotEnoughPods", f"The gang needs {needed} Pods, and fewer exist")
    if phase in ("Scheduling", "Unknown"):
        return Verdict(phase, Health.PROGRESSING, phase, f"{status.running} of the {needed} Pods that it needs run")
    return unknown_phase(phase)


class PodGroupFacts(SchedulerFacts, tag="coscheduling pod group"):
    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        # Every start passes through Pending and Scheduling, but a normal start has no running Pod while it is Pending.
        status = _status(event.status)
        if status.phase == "Unknown" or (status.phase == "Pending" and status.running):
            return cls(causes=(Finding(GANG_WAITS.code, pod_group(event).message, word="GangIncomplete"),))
        return cls()


KINDS = [
    Kind(
        POD_GROUP,
        resolver_of(pod_group),
        reads=_READS,
        tells_controller=PodGroupFacts,
        serves=False,
        plumbing=True,
        short_names=["pg", "pgs"],
    )
]
