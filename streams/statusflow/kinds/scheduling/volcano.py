"""Volcano's Job, and the PodGroup through which Volcano schedules any owner's Pods together.

The status is the phase.
"""

import re
from typing import Self

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.activity import Activity
from statusflow.kinds.children.controllers import GANG_WAITS, QUEUED, SchedulerFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import Kind, Reads, controlled_by
from statusflow.kinds.kubernetes import resolver_of
from statusflow.kinds.kubernetes.words import detailed, unknown_phase
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

JOB = ("batch.volcano.sh", "Job")
POD_GROUP = ("scheduling.volcano.sh", "PodGroup")


class _Task(Fields):
    replicas: Int = 0


class _JobSpec(Fields):
    tasks: list[_Task] = []


class _State(Fields):
    phase: str = ""
    reason: str = ""
    message: str = ""


class _JobStatus(Fields):
    state: _State = msgspec.field(default_factory=_State)
    pending: Int = 0
    running: Int = 0
    succeeded: Int = 0
    failed: Int = 0
    unknown: Int = 0
    retry_count: Int = 0


class _GroupSpec(Fields):
    min_member: Int = 0
    queue: str = ""


class _GroupStatus(Fields):
    phase: str = ""
    conditions: list[Condition] = []


_job_spec = Reader(_JobSpec)
_job_status = Reader(_JobStatus)
_group_spec = Reader(_GroupSpec)
_group_status = Reader(_GroupStatus)


_PODS_SEEN = re.compile(r"-?\d+/(\d{1,9}) tasks in gang")


def job(event: WatchEvent) -> Verdict:
    status = _job_status(event.status)
    counts = {"active": status.pending + status.running, "succeeded": status.succeeded, "failed": status.failed}
    return detailed(_job(status), **counts, retries=status.retry_count)


def _job(status: _JobStatus) -> Verdict:
    state, phase = status.state, status.state.phase or "Pending"

    if phase == "Completed":
        return Verdict(phase, Health.SUCCEEDED, phase, state.message)
    # A person aborts a job to pause it, and a policy does so when a Pod fails.
    if phase in ("Failed", "Terminated") or (phase == "Aborted" and status.failed):
        counted = f"Failed Pods: {status.failed}, retries: {status.retry_count}"
        return Verdict(phase, Health.FAILED, state.reason or phase, state.message or counted)
    if phase == "Aborted" or (phase == "Aborting" and not status.failed):
        return Verdict(phase, Health.SUSPENDED, phase, state.message)
    if phase in ("Pending", "Running", "Restarting", "Completing", "Terminating", "Aborting"):
        return Verdict(phase, Health.PROGRESSING, phase, state.message)
    return unknown_phase(phase)


def job_activity(event: WatchEvent) -> Activity:
    status, wanted = _job_status(event.status), sum(task.replicas for task in _job_spec(event.spec).tasks)
    created = status.pending + status.running + status.succeeded + status.failed + status.unknown
    starts_pods = status.state.phase in ("", "Pending", "Running", "Restarting")
    return Activity(lacks_pods=starts_pods and created < wanted, idle=bool(status.state.phase) and not status.running)


def pod_group(event: WatchEvent) -> Verdict:
    return detailed(_pod_group(event), queue=_group_spec(event.spec).queue or "default")


def _pod_group(event: WatchEvent) -> Verdict:
    status = _group_status(event.status)
    phase = status.phase or "Pending"

    if phase == "Running":
        return Verdict(phase, Health.HEALTHY, phase)
    if phase == "Completed":
        return Verdict(phase, Health.SUCCEEDED, phase)
    if obstacle := _obstacle(event, status):
        return Verdict(phase, Health.PROGRESSING, obstacle.word, obstacle.message)
    if phase in ("Pending", "Inqueue", "Unknown"):
        return Verdict(phase, Health.PROGRESSING, phase)
    return unknown_phase(phase)


def _obstacle(event: WatchEvent, status: _GroupStatus) -> Finding | None:
    """Returns what blocks the gang, if anything.

    The scheduler never clears a condition. So Unschedulable counts only if the phase agrees and Scheduled is not newer.
    """
    spec = _group_spec(event.spec)
    refused, placed = find(status.conditions, "Unschedulable", "True"), find(status.conditions, "Scheduled", "True")

    if status.phase not in ("Pending", "Inqueue", "Unknown") or event.metadata.deletion_timestamp:
        return None
    if refused and not (placed and (placed.since or 0) > (refused.since or 0)):
        starting = status.phase == "Inqueue" and _lacks_pods(refused, spec.min_member)
        return None if starting else Finding(GANG_WAITS.code, refused.message, word="Unschedulable")
    # Recent schedulers write no condition for a group without Pods. Only a Job's group is created without a phase, so
    # only for that group does Pending show that the scheduler has seen it and not admitted it.
    if status.phase == "Pending" and not status.conditions and controlled_by(event, [JOB]):
        message = f"The queue {spec.queue or 'default'} has not admitted the gang"
        return Finding(QUEUED.code, message, word="NotEnqueued")
    return None


def _lacks_pods(refusal: Condition, needed: int) -> bool:
    """Returns whether the gang was refused only for lack of Pods.

    Pods are created after their group has entered the queue, so every start is briefly refused in this way.
    """
    seen = _PODS_SEEN.match(refusal.message)
    return refusal.reason in ("NotEnoughTasks", "NotEnoughPodsOfTask") or bool(seen and int(seen[1]) < needed)


class PodGroupFacts(SchedulerFacts, tag="volcano pod group"):
    awaits_queue: bool = False

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        obstacle = _obstacle(event, status := _group_status(event.status))
        return cls(causes=(obstacle,), awaits_queue=status.phase == "Pending") if obstacle else cls()


KINDS = [
    Kind(
        JOB,
        resolver_of(job),
        reads=Reads(spec=[_JobSpec], status=[_JobStatus]),
        activity=job_activity,
        is_job=True,
        fails_together=True,
        short_names=["vcjob", "vj"],
    ),
    Kind(
        POD_GROUP,
        resolver_of(pod_group),
        reads=Reads(spec=[_GroupSpec], status=[_GroupStatus]),
        tells_controller=PodGroupFacts,
        serves=False,
        plumbing=True,
        short_names=["pg", "podgroup-v1beta1"],
    ),
]
