"""The constraint that keeps a Pod from being scheduled."""

import pytest

from tests.diagnosis.story import cases, gpus

pytestmark = pytest.mark.usefixtures("recoveries")

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NOT_SELECTED = "3 node(s) didn't match Pod's node affinity/selector"
CONTROL_PLANE = "1 node(s) had untolerated taint {node-role.kubernetes.io/control-plane: }"
TAINTED = "2 node(s) had untolerated taint {nvidia.com/gpu: present}"
NO_GPUS = "2 Insufficient nvidia.com/gpu"
APART = "2 node(s) didn't match pod anti-affinity rules"
PREEMPTION = " preemption: 0/6 nodes are available: 6 Preemption is not helpful for scheduling."


def affinity(operator, *values):
    terms = [{"matchExpressions": [{"key": "pool", "operator": operator, "values": list(values)}]}]
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}


def refused(story, spec, *refusals):
    job = story.job()
    story.pod("p", job, spec=spec).unschedulable(f"0/6 nodes are available: {', '.join(refusals)}.{PREEMPTION}")
    return job


ONE_PER_NODE = {"labelSelector": {"matchLabels": {"app": "a"}}, "topologyKey": "kubernetes.io/hostname"}


@cases(
    "spec, refusals, said",
    {
        "a selector": (
            {"nodeSelector": {"pool": "h100"}},
            [CONTROL_PLANE, NOT_SELECTED],
            f"{NOT_SELECTED}. The Pod's nodeSelector is pool=h100.",
        ),
        "an affinity": (
            affinity("In", "a", "b"),
            [NOT_SELECTED],
            f"{NOT_SELECTED}. The Pod's node affinity requires pool In (a, b).",
        ),
        "a request, and a selector that some Nodes match": (
            gpus() | {"nodeSelector": {"pool": "h100"}},
            [CONTROL_PLANE, NO_GPUS, NOT_SELECTED],
            f"{NO_GPUS}. The Pod asks for 8 nvidia.com/gpu.",
        ),
        "the Nodes with GPUs are tainted": (
            gpus(),
            [NO_GPUS, TAINTED],
            f"{NO_GPUS}, {TAINTED}. The Pod asks for 8 nvidia.com/gpu.",
        ),
        "an anti-affinity": (
            {"affinity": {"podAntiAffinity": {REQUIRED: [ONE_PER_NODE]}}},
            [APART, TAINTED],
            f"{APART}. The Pod's anti-affinity forbids a Pod with app=a in the same kubernetes.io/hostname.",
        ),
        "cordons": (
            {},
            [CONTROL_PLANE, "5 node(s) were unschedulable"],
            "5 node(s) were unschedulable. Every Node that it could use is cordoned.",
        ),
    },
)
def test_the_constraint_at_fault(story, spec, refusals, said):
    assert story.cause(refused(story, spec, *refusals), "message") == (f"0/6 nodes are available: {said}",)


def test_another_schedulers_message_is_left_alone(story):
    job = story.job()
    story.pod("p", job, spec=gpus() | {"nodeSelector": {"pool": "h100"}}).unschedulable("pod group is not ready")
    assert story.cause(job, "message") == ("pod group is not ready",)


@cases(
    "spec, is_named",
    {
        "any Node would do": (gpus(), True),
        "its selector matches": (gpus() | {"nodeSelector": {"pool": "a100"}}, True),
        "its affinity matches": (gpus() | affinity("In", "a100"), True),
        "its selector does not": (gpus() | {"nodeSelector": {"pool": "h100"}}, False),
        "its affinity does not": (gpus() | affinity("In", "h100"), False),
        "its affinity excludes it": (gpus() | affinity("NotIn", "a100"), False),
        "it asks for more than the Node ever had": (gpus(16), False),
    },
)
@cases("node_is_first", {"the Node first": True, "the Pod first": False})
def test_a_node_that_has_lost_gpus_is_named_while_the_pod_could_use_them(story, spec, is_named, node_is_first):
    node = story.node("gpu-1").gpus(7 if node_is_first else 8, labels={"pool": "a100"})
    job = refused(story, spec, NO_GPUS)
    node.gpus(7), story.wait(600)
    assert story.cause(job, "subject") == ({"kind": "Node", "name": "gpu-1"} if is_named else None,)
    node.gpus(8)
    assert "gpu-1" not in str(story.record(job)["causes"])


def test_a_node_that_was_deleted_is_not_named(story):
    node, job = story.node("gpu-1").gpus(7), refused(story, gpus(), NO_GPUS)
    node.delete()
    assert story.cause(job, "subject") == (None,)
