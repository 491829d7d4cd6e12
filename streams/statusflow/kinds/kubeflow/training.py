"""Kubeflow training jobs, judged by the rules of Polyaxon's operator.

The texts are Polyaxon's, spelling included, so that a status reads the same here and there.
"""

from collections.abc import Hashable
from typing import Any, ClassVar, Self

import msgspec

from statusflow.ingest.events import GroupKind, WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.activity import Activity
from statusflow.kinds.children.facts import Children
from statusflow.kinds.children.indexes import index_where
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_fields import FINISHED, ORDINARY_WAITS, Pod, PodStatus, read_pod
from statusflow.kinds.conditions import Condition
from statusflow.kinds.declaration import JOB, POD, ChildRule, Kind, Reads, controlled_by
from statusflow.kinds.resolver import Context, Resolver, Verdict
from statusflow.model.health import Health

TRAIN_JOB = ("trainer.kubeflow.org", "TrainJob")
MPI_JOB = ("kubeflow.org", "MPIJob")
_PLAIN_JOBS = [("kubeflow.org", f"{name}Job") for name in ("TF", "PyTorch", "XGBoost", "MX", "Paddle", "JAX")]
JOBS = frozenset([TRAIN_JOB, MPI_JOB, *_PLAIN_JOBS])

_OPERATOR = "OperatorController"


class Issue(msgspec.Struct, frozen=True, gc=False):
    """The issue at which the scan of Pods stops. An issue without a `pod_reason` is only a normal start."""

    reason: str
    message: str
    pod_reason: str | None


class Failure(msgspec.Struct, frozen=True, gc=False):
    reason: str
    message: str
    pod_reason: str | None
    exit_code: int | None


class TrainingPod(msgspec.Struct, omit_defaults=True, gc=False):
    """What Polyaxon's rules need to know about one of the job's Pods."""

    pending: bool = False
    ends_scan: bool = False
    issue: Issue | None = None
    failure: Failure | None = None


class TrainingPodFacts(PodFacts, tag="training pod"):
    training: TrainingPod = msgspec.field(default_factory=TrainingPod)

    of_train_job: ClassVar[bool] = False

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        facts = cls.of(pod := read_pod(event))
        facts.training = _training_pod(pod, of_train_job=cls.of_train_job)
        if pod.status.phase == "Failed" and not pod.leaving:
            # A job can say Running for hours beside its failed Pod.
            facts.broken = controlled_by(event, JOBS)
        if facts.restarts:
            # Each failure of a rank stops all the others, so a rank gets no more attempts than a server does.
            facts.restarts = msgspec.structs.replace(facts.restarts, is_job=False)
        return facts

    @property
    def stage(self) -> Hashable:
        training = self.training
        return super().stage, training.pending, training.ends_scan, training.issue, training.failure

    def following(self, earlier: Self, time: float) -> Self:
        self.training.failure = self.training.failure or earlier.training.failure
        return super().following(earlier, time)

    def remains(self) -> Self | None:
        if not self.training.failure:
            return super().remains()
        remains = super().remains() or type(self)()
        remains.training = TrainingPod(failure=self.training.failure)
        return remains


class TrainJobPodFacts(TrainingPodFacts, tag="trainjob pod"):
    of_train_job: ClassVar[bool] = True


_SCAN_STOPS = index_where(TrainingPodFacts, lambda pod: pod.training.ends_scan or pod.training.issue, is_routine=True)
_TROUBLED = index_where(
    TrainingPodFacts, lambda pod: pod.training.issue and pod.training.issue.pod_reason, is_routine=True
)
_PENDING = index_where(TrainingPodFacts, lambda pod: pod.training.pending, is_routine=True)
_FAILED = index_where(TrainingPodFacts, lambda pod: pod.training.failure, is_routine=True)


def _training_pod(pod: Pod, *, of_train_job: bool) -> TrainingPod:
    status = pod.status
    if status.phase not in FINISHED:
        return TrainingPod(pending=status.phase == "Pending", issue=_issue(status))
    # Pods that the clean-up kills are not to blame. A TrainJob's finished initializers must not end the scan.
    failure = _failure(status) if status.phase == "Failed" and not pod.leaving else None
    return TrainingPod(ends_scan=not of_train_job, failure=failure)


