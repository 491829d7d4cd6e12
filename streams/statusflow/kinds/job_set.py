"""The verdict for a JobSet, and how it behaves."""

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.activity import Activity
from statusflow.kinds.conditions import ObservedStatus, find
from statusflow.kinds.declaration import JOB, ChildRule, Kind, Reads
from statusflow.kinds.kubernetes import resolver_of
from statusflow.kinds.kubernetes.words import degraded, healthy, not_observed, progressing, suspended
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

JOB_SET = ("jobset.x-k8s.io", "JobSet")


class _Spec(Fields):
    suspend: bool = False


class _Jobs(Fields):
    active: Int = 0
    ready: Int = 0
    succeeded: Int = 0


class _Status(ObservedStatus):
    replicated_jobs_status: list[_Jobs] = []


_spec = Reader(_Spec)
_status = Reader(_Status)
_READS = Reads(spec=[_Spec], status=[_Status])


def job_set(event: WatchEvent) -> Verdict:
    status = _status(event.status)
    completed = find(status.conditions, "Completed", "True")
    failed = find(status.conditions, "Failed", "True")

    if _spec(event.spec).suspend and not (completed or failed):
        return suspended("Suspended")
    if status.is_outdated(event):
        return not_observed(event.metadata.generation)
    if completed:
        return healthy(completed.reason or "Completed", completed.message, health=Health.SUCCEEDED)
    if failed:
        return degraded(failed.reason or "Failed", failed.message, health=Health.FAILED)
    # The JobSet is Pending, and so can become stuck, until each of its active Jobs has been ready.
    begun = [
        bool(jobs.ready or jobs.succeeded)
        for jobs in status.replicated_jobs_status
        if jobs.active or jobs.ready or jobs.succeeded
    ]
    has_begun = bool(begun) and all(begun)
    return progressing("Running" if has_begun else "Pending")


def activity(event: WatchEvent) -> Activity:
    counts = _status(event.status).replicated_jobs_status
    return Activity(idle=bool(counts) and not any(jobs.active or jobs.ready for jobs in counts))


KINDS = [
    Kind(
        JOB_SET,
        resolver_of(job_set),
        reads=_READS,
        children=[ChildRule(JOB)],
        activity=activity,
        is_job=True,
        fails_together=True,
        replaces_pods=True,
    )
]
