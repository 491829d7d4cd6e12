"""Kinds that run Pods. A missing counter counts as 0, and a check that needs a missing `spec.replicas` is skipped."""

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.children.refusals import refusal
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import REPLICA_SET, Reads
from statusflow.kinds.kubernetes.words import (
    degraded,
    detailed,
    healthy,
    not_observed,
    progressing,
    stopped_on_request,
    suspended,
    unknown_phase,
)
from statusflow.kinds.resolver import Cause, Verdict
from statusflow.model.health import Health
from statusflow.model.times import format_time, parse_time


class RollingUpdate(Fields):
    partition: Int | None = None


class Strategy(Fields):
    type: str = ""
    rolling_update: RollingUpdate | None = None


class Spec(Fields):
    replicas: Int | None = None
    paused: bool = False
    suspend: bool = False
    shutdown: str = ""
    update_strategy: Strategy = msgspec.field(default_factory=Strategy)


class Status(Fields):
    observed_generation: Int = 0
    conditions: list[Condition] = []
    replicas: Int = 0
    updated_replicas: Int = 0
    ready_replicas: Int = 0
    available_replicas: Int = 0
    current_revision: str = ""
    update_revision: str = ""
    desired_number_scheduled: Int = 0
    current_number_scheduled: Int = 0
    updated_number_scheduled: Int = 0
    number_available: Int = 0
    number_ready: Int = 0
    active: Int = 0
    succeeded: Int = 0
    failed: Int = 0


class CronStatus(Fields):
    active: list[Fields] = []
    last_schedule_time: str = ""
    last_successful_time: str = ""


class WorkflowStatus(Fields):
    phase: str = ""
    message: str = ""


read_status = Reader(Status)
read_spec = Reader(Spec)
read_cron_status = Reader(CronStatus)
_workflow_status = Reader(WorkflowStatus)
READS = Reads(spec=[Spec], status=[Status])
CRON_READS = Reads(spec=[Spec], status=[CronStatus])
WORKFLOW_READS = Reads(spec=[Spec], status=[WorkflowStatus])


def _replica_failure(event: WatchEvent, status: Status) -> Cause | None:
    failure = find(status.conditions, "ReplicaFailure", "True")
    if not failure:
        return None
    word, kind = failure.reason or "ReplicaFailure", event.group_kind[1]
    refused, time = refusal(word, failure.message, None), failure.since and format_time(failure.since)
    return Cause(
        kind, event.metadata.name, word, failure.message, time=time or None, code=refused.code, subject=refused.subject
    )


def _behind(event: WatchEvent, status: Status) -> bool:
    return (event.metadata.generation or 0) > status.observed_generation


def _counted(verdict: Verdict, spec: Spec, status: Status) -> Verdict:
    return detailed(verdict, desired=1 if spec.replicas is None else spec.replicas, ready=status.ready_replicas)


def _updating(updated: int, wanted: int) -> Verdict:
    return progressing("Updating", f"{updated} of {wanted} replicas are updated")


def _unavailable(available: int, wanted: int) -> Verdict:
    return progressing("ReplicasUnavailable", f"{available} of {wanted} replicas are available")


def deployment_of_pod(event: WatchEvent) -> str | None:
    """Returns the name of the Pod's Deployment, even if ReplicaSets are not in the input.

    A Deployment names its ReplicaSets `{name}-{hash}`.
    """
    controller = event.metadata.controller
    if not controller or controller.group_kind != REPLICA_SET:
        return None
    name, _, hash = controller.name.rpartition("-")
    return name if hash == event.metadata.labels.get("pod-template-hash") else None


def deployment(event: WatchEvent) -> Verdict:
    spec, status = read_spec(event.spec), read_status(event.status)
    verdict = _counted(_deployment(event, spec, status), spec, status)
    failure = _replica_failure(event, status)
    return msgspec.structs.replace(verdict, causes=(failure,)) if failure else verdict


def _deployment(event: WatchEvent, spec: Spec, status: Status) -> Verdict:
    progress, updated = find(status.conditions, "Progressing"), status.updated_replicas

    if spec.paused:
        return suspended("Paused", "The rollout is paused")
    if _behind(event, status):
        return not_observed(event.metadata.generation)
    if progress and progress.reason == "ProgressDeadlineExceeded":
        return degraded(progress.reason, progress.message)
    if spec.replicas is not None and updated < spec.replicas:
        return _updating(updated, spec.replicas)
    if status.replicas > updated:
        return progressing("OldReplicasRemain", f"{status.replicas - updated} of {status.replicas} replicas are old")
    if status.available_replicas < updated:
        return _unavailable(status.available_replicas, updated)
    return healthy("Available")