def _issue(status: PodStatus) -> Issue | None:
    if status.phase != "Running" and status.conditions:
        for reason, containers in (
            ("InitContainerImagePullBackOff", status.init_container_statuses),
            ("ImagePullBackOff", status.container_statuses),
        ):
            for container in containers:
                if not container.ready and container.waiting_reason == "ImagePullBackOff":
                    return Issue(reason, container.waiting_message, "ImagePullBackOff")
        for condition in status.conditions:
            if condition.reason == "Unschedulable":
                return Issue("ContainersNotReady", condition.message, "Unschedulable")
            if (condition.type, condition.status, condition.reason) == ("Ready", "False", "ContainersNotReady"):
                return Issue("ContainersNotReady", condition.message, _unusual_wait(status))
    if status.phase == "Unschedulable":
        return Issue("PodReasonUnschedulable", "Pod is unschedulable", "Unschedulable")
    if status.phase == "Pending" and not status.conditions:
        return Issue("PodPending", "Pod is still pending without conditions", None)
    return None


def _unusual_wait(status: PodStatus) -> str | None:
    reasons = (container.waiting_reason for container in status.init_container_statuses + status.container_statuses)
    return next((reason for reason in reasons if reason not in ORDINARY_WAITS), None)


def _failure(status: PodStatus) -> Failure:
    for container in status.container_statuses:
        if (ended := container.state.terminated) and ended.exit_code > 0:
            reason = f"{ended.reason}ExitCode {ended.exit_code}"
            return Failure(reason, ended.message, ended.reason or None, ended.exit_code)
    return Failure("PodFailed", status.message, status.reason or None, None)


class _ReplicatedJob(Fields):
    active: Int = 0
    ready: Int = 0
    succeeded: Int = 0


class _Status(Fields):
    conditions: list[Condition] = []
    completion_time: str = ""
    jobs_status: list[_ReplicatedJob] = []
    replica_statuses: dict[str, _ReplicatedJob] = {}


class Job(msgspec.Struct, array_like=True, gc=False):
    train_job: bool
    conditions: list[Condition]
    """The conditions that are true, in the reported order."""
    completion_time: str
    started: bool
    """For a TrainJob, one of its Jobs is active, ready or done."""
    ready: bool
    operation: str | None
    instance: str | None

    def last(self, *types: str) -> Condition | None:
        return next((condition for condition in reversed(self.conditions) if condition.type in types), None)


class Latch(msgspec.Struct, array_like=True, gc=False):
    """How the job ended. Later events of the job change neither field."""

    condition: Condition
    completion_time: str | None


_status = Reader(_Status)
_READS = Reads(status=[_Status])


def read(event: WatchEvent) -> Job:
    status, controller = _status(event.status), event.metadata.controller
    polyaxon = controller and controller.group_kind == ("core.polyaxon.com", "Operation")
    return Job(
        train_job=event.group_kind == TRAIN_JOB,
        conditions=[condition for condition in status.conditions if condition.status == "True"],
        completion_time=status.completion_time,
        started=any(max(job.active, job.ready, job.succeeded) > 0 for job in status.jobs_status),
        ready=any(job.ready > 0 for job in status.jobs_status),
        operation=controller.name if controller and polyaxon else None,
        instance=event.metadata.labels.get("app.kubernetes.io/instance"),
    )


def activity(event: WatchEvent) -> Activity:
    status = _status(event.status)
    groups = [*status.jobs_status, *status.replica_statuses.values()]
    at_work = any(group.active or group.ready for group in groups)
    # The operator of the older kinds makes the Pods itself, and counts one as active only once it runs.
    return Activity(
        idle=bool(groups) and not at_work, lacks_pods=None if event.group_kind == TRAIN_JOB else not at_work
    )


