"""KubeRay's RayCluster, RayJob and RayService.

KubeRay does not always update the status after a change of the spec, so no verdict looks at `observedGeneration`.
"""

from collections.abc import Iterator

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.activity import Activity
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import JOB, ChildRule, Kind, Reads
from statusflow.kinds.kubernetes import resolver_of
from statusflow.kinds.kubernetes.words import degraded, healthy, progressing, stopped_on_request, suspended
from statusflow.kinds.resolver import Cause, Verdict
from statusflow.model.health import Health

RAY_CLUSTER = ("ray.io", "RayCluster")
RAY_JOB = ("ray.io", "RayJob")
RAY_SERVICE = ("ray.io", "RayService")

_FAILURES = {"DEPLOY_FAILED": "DeployFailed", "UNHEALTHY": "ApplicationUnhealthy"}
# A job that was stopped is Complete, but did not succeed.
_BAD_ENDS = {"FAILED": "AppFailed", "STOPPED": "Stopped"}


class _Spec(Fields):
    suspend: bool = False


class _ClusterStatus(Fields):
    conditions: list[Condition] = []
    state: str = ""
    """Releases without conditions have only this and `reason`."""
    reason: str = ""
    desired_worker_replicas: Int = 0
    ready_worker_replicas: Int | None = None
    available_worker_replicas: Int = 0

    @property
    def missing_workers(self) -> int:
        ready = self.available_worker_replicas if self.ready_worker_replicas is None else self.ready_worker_replicas
        return max(self.desired_worker_replicas - ready, 0)


class _JobStatus(Fields):
    job_deployment_status: str = ""
    job_status: str = ""
    reason: str = ""
    message: str = ""


class _Deployment(Fields):
    status: str = ""
    message: str = ""


class _Application(Fields):
    status: str = ""
    message: str = ""
    serve_deployment_statuses: dict[str, _Deployment] = {}


class _Serve(Fields):
    ray_cluster_name: str = ""
    application_statuses: dict[str, _Application] = {}


class _ServiceStatus(Fields):
    conditions: list[Condition] = []
    service_status: str = ""
    active_service_status: _Serve = msgspec.field(default_factory=_Serve)
    pending_service_status: _Serve = msgspec.field(default_factory=_Serve)

    @property
    def serving(self) -> bool:
        """Releases without conditions have only `serviceStatus`."""
        ready = find(self.conditions, "Ready")
        return ready.status == "True" if ready else self.service_status == "Running"

    @property
    def upgrading(self) -> bool:
        return bool(self.active_service_status.ray_cluster_name and self.pending_service_status.ray_cluster_name)


_spec = Reader(_Spec)
_cluster_status = Reader(_ClusterStatus)
_job_status = Reader(_JobStatus)
_service_status = Reader(_ServiceStatus)


def ray_cluster(event: WatchEvent) -> Verdict:
    status = _cluster_status(event.status)
    replica_failure = find(status.conditions, "ReplicaFailure", "True")
    head = find(status.conditions, "HeadPodReady")
    unready_head = head if head and head.status != "True" else None
    message = (replica_failure or unready_head or Condition()).message or status.reason

    if _spec(event.spec).suspend:
        return suspended("Suspended", message)
    if replica_failure:  # a Pod cannot be created or deleted
        return degraded("ReplicaFailure", message)
    if status.state == "failed":
        return degraded("Failed", message)
    if unready_head:
        is_lost = unready_head.status == "False" and find(status.conditions, "RayClusterProvisioned", "True")
        return degraded("HeadNotReady", message) if is_lost else progressing("HeadNotReady", message)
    if status.missing_workers:
        return progressing("WorkersNotReady", message)
    if head or status.state == "ready":
        return healthy("Ready", message)
    return progressing("Pending", message)


def ray_job(event: WatchEvent) -> Verdict:
    """Judges by `jobDeploymentStatus`. `jobStatus` alone is not final, because a failed attempt may be retried."""
    status = _job_status(event.status)
    stage, message = status.job_deployment_status, status.message

    if stage in ("Suspending", "Suspended"):
        return suspended(stage, message)
    if stage == "Complete" and status.job_status in _BAD_ENDS:
        failed = degraded(_BAD_ENDS[status.job_status], message, health=Health.FAILED)
        return stopped_on_request(failed, event) if status.job_status == "STOPPED" else failed
    if stage == "Complete":
        return healthy("Completed", message, health=Health.SUCCEEDED)
    if stage == "Failed":
        return degraded(status.reason or stage, message, health=Health.FAILED)
    if stage == "ValidationFailed":
        return degraded(stage, message, health=Health.FAILED)
    return progressing(stage or "Pending", message)


