"""A failure on a Node that is Ready and broken."""

from itertools import permutations

import pytest

from tests.diagnosis.story import BUG, CUDA_OOM, FAILED, PEER_LOST, cases, gpus

pytestmark = pytest.mark.usefixtures("recoveries")

OWN, NODES = "ContainerFailed", "NodeFaulty"


def at_work(story, count=1, spec=None):
    node = story.node("node-1").gpus(8)
    job, ranks = story.training(count, **(gpus() if spec is None else spec))
    story.wait(1000)
    return node, job, ranks


@cases(
    "condition, spec, code",
    {
        "a GPU's fault": ("XIDErrors", gpus(), NODES),
        "a GPU's fault under a slice of one": ("XIDErrors", gpus(1, "nvidia.com/mig-1g.10gb"), NODES),
        "a GPU's fault under a claimed one": ("XIDErrors", {"resourceClaims": [{"name": "gpu"}]}, NODES),
        "a GPU's fault under a Pod without one": ("XIDErrors", {}, OWN),
        "the kernel's fault": ("KernelDeadlock", {}, NODES),
        "no fault": ("SysctlChanged", gpus(), OWN),
    },
)
def test_which_condition_explains_which_pod(story, condition, spec, code):
    node, job, (rank,) = at_work(story, spec=spec)
    node.report(condition), story.wait(10), rank.fail()
    assert story.cause(job, "reason", "code") == (OWN, code)


def test_an_old_fault_of_a_gpu_hides_no_other(story):
    node, job, (rank,) = at_work(story, spec={})
    node.report("XIDErrors"), story.wait(1000), node.report("ReadonlyFilesystem"), rank.fail()
    assert "ReadonlyFilesystem=True" in story.cause(job, "message")[0]


@cases(
    "fail, code",
    {
        "an OOM kill": (lambda rank: rank.fail(137, "OOMKilled"), "OOMKilled"),
        "a known error of its own": (lambda rank: rank.fail().log(CUDA_OOM), OWN),
        "an unknown error": (lambda rank: rank.fail().log("RuntimeError: launch failed"), NODES),
        "a plain bug": (lambda rank: rank.fail().log(BUG), OWN),
        "a plain bug in its last words": (lambda rank: rank.fail(message=BUG), OWN),
        "a lost peer": (lambda rank: rank.fail().log(PEER_LOST), NODES),
    },
)
def test_a_failure_that_is_plainly_its_own(story, fail, code):
    node, job, (rank,) = at_work(story)
    node.report("XIDErrors"), fail(rank), job.set(status=FAILED)
    assert story.cause(job, "code") == (code,)


def test_a_log_that_comes_after_the_job_has_failed_clears_the_node(story):
    node, job, (rank,) = at_work(story)
    node.report("XIDErrors"), rank.fail(), job.set(status=FAILED), story.wait(2), rank.log(CUDA_OOM)
    assert story.cause(job, "code", "signature") == (OWN, "CudaOutOfMemory")


@cases("seconds, code", {"the monitor was slow": (100, NODES), "the fault came later": (200, OWN)})
def test_a_fault_that_is_reported_after_the_failure(story, seconds, code):
    node, job, (rank,) = at_work(story)
    rank.fail(), job.set(status=FAILED), story.wait(seconds), node.report("XIDErrors")
    assert story.cause(job, "code") == (code,)


def test_a_loop_that_began_before_the_fault_is_not_the_nodes(story):
    node, (web, _, (pod,)) = story.node("node-1"), story.service()
    pod.crash_after(*[60] * 6), node.report("FrequentContainerdRestart"), pod.crash_after(60)
    assert story.cause(web, "code") == ("CrashLoopBackOff",)


@pytest.mark.sampled(4)
@pytest.mark.parametrize("order", list(permutations(["fault", "deletion", "failure"])), ids=", ".join)
@cases("ends", {"the Node recovers": lambda node: node.gpus(8), "the Node is deleted": lambda node: node.delete()})
def test_a_failed_job_names_the_node_in_any_order_and_for_good(story, order, ends):
    node, job, ranks = at_work(story, 2)
    ranks[1].fail(), story.wait(5), ranks[0].fail()
    steps = {
        "fault": lambda: node.gpus(7),
        "deletion": lambda: [rank.terminate().delete() for rank in ranks],
        "failure": lambda: job.set(status=FAILED),
    }
    for step in order:
        story.wait(1), steps[step]()
    story.wait(600), ends(node), story.wait(3600), job.set()
    assert story.cause(job, "name", "code", "subject") == ("rank-0", NODES, {"kind": "Node", "name": "node-1"})
    assert "7 of its 8 nvidia.com/gpu" in story.cause(job, "message")[0]


def test_a_device_plugin_that_restarts_is_not_blamed(story):
    node, job, (rank,) = at_work(story)
    node.gpus(0), story.wait(10), rank.fail(), job.set(status=FAILED), story.wait(20), node.gpus(8)
    assert {data["causes"][0]["code"] for data in story.wait(600).told(job) if data["causes"]} == {OWN}


@cases("before, after", {"the failure comes later": (300, 0), "the Node's next report comes later": (0, 300)})
def test_all_gpus_count_as_lost_once_they_have_stayed_away(story, before, after):
    node, job, (rank,) = at_work(story)
    node.gpus(0), story.wait(before), rank.fail(), job.set(status=FAILED)
    if after:
        story.wait(after), node.gpus(0, 0)
    assert story.cause(job, "code") == (NODES,)


def test_a_pod_that_runs_on_is_well(story):
    node, job, _ = at_work(story)
    node.report("XIDErrors").gpus(7)
    assert story.wait(3600).healths(job) == ["Healthy"]


@pytest.mark.slow
def test_one_of_64_ranks_stays_first_after_its_node_is_repaired(story):
    node, job, (culprit, *others) = at_work(story, 64)
    [rank.fail() for rank in others], story.wait(5), culprit.fail(), node.report("XIDErrors"), job.set(status=FAILED)
    story.wait(600), node.report("XIDErrors", "False")
    assert story.cause(job, "name", "code") == ("rank-0", NODES)
