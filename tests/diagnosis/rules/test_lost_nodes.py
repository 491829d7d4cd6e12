"""A lost Node, and what only looks like one."""

import itertools

import pytest

from tests.diagnosis.story import FAILED, agents, at, cases, condition, replicas


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "ReplicaSet"])
def test_it_breaks_a_service_until_the_pod_is_replaced(story, kind):
    node = story.node("node-1")
    web, maker, (pod, _) = story.service(kind, 2)
    story.wait(100)
    node.ready("Unknown"), pod.ready(False)
    assert story.answer(web) == ["Healthy"]
    web.set(**replicas(2, 1))
    record = story.record(web)
    assert (record["health"], record["available"]) == ("Degraded", True)
    assert [(c["reason"], c["node"], c["time"]) for c in record["causes"]] == [("NodeNotReady", "node-1", at(100))]

    story.wait(300)
    pod.disrupt("DeletionByTaintManager").terminate()
    successor = story.pod("web-9", maker, "node-2").pending()
    assert len(story.wait(400).told(web)) == 2
    successor.run(), web.set(**replicas(2, 2))
    # The lost Pod stays Terminating, and is not to blame for a later scale-up.
    story.wait(3600)
    web.set(**replicas(3, 2))
    assert story.healths(web) == ["Healthy", "Degraded", "Healthy", "Progressing"]
    assert (story.answer(web), story.record(web)["causes_total"]) == (["Progressing"], 0)


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_a_snapshot_in_any_order_shows_that_a_lost_pod_was_replaced(story, order):
    node = story.node("node-1")
    web, maker, (lost,) = story.service()
    node.ready("Unknown"), lost.ready(False).terminate()
    things = node, web, lost, story.pod("web-9", maker, "node-2").run()
    story.events, story.now = [], 86400
    for thing in (maker, *(things[n] for n in order)):
        thing.set()
    story.wait(3600)
    assert story.answer(web.set(**replicas(2, 1))) == ["Progressing"]


def test_a_scale_down_gets_over_a_lost_pod_too_and_many_hide_no_later_cause(story):
    node = story.node("dead")
    web, maker, _ = story.service()
    lost = [story.pod(f"lost-{n}", maker, "dead").run() for n in range(12)]
    story.wait(100)
    node.ready("Unknown"), web.set(**replicas(13, 1))
    for pod in lost:
        pod.ready(False).terminate()
    web.set(**replicas(1, 1))
    story.wait(86400)
    assert story.answer(web.set(**replicas(2, 1))) == ["Progressing"]
    story.pod("new", maker).pending("ErrImagePull")
    assert story.answer(web) == ["Degraded", "new ErrImagePull"]


def test_a_pod_that_waits_on_a_joining_node_has_lost_nothing(story):
    story.node("node-1", "False")
    operator = story.add("StatefulSet", "cni", **replicas(1, 0))
    story.wait(2).pod("cni-0", operator).pending()
    assert story.wait(120).healths(operator) == ["Progressing"]


def test_it_breaks_a_job_that_says_running_and_a_node_that_returns_mends_it(story):
    node = story.node("node-2")
    training, _ = story.training()
    plain = story.add("Job", "plain", status={"active": 1})
    story.pod("p", plain, "node-2").run()
    node.ready("False")
    assert story.answer(training) == ["Degraded", "rank-1 NodeNotReady"]
    assert story.answer(plain) == ["Degraded", "p NodeNotReady"]
    node.ready()
    assert (story.answer(training), story.answer(plain)) == (["Healthy"], ["Progressing"])


@pytest.mark.parametrize("afterwards", [lambda node: node.delete(), lambda node: node.ready()])
def test_the_job_that_it_failed_keeps_it_as_its_first_cause(story, afterwards):
    node = story.node("node-2")
    job, (first, second) = story.training()
    story.wait(100)
    node.ready("Unknown")
    story.wait(60)
    first.fail(), job.set(status={"conditions": [condition("Failed")]})
    story.wait(240)
    second.disrupt("DeletionByTaintManager").terminate().delete()
    afterwards(node)
    assert story.answer(job) == ["Failed", "rank-1 NodeNotReady", "rank-0 ContainerFailed"]
    assert story.record(job)["causes_total"] == 2


def test_without_nodes_the_pods_own_event_says_it_until_it_is_ready_again(story):
    job, (_, pod) = story.training()
    story.wait(100)
    pod.ready(False).warn("NodeNotReady", "Node is not ready")
    assert story.answer(job) == ["Degraded", "rank-1 NodeNotReady"]
    story.wait(100)
    pod.ready()
    story.wait(100)
    pod.ready(False)
    assert story.healths(job) == ["Healthy", "Degraded", "Healthy"]