def resolve(job: Job, context: Context[Latch]) -> Verdict:
    if not context.memory and (end := job.last("Complete" if job.train_job else "Succeeded", "Failed")):
        context.memory = Latch(end, job.completion_time or end.last_transition_time or None)
    latch, pods = context.memory, context.children

    if latch and latch.condition.type != "Failed":
        details = _details(job, latch.condition, completion_time=latch.completion_time)
        return Verdict("Succeeded", Health.SUCCEEDED, _OPERATOR, "Operation has succeeded", details)
    if latch:
        return _failed(job, latch, pods)
    if paused := job.last("Suspended"):
        return Verdict("Suspended", Health.SUSPENDED, paused.reason, paused.message, _details(job, paused))
    if (pod := pods.first(_SCAN_STOPS)) and (issue := pod.facts.training.issue):
        health = Health.DEGRADED if pods.first(_TROUBLED) else Health.PROGRESSING
        return _warning(health, issue.reason, issue.message, _details(job, pod=pod.name, pod_reason=issue.pod_reason))

    active = None if job.train_job else job.last("Created", "Running", "Restarting")
    if active and active.type == "Restarting":
        return _warning(Health.DEGRADED, active.reason, active.message, _details(job, active))
    if active or (job.train_job and job.started):
        up = active.type == "Running" if active else job.ready
        health = Health.HEALTHY if up and not pods.first(_PENDING) else Health.PROGRESSING
        return Verdict("Running", health, _OPERATOR, "Operation is running", _details(job, active))
    return Verdict("Starting", Health.PROGRESSING, _OPERATOR, "Operation is starting", _details(job))


def _warning(health: Health, reason: str, message: str, details: dict[str, Any]) -> Verdict:
    return Verdict("Warning", health, reason or _OPERATOR, message or "Underlaying job has an issue", details)


def _failed(job: Job, latch: Latch, pods: Children) -> Verdict:
    """Looks up the failed Pod on every call, so that the order of the job's and the Pod's events does not matter."""
    message, details = latch.condition.message, _details(job, latch.condition, completion_time=latch.completion_time)
    if pod := pods.first(_FAILED):
        failure = pod.facts.training.failure
        details.update(pod=pod.name, pod_reason=failure.pod_reason, exit_code=failure.exit_code)
        if failure.message:
            message += f" (Pod: <reason: {failure.reason}, message {failure.message})"
    return Verdict("Failed", Health.FAILED, latch.condition.reason, message, details)


def _details(job: Job, condition: Condition | None = None, **known: Any) -> dict[str, Any]:
    return {
        "condition": condition.type if condition else None,
        "pod": None,
        "pod_reason": None,
        "exit_code": None,
        "completion_time": None,
        "operation": job.operation,
        "instance": job.instance,
        **known,
    }


def _is_of_a_job(event: WatchEvent) -> bool:
    return controlled_by(event, [JOB])


def _is_launcher(event: WatchEvent) -> bool:
    return event.metadata.labels.get("training.kubeflow.org/operator-name") == "mpi-operator" and _is_of_a_job(event)


def _is_part(event: WatchEvent) -> bool:
    if event.group_kind == JOB and "trainer.kubeflow.org/trainjob-ancestor-step" in event.metadata.labels:
        return True
    return event.group_kind != POD and controlled_by(event, JOBS)  # a Pod may opt in to a record of its own


def _job(group_kind: GroupKind, *children: ChildRule) -> Kind:
    return Kind(
        group_kind,
        Resolver("kubeflow", Job, read, resolve, Latch, reads_only_indexes=True),
        reads=_READS,
        children=children,
        indexes=[_SCAN_STOPS, _TROUBLED, _PENDING, _FAILED],
        parts=_is_part,
        activity=activity,
        is_job=True,
        fails_together=True,
        replaces_pods=group_kind == TRAIN_JOB,  # through its JobSet
    )


KINDS = [
    *(_job(group_kind, ChildRule(POD, facts=TrainingPodFacts)) for group_kind in _PLAIN_JOBS),
    _job(
        MPI_JOB,
        ChildRule(POD, facts=TrainingPodFacts),
        ChildRule(POD, label="training.kubeflow.org/job-name", facts=TrainingPodFacts, when=_is_launcher),
    ),
    _job(
        TRAIN_JOB,
        ChildRule(POD, facts=TrainJobPodFacts),
        # A TrainJob gives its JobSet its own name.
        ChildRule(
            POD,
            label="jobset.sigs.k8s.io/jobset-name",
            facts=TrainJobPodFacts,
            when=lambda event: _is_of_a_job(event) and not _is_launcher(event),
        ),
    ),
]
