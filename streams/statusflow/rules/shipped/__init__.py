"""Rules that are on by default, for Ray, Kueue, JobSet and LeaderWorkerSet.

They are Python, because the CEL interpreter cannot be installed everywhere. `examples/rules/shipped` has each of them
in CEL, for users who want to change one, and a test holds the two to the same verdicts.
"""

from collections.abc import Callable
from functools import partial

from statusflow.envelopes.events import GroupKind, WatchEvent
from statusflow.resolvers.base import Verdict
from statusflow.resolvers.job_set import JOB_SET
from statusflow.resolvers.kinds import Reads
from statusflow.resolvers.kueue import WORKLOAD
from statusflow.resolvers.leader_worker_set import LEADER_WORKER_SET
from statusflow.resolvers.ray import RAY_CLUSTER, RAY_JOB
from statusflow.rules.shipped import job_set, kueue, leader_worker_set, ray
from statusflow.rules.verdicts import TERMINATING

Judge = Callable[[WatchEvent], Verdict]

POD_LABELS = (
    ("jobset.sigs.k8s.io/jobset-name", JOB_SET),
    ("leaderworkerset.sigs.k8s.io/name", LEADER_WORKER_SET),
    # On the submitter's Pods in recent releases. The cluster's Pods belong to its RayCluster.
    ("ray.io/originated-from-cr-name", RAY_JOB),
)

_JUDGES: dict[GroupKind, tuple[Judge, Reads]] = {
    RAY_CLUSTER: (ray.ray_cluster, ray.CLUSTER_READS),
    RAY_JOB: (ray.ray_job, ray.JOB_READS),
    WORKLOAD: (kueue.workload, kueue.READS),
    JOB_SET: (job_set.job_set, job_set.READS),
    LEADER_WORKER_SET: (leader_worker_set.leader_worker_set, leader_worker_set.READS),
}


def _unless_deleted(judge: Judge, event: WatchEvent) -> Verdict:
    return TERMINATING if event.metadata.deletion_timestamp else judge(event)


RULES: dict[GroupKind, tuple[Judge, Reads]] = {
    kind: (partial(_unless_deleted, judge), reads) for kind, (judge, reads) in _JUDGES.items()
}