def test_a_drained_node_that_goes_dark_breaks_nothing(story):
    node = story.node("node-1")
    web, maker, (pod,) = story.service()
    story.wait(100)
    node.ready(unschedulable=True), pod.disrupt("EvictionByEvictionAPI").terminate(), web.set(**replicas(1, 0))
    story.pod("web-9", maker, "node-2").pending()
    story.wait(10)
    node.ready("Unknown")
    story.wait(600)
    assert (story.healths(web), story.healths(node)) == (["Healthy", "Progressing"], ["Healthy", "Suspended"])


def test_a_daemon_set_leaves_it_to_the_node(story):
    node = story.node("node-1")
    counts = {"desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberReady": 1, "numberAvailable": 1}
    agents = story.add("DaemonSet", "agents", status=counts)
    story.pod("agent", agents).run().ready(False).warn("NodeNotReady", "Node is not ready")
    node.ready("Unknown")
    story.wait(3600)
    assert (story.answer(agents), story.record(agents)["stuck"]) == (["Progressing"], False)
    assert story.answer(node) == ["Degraded", "node-1 NodeStatusUnknown"]


def test_a_new_node_has_ten_minutes_unless_it_has_been_ready(story):
    slow, flaky = story.node("slow", "False"), story.node("flaky").ready("False")
    assert (story.wait(599).answer(slow), story.answer(flaky)) == (
        ["Progressing"],
        ["Degraded", "flaky KubeletNotReady"],
    )
    assert story.wait(1).answer(slow) == ["Degraded", "slow KubeletNotReady"]


@pytest.mark.parametrize("taint", ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"])
def test_a_node_that_is_being_removed_is_suspended(story, taint):
    assert story.answer(story.node("old").ready("Unknown", taints=[{"key": taint}])) == ["Suspended"]


def test_a_service_whose_every_pod_is_lost_is_never_said_to_serve(story):
    node = story.node("node-1")
    web, maker, _ = story.service()
    story.pod("web-1", maker, "node-1").run(), web.set(**replicas(2, 2))
    story.wait(100)
    node.ready("Unknown"), web.set(**replicas(2, 1)), web.set(**replicas(2, 0))
    assert [data["available"] for data in story.told(web) if data["health"] == "Degraded"] == [False]


@pytest.mark.parametrize("label", ["karpenter.sh/nodepool", "cloud.google.com/gke-nodepool"])
def test_its_subject_has_the_pool_and_the_zone(story, label):
    node = story.node("node-1").set(labels={label: "gpu", "topology.kubernetes.io/zone": "a"})
    job, _ = story.training()
    node.ready("Unknown")
    subject = {"kind": "Node", "name": "node-1", "pool": "gpu", "zone": "a"}
    assert story.cause(job, "code", "subject", "log") == ("NodeNotReady", subject, None)


@cases("seconds, first", {"50 seconds later": (50, "rank-1"), "51 seconds later": (51, "rank-0")})
def test_a_node_that_is_marked_soon_after_a_peer_failed_was_lost_first(story, seconds, first):
    node = story.node("node-2")
    job, (peer, _) = story.training()
    story.wait(100), peer.fail(), story.wait(seconds), node.ready("Unknown"), job.set(status=FAILED)
    assert story.cause(job, "name") == (first,)


def test_a_pod_that_had_finished_has_lost_nothing(story):
    node, job = story.node("node-1"), story.job()
    story.pod("done", job).run().succeed(), story.pod("next", job, "node-2").run()
    story.wait(100), node.ready("Unknown")
    assert story.answer(job) == ["Progressing"]


@cases(
    "is_static, answer",
    {"a bare Pod": (False, ["Degraded", "p NodeNotReady"]), "a static Pod": (True, ["Progressing"])},
)
def test_a_pod_that_is_a_root(story, is_static, answer):
    node = story.node("node-1")
    pod = story.pod("p", node if is_static else None, spec={"restartPolicy": "Always"}).run()
    story.wait(100), node.ready("Unknown"), pod.ready(False)
    assert story.wait(600).answer(pod) == answer


def test_a_daemon_sets_pod_may_crash_while_its_node_joins(story):
    drivers = story.add("DaemonSet", "drivers", status=agents(1, 1))
    story.pod("old", drivers).run(), story.wait(100).node("new", "False"), drivers.set(status=agents(2, 1))
    pod = story.pod("p", drivers, "new").run(ready=False)
    for _ in range(2):
        story.wait(5), pod.restart(ready=False)
    assert story.healths(drivers) == ["Healthy", "Progressing"]


def test_a_reboot_explains_the_outage_that_follows_it(story):
    web, _, (pod,) = story.service()
    story.wait(1000), pod.restart(255, "Unknown", ready=False), web.set(**replicas(1, 0))
    assert story.wait(60).answer(web) == ["Degraded", "web-0 NodeRebooted"]
    assert story.cause(web, "subject", "log") == ({"kind": "Node", "name": "node-1"}, None)
