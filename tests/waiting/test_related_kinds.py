import pytest

from statusflow.kinds.declaration import DEPLOYMENT, JOB
from statusflow.kinds.registry import Registry
from statusflow.waiting.related_kinds import kinds_that_explain

OF_PODS = {"Pod", "PersistentVolumeClaim", "Node", "Event"}
MAKERS = {"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"}


@pytest.mark.parametrize(
    ("root", "is_well", "more"),
    [
        (DEPLOYMENT, True, {"ReplicaSet"}),
        (JOB, True, set()),
        (JOB, False, {"Workload", "PodGroup"}),
        (("ray.io", "RayJob"), True, {"RayCluster", *MAKERS}),
        (("example.com", "Widget"), True, MAKERS),
    ],
)
def test_the_kinds_that_can_bear_on_a_root(root, is_well, more):
    found = {kind for _, kind in kinds_that_explain(root, Registry(), is_well=is_well)}
    assert found == {root[1], *OF_PODS, *more}
