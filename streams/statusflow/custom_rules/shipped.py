"""The built-in verdicts that `examples/rules/shipped` also has in CEL, for users who want to change one.

The verdicts themselves are with the other resolvers. A test holds each copy in CEL to the same results.
"""

from statusflow.kinds.declaration import WORKLOAD
from statusflow.kinds.job_set import JOB_SET
from statusflow.kinds.leader_worker_set import LEADER_WORKER_SET
from statusflow.kinds.ray import RAY_CLUSTER, RAY_JOB

KINDS = (RAY_CLUSTER, RAY_JOB, WORKLOAD, JOB_SET, LEADER_WORKER_SET)

# Each copy in CEL names its label too. These are merged with the user's labels as a set, so none is applied twice.
POD_LABELS = (
    ("jobset.sigs.k8s.io/jobset-name", JOB_SET),
    ("leaderworkerset.sigs.k8s.io/name", LEADER_WORKER_SET),
    # On the submitter's Pods in recent releases. The cluster's Pods belong to its RayCluster.
    ("ray.io/originated-from-cr-name", RAY_JOB),
)
