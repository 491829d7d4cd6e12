"""What Kubernetes' own workloads, and Argo's Workflow, say of their Pods."""

import re

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.activity import Activity, replicated
from statusflow.kinds.conditions import find
from statusflow.kinds.declaration import Reads
from statusflow.kinds.kubernetes.workloads import read_cron_status, read_spec, read_status
from statusflow.model.times import parse_time

_ROLLOUT_REASONS = ("NewReplicaSetCreated", "FoundNewReplicaSet", "ReplicaSetUpdated")
# How Argo says that a Workflow waits for a mutex, a semaphore or the limit on parallel Workflows.
_is_held = re.compile(r"Waiting for \S+ lock|Workflow processing has been postponed").match


class _JobSpec(Fields):
    parallelism: Int = 1
    completions: Int | None = None
    completion_mode: str = ""
    backoff_limit: Int | None = None
    backoff_limit_per_index: Int | None = None
    suspend: bool = False


class _JobStatus(Fields):
    active: Int = 0
    ready: Int | None = None
    succeeded: Int = 0


class _Lock(Fields):
    waiting: str = ""


class _Step(Fields):
    type: str = ""
    phase: str = ""
    synchronization_status: _Lock | None = None

    @property
    def waits_on_purpose(self) -> bool:
        return self.type == "Suspend" or bool(self.synchronization_status and self.synchronization_status.waiting)


class _WorkflowStatus(Fields):
    phase: str = ""
    message: str = ""
    nodes: dict[str, _Step] = {}


_job_spec = Reader(_JobSpec)
_job_status = Reader(_JobStatus)
_workflow_status = Reader(_WorkflowStatus)
JOB_READS = Reads(spec=[_JobSpec], status=[_JobStatus])
WORKFLOW_READS = Reads(status=[_WorkflowStatus])


def _wanted(event: WatchEvent) -> int:
    replicas = read_spec(event.spec).replicas
    return 1 if replicas is None else replicas


def deployment(event: WatchEvent) -> Activity:
    status = read_status(event.status)
    progress = find(status.conditions, "Progressing")
    rolling = status.replicas > status.updated_replicas or bool(progress and progress.reason in _ROLLOUT_REASONS)
    return replicated(
        _wanted(event),
        max(status.ready_replicas, status.available_replicas),
        rolling=rolling,
        updated=status.updated_replicas,
        paused=read_spec(event.spec).paused,
    )


def replica_set(event: WatchEvent) -> Activity:
    status = read_status(event.status)
    created = None if event.metadata.controller else status.replicas  # otherwise `ReplicaSetFacts` reports this
    return replicated(_wanted(event), max(status.ready_replicas, status.available_replicas), created=created)


def stateful_set(event: WatchEvent) -> Activity:
    status = read_status(event.status)
    rolling = status.update_revision != status.current_revision
    return replicated(
        _wanted(event), status.ready_replicas, rolling=rolling, updated=status.updated_replicas, created=status.replicas
    )


def daemon_set(event: WatchEvent) -> Activity:
    status = read_status(event.status)
    rolling = status.updated_number_scheduled < status.desired_number_scheduled
    return replicated(
        status.desired_number_scheduled,
        status.number_ready,
        rolling=rolling,
        updated=status.updated_number_scheduled,
        created=status.current_number_scheduled,
    )


def job(event: WatchEvent) -> Activity:
    spec, status = _job_spec(event.spec), _job_status(event.status)
    if spec.completions is None:  # a work queue, which is drained once any Pod succeeds
        wanted = status.active if status.succeeded else spec.parallelism
    else:
        wanted = min(spec.parallelism, spec.completions - status.succeeded)
    return Activity(
        unready_replicas=None if status.ready is None else max(wanted - status.ready, 0),
        lacks_pods=status.active < wanted and not spec.suspend,
        retries=spec.backoff_limit,
        idle=not status.active,
        paused=spec.parallelism == 0,
        # Indexes that are retried separately do not depend on each other.
        fails_together=spec.completion_mode == "Indexed" and spec.backoff_limit_per_index is None,
    )


def cron_job(event: WatchEvent) -> Activity:
    status = read_cron_status(event.status)
    return Activity(
        scheduled_at=parse_time(status.last_schedule_time), succeeded_at=parse_time(status.last_successful_time)
    )


def workflow(event: WatchEvent) -> Activity:
    """A large Workflow keeps its steps compressed or in a database. Then only its Pods show what it is doing."""
    status = _workflow_status(event.status)
    open_steps = [step for step in status.nodes.values() if step.phase in ("Pending", "Running")]
    pods = [step.phase for step in open_steps if step.type == "Pod"]
    is_held = status.phase == "Pending" and bool(_is_held(status.message))
    return Activity(
        idle=status.phase in ("", "Pending") or (bool(pods) and "Running" not in pods),
        paused=read_spec(event.spec).suspend or is_held or any(step.waits_on_purpose for step in open_steps),
    )
