"""Kueue's Workload and ClusterQueue, and the facts with which a Workload explains why its owner is held."""

import re
from typing import Any, Self

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.children.controllers import QUEUED, REQUEUED, SchedulerFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.refusals import NOT_CREATED
from statusflow.kinds.conditions import Condition, ObservedStatus, find
from statusflow.kinds.declaration import WORKLOAD, Kind, Reads
from statusflow.kinds.kubernetes import resolver_of
from statusflow.kinds.kubernetes.words import degraded, detailed, healthy, not_observed, progressing, suspended
from statusflow.kinds.quantities import gpus_in
from statusflow.kinds.resolver import Context, Resolver, Verdict
from statusflow.model.health import Health
from statusflow.model.reasons import Fault, Rank, Reason
from statusflow.model.times import format_time

# Early releases say JobFinished for both success and failure. A slice that a larger one replaces has not failed, and
# neither has a Workload whose owner was deleted.
_GOOD_ENDS = ("Succeeded", "JobFinished", "WorkloadSliceReplaced", "OwnerNotFound")

INADMISSIBLE = Reason(
    "NeverAdmissible",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "The job's queue does not exist or is too small for the job, or Kueue has given up on the job.",
    advice=(
        "Check the job's queue name, and compare its requests with the queue's quota. "
        "If Kueue has deactivated the Workload, fix what the message names and submit the job again."
    ),
)
_is_missing_queue = re.compile(r"Queue \S+ doesn't exist").search
# The message has one refusal for each flavor. A flavor that only lacks unused quota can still admit the job later.
_is_too_large = re.compile(r"(?!.*unused quota).*(?:> maximum capacity|unavailable in ClusterQueue)").match


class _Spec(Fields):
    active: bool = True
    queue_name: str = ""


class _Check(Fields):
    name: str = ""
    state: str = ""
    message: str = ""


class _Assignment(Fields):
    resource_usage: dict[str, Any] = {}
    """The total for all the Pods of one set."""


class _Admission(Fields):
    cluster_queue: str = ""
    pod_set_assignments: list[_Assignment] = []


class _Status(ObservedStatus):
    admission: _Admission | None = None
    admission_checks: list[_Check] = []
    cluster_name: str = ""


_spec = Reader(_Spec)
_status = Reader(_Status)
_READS = Reads(spec=[_Spec], status=[_Status])


def workload(event: WatchEvent) -> Verdict:
    status = _status(event.status)
    details: dict[str, Any] = {"queue": _spec(event.spec).queue_name}
    if admission := status.admission:
        details["cluster_queue"] = admission.cluster_queue
        quota = find(status.conditions, "QuotaReserved", "True")
        # A finished Workload keeps its admission, and holds nothing.
        if quota and not find(status.conditions, "Finished", "True"):
            details["reserved"] = format_time(quota.since) if quota.since else None
            details["gpus"] = sum(gpus_in(one.resource_usage) for one in admission.pod_set_assignments)
    return detailed(_workload(event, status), **details)


def _workload(event: WatchEvent, status: _Status) -> Verdict:
    finished = find(status.conditions, "Finished", "True")
    evicted = find(status.conditions, "Evicted", "True")
    quota = find(status.conditions, "QuotaReserved") or Condition()
    message = (finished or evicted or quota).message

    if not _spec(event.spec).active and not finished:
        return suspended("Deactivated", message)
    if status.is_outdated(event):
        return not_observed(event.metadata.generation)
    if finished and finished.reason in _GOOD_ENDS:
        return healthy(finished.reason, message, health=Health.SUCCEEDED)
    if finished:
        return degraded(finished.reason or "Failed", message, health=Health.FAILED)
    # An evicted Workload stays Admitted until its Pods are gone. It then queues again, so it has not failed.
    if evicted:
        return progressing(evicted.reason or "InProgress", message)
    if find(status.conditions, "Admitted", "True"):
        return healthy("Admitted", message)
    if quota.status == "True":
        return progressing("AwaitingAdmissionChecks", message)
    return progressing(quota.reason or "Pending", message)


def read_cluster_queue(event: WatchEvent) -> Condition:
    return find(_status(event.status).conditions, "Active") or Condition()