def replica_set(event: WatchEvent) -> Verdict:
    spec, status = read_spec(event.spec), read_status(event.status)
    return _counted(_replica_set(event, spec, status), spec, status)


def _replica_set(event: WatchEvent, spec: Spec, status: Status) -> Verdict:
    if _behind(event, status):
        return not_observed(event.metadata.generation)
    if failure := _replica_failure(event, status):
        return degraded(failure.reason, failure.message)
    if spec.replicas is not None and status.available_replicas < spec.replicas:
        return _unavailable(status.available_replicas, spec.replicas)
    return healthy("Available")


def stateful_set(event: WatchEvent) -> Verdict:
    spec, status = read_spec(event.spec), read_status(event.status)
    verdict = _counted(_stateful_set(event, spec, status), spec, status)
    # A StatefulSet's Pods keep their names, so `wait` needs the revision to tell which of them have the current spec.
    return detailed(verdict, **verdict.details, revision=status.update_revision) if status.update_revision else verdict


def _stateful_set(event: WatchEvent, spec: Spec, status: Status) -> Verdict:
    strategy = spec.update_strategy
    rolling = strategy.rolling_update if strategy.type == "RollingUpdate" else None
    partition = rolling.partition if rolling else None

    if _behind(event, status) or status.observed_generation == 0:
        return not_observed(event.metadata.generation)
    if spec.replicas is not None and status.ready_replicas < spec.replicas:
        return _unavailable(status.ready_replicas, spec.replicas)
    if spec.replicas is not None and partition is not None and status.updated_replicas < spec.replicas - partition:
        return _updating(status.updated_replicas, spec.replicas - partition)
    if strategy.type == "OnDelete" or rolling:
        return healthy("Available")
    if status.update_revision != status.current_revision:
        return progressing("Updating", f"Moving to revision {status.update_revision}")
    return healthy("Available")


def daemon_set(event: WatchEvent) -> Verdict:
    status = read_status(event.status)
    verdict = _daemon_set(event, read_spec(event.spec), status)
    return detailed(verdict, desired=status.desired_number_scheduled, ready=status.number_ready)


def _daemon_set(event: WatchEvent, spec: Spec, status: Status) -> Verdict:
    desired = status.desired_number_scheduled

    if _behind(event, status):
        return not_observed(event.metadata.generation)
    if spec.update_strategy.type == "OnDelete":
        return healthy("Available")
    if status.updated_number_scheduled < desired:
        return _updating(status.updated_number_scheduled, desired)
    if status.number_available < desired:
        return _unavailable(status.number_available, desired)
    return healthy("Available")


def job(event: WatchEvent) -> Verdict:
    status = read_status(event.status)
    return detailed(_job(status.conditions), active=status.active, succeeded=status.succeeded, failed=status.failed)


def _job(conditions: list[Condition]) -> Verdict:
    if failed := find(conditions, "Failed"):
        return degraded(failed.reason or "JobFailed", failed.message, health=Health.FAILED)
    if paused := find(conditions, "Suspended", "True"):
        return suspended("Suspended", paused.message)
    if complete := find(conditions, "Complete"):
        return healthy("Completed", complete.message, health=Health.SUCCEEDED)
    # The conditions FailureTarget and SuccessCriteriaMet do not mean that the Job has ended yet.
    return progressing("Running")


def cron_job(event: WatchEvent) -> Verdict:
    status = read_cron_status(event.status)
    scheduled, succeeded = parse_time(status.last_schedule_time), parse_time(status.last_successful_time)

    if read_spec(event.spec).suspend:
        return healthy("Suspended", "The schedule is suspended", health=Health.SUSPENDED)
    if not bytes(event.status).startswith(b"{"):
        return progressing("Pending", "No status yet")
    if status.active or scheduled is None:
        return healthy("Scheduled")
    if succeeded is None:
        message = f"No run has succeeded; the last was scheduled at {status.last_schedule_time}"
        return healthy("NeverSucceeded", message, health=Health.DEGRADED)
    if succeeded < scheduled:
        return degraded("LastRunFailed", f"The run scheduled at {status.last_schedule_time} did not succeed")
    return healthy("Scheduled")


def workflow(event: WatchEvent) -> Verdict:
    status = _workflow_status(event.status)

    if status.phase in ("", "Pending", "Running"):
        return progressing("Running", status.message)
    if status.phase == "Succeeded":
        return healthy("Completed", status.message, health=Health.SUCCEEDED)
    if status.phase in ("Failed", "Error"):
        failed = degraded("WorkflowFailed", status.message, health=Health.FAILED)
        return stopped_on_request(failed, event) if read_spec(event.spec).shutdown else failed
    return unknown_phase(status.phase)