def ray_service(event: WatchEvent) -> Verdict:
    status = _service_status(event.status)
    active, ready = status.active_service_status, find(status.conditions, "Ready") or Condition()
    causes = tuple(_failed_applications(event.metadata.name, status))
    deploying = sorted(name for name, found in active.application_statuses.items() if found.status != "RUNNING")

    def verdict(health: Health, reason: str, message: str = "") -> Verdict:
        details = {
            "active_cluster": active.ray_cluster_name or None,
            "pending_cluster": status.pending_service_status.ray_cluster_name or None,
        }
        return Verdict("Ready" if status.serving else "NotReady", health, reason, message, details, causes)

    if _spec(event.spec).suspend:
        return Verdict("Suspended", Health.SUSPENDED, "Suspended", "The service is suspended")
    if ready.reason in ("ValidationFailed", "InitializingTimeout"):
        return verdict(Health.DEGRADED, ready.reason, ready.message)
    if causes:
        return verdict(Health.DEGRADED, causes[0].reason, causes[0].message)
    if not status.serving:
        return verdict(Health.PROGRESSING, ready.reason or status.service_status or "Pending", ready.message)
    if status.upgrading:
        return verdict(Health.PROGRESSING, "Upgrading", f"Moving to {status.pending_service_status.ray_cluster_name}")
    if deploying:
        return verdict(Health.PROGRESSING, "Deploying", f"Not yet running: {', '.join(deploying)}")
    return verdict(Health.HEALTHY, "Ready")


def _failed_applications(service: str, status: _ServiceStatus) -> Iterator[Cause]:
    for serve in (status.active_service_status, status.pending_service_status):
        for name, application in sorted(serve.application_statuses.items()):
            if reason := _FAILURES.get(application.status):
                yield Cause(RAY_SERVICE[1], service, reason, f"Serve application {name}: {_why(application)}")


def _why(application: _Application) -> str:
    """Returns an application's error, which is the last line of the traceback in its first failed deployment."""
    deployments = sorted(application.serve_deployment_statuses.items())
    errors = (f"{name}: {found.message}" for name, found in deployments if found.status in _FAILURES and found.message)
    first, *rest = next(errors, application.message).strip().splitlines() or [application.status]
    return f"{first} ... {rest[-1].strip()}" if rest else first


def service_activity(event: WatchEvent) -> Activity:
    # `rolling` is never set. The old cluster serves throughout an upgrade, so a gap during an upgrade is an outage.
    return Activity(wants_to_serve=not _spec(event.spec).suspend, serving=_service_status(event.status).serving)


def cluster_activity(event: WatchEvent) -> Activity:
    """A cluster serves while its head does. Its workers come and go with the load."""
    status = _cluster_status(event.status)
    head = find(status.conditions, "HeadPodReady")
    up = head.status == "True" if head else status.state == "ready"
    return Activity(
        wants_to_serve=not _spec(event.spec).suspend,
        serving=up,
        unready_replicas=status.missing_workers + (not up),
        lacks_pods=find(status.conditions, "ReplicaFailure", "True") is not None,
    )


def job_activity(event: WatchEvent) -> Activity:
    """A RayJob reports Running once its submitter exists, so only Ray's own `jobStatus` shows that work has begun."""
    status = _job_status(event.status)
    stage = status.job_deployment_status
    starting = stage in ("Initializing", "Running") and status.job_status in ("", "PENDING")
    return Activity(idle=starting, paused=stage == "Waiting")


KINDS = [
    Kind(
        RAY_CLUSTER,
        resolver_of(ray_cluster),
        reads=Reads(spec=[_Spec], status=[_ClusterStatus]),
        activity=cluster_activity,
        fails_together=True,
        replaces_pods=True,
    ),
    Kind(
        RAY_JOB,
        resolver_of(ray_job),
        reads=Reads(status=[_JobStatus]),
        children=[ChildRule(RAY_CLUSTER), ChildRule(JOB)],
        activity=job_activity,
        is_job=True,
        fails_together=True,
        replaces_pods=True,
    ),
    Kind(
        RAY_SERVICE,
        resolver_of(ray_service),
        reads=Reads(spec=[_Spec], status=[_ServiceStatus]),
        children=[ChildRule(RAY_CLUSTER)],
        activity=service_activity,
        fails_together=True,
        replaces_pods=True,
        own_causes_last=True,
    ),
]