def resolve_cluster_queue(active: Condition, context: Context[None]) -> Verdict:
    """Gives an inactive queue time before it is Degraded, because a queue is often applied just before its flavors."""
    if not active.status:
        return progressing("Pending")
    if active.status == "True":
        return healthy("Active")
    if active.reason in ("Stopped", "Terminating"):
        return suspended(active.reason, active.message)
    has_lasted = context.clock.has_lasted(active.since or 0, context.durations.mismatch_after)
    return (degraded if has_lasted else progressing)(active.reason or "Inactive", active.message)


class WorkloadFacts(SchedulerFacts, tag="kueue workload"):
    admitted_at: float | None = None
    """When the Workload was admitted. None if MultiKueue runs the job elsewhere, because it may stay suspended here."""
    queue: str = ""
    """The LocalQueue in which the Workload waits for quota."""

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        status = _status(event.status)
        finished = find(status.conditions, "Finished", "True")
        evicted = find(status.conditions, "Evicted", "True")
        refused = find(status.conditions, "QuotaReserved", "False")

        if finished:
            return cls(causes=_findings_of(finished, NOT_CREATED) if finished.reason == "FailedToStart" else ())
        # A StatefulSet at zero replicas gives its quota back, and waits for nothing.
        if event.metadata.deletion_timestamp or (refused and refused.reason == "OnHold"):
            return cls()
        if not _spec(event.spec).active:
            deactivated = Finding(QUEUED.code, "The Workload is deactivated", word="Deactivated")
            # A person's deactivation has the reason `Deactivated`. With `DeactivatedDueTo...`, Kueue has given up on
            # the job.
            is_given_up = evicted and evicted.reason.startswith("DeactivatedDueTo")
            return cls(
                causes=_findings_of(evicted, INADMISSIBLE if is_given_up else QUEUED) or (deactivated,), holds=True
            )
        if evicted:
            # Until the scheduler has tried it again, QuotaReserved only repeats the eviction.
            again = refused if refused and refused.message != evicted.message else None
            return cls(causes=_findings_of(evicted) + _findings_of(again, REQUEUED), holds=True)
        if admitted := find(status.conditions, "Admitted", "True"):
            is_remote = status.cluster_name or any(
                "got reservation on" in one.message for one in status.admission_checks
            )
            return cls(admitted_at=None if is_remote else admitted.since)
        if find(status.conditions, "QuotaReserved", "True"):
            return cls(causes=_unfinished(status.admission_checks), holds=True)
        is_hopeless = refused and (_is_missing_queue(refused.message) or _is_too_large(refused.message))
        # A Workload without a condition is new, or behind the head of a StrictFIFO queue. It gives no cause.
        return cls(
            causes=_findings_of(refused, INADMISSIBLE if is_hopeless else QUEUED),
            holds=True,
            queue=_spec(event.spec).queue_name,
        )


class OwnWorkloadFacts(SchedulerFacts, tag="own kueue workload"):
    """Keeps a held Workload from becoming stuck. It adds no cause, because the Workload's message already says why."""

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        return cls(holds=WorkloadFacts.read(event).holds)


def _findings_of(condition: Condition | None, reason: Reason = QUEUED) -> tuple[Finding, ...]:
    if not condition:
        return ()
    return (Finding(reason.code, condition.message, time=condition.since, word=condition.reason or "Pending"),)


def _unfinished(checks: list[_Check]) -> tuple[Finding, ...]:
    waiting = [f"{check.name}: {check.message or check.state}" for check in checks if check.state != "Ready"]
    return (Finding(QUEUED.code, "; ".join(waiting), word="AwaitingAdmissionChecks"),) if waiting else ()


KINDS = [
    Kind(
        WORKLOAD,
        resolver_of(workload),
        reads=_READS,
        tells_controller=WorkloadFacts,
        own_facts=OwnWorkloadFacts,
        serves=False,
        plumbing=True,
        short_names=["kwl", "wl", "kueueworkload", "kueueworkloads"],
    ),
    Kind(
        (WORKLOAD[0], "ClusterQueue"),
        Resolver("cluster queue", Condition, read_cluster_queue, resolve_cluster_queue),
        reads=Reads(status=[_Status]),
        serves=False,
        plumbing=True,
        is_optional=True,
        short_names=["cq"],
    ),
]
