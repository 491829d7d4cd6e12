"""The verdicts for a RayCluster and a RayJob.

KubeRay need not write the status for a change of the spec alone, so neither rule looks at `observedGeneration`.
"""

from statusflow.envelopes.events import WatchEvent
from statusflow.envelopes.lenient import Fields, Int, Reader
from statusflow.model.health import Health
from statusflow.resolvers.base import Verdict
from statusflow.resolvers.conditions import Condition, find
from statusflow.resolvers.core.words import degraded, healthy, progressing, suspended
from statusflow.resolvers.kinds import Reads

# A job that was stopped is Complete, but did not succeed.
_BAD_ENDS = {"FAILED": "AppFailed", "STOPPED": "Stopped"}


class _ClusterSpec(Fields):
    suspend: bool = False


class _ClusterStatus(Fields):
    conditions: list[Condition] = []
    state: str = ""
    """Releases without conditions have only this and `reason`."""
    reason: str = ""
    desired_worker_replicas: Int = 0
    ready_worker_replicas: Int | None = None
    available_worker_replicas: Int = 0


class _JobStatus(Fields):
    job_deployment_status: str = ""
    job_status: str = ""
    reason: str = ""
    message: str = ""


_cluster_spec = Reader(_ClusterSpec)
_cluster_status = Reader(_ClusterStatus)
_job_status = Reader(_JobStatus)
CLUSTER_READS = Reads(spec=[_ClusterSpec], status=[_ClusterStatus])
JOB_READS = Reads(status=[_JobStatus])


def ray_cluster(event: WatchEvent) -> Verdict:
    status = _cluster_status(event.status)
    replica_failure = find(status.conditions, "ReplicaFailure", "True")
    head = find(status.conditions, "HeadPodReady")
    unready_head = head if head and head.status != "True" else None
    workers = status.available_worker_replicas if status.ready_worker_replicas is None else status.ready_worker_replicas
    message = (replica_failure or unready_head or Condition()).message or status.reason

    if _cluster_spec(event.spec).suspend:
        return suspended("Suspended", message)
    if replica_failure:  # a Pod cannot be created or deleted
        return degraded("ReplicaFailure", message)
    if status.state == "failed":
        return degraded("Failed", message)
    if unready_head:
        is_lost = unready_head.status == "False" and find(status.conditions, "RayClusterProvisioned", "True")
        return degraded("HeadNotReady", message) if is_lost else progressing("HeadNotReady", message)
    if workers < status.desired_worker_replicas:
        return progressing("WorkersNotReady", message)
    if head or status.state == "ready":
        return healthy("Ready", message)
    return progressing("Pending", message)


def ray_job(event: WatchEvent) -> Verdict:
    """`jobStatus` alone is no end, because a failed attempt may be retried."""
    status = _job_status(event.status)
    stage, message = status.job_deployment_status, status.message

    if stage in ("Suspending", "Suspended"):
        return suspended(stage, message)
    if stage == "Complete" and status.job_status in _BAD_ENDS:
        return degraded(_BAD_ENDS[status.job_status], message, health=Health.FAILED)
    if stage == "Complete":
        return healthy("Completed", message, health=Health.SUCCEEDED)
    if stage == "Failed":
        return degraded(status.reason or stage, message, health=Health.FAILED)
    if stage == "ValidationFailed":
        return degraded(stage, message, health=Health.FAILED)
    return progressing(stage or "Pending", message)
