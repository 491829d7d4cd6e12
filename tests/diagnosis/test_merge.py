"""Which health wins, and in which order causes are listed."""

from tests.diagnosis.story import FAILED, cases, condition, replicas


@cases(
    "kind, status, health",
    {
        "Healthy": ("PyTorchJob", {"conditions": [condition("Running")]}, "Degraded"),
        "Progressing": ("Job", {"active": 1}, "Degraded"),
        "Unknown": ("Workflow", {"phase": "Puzzling"}, "Degraded"),
        "Failed": ("Job", FAILED, "Failed"),
        "Succeeded": ("Job", {"conditions": [condition("Complete")]}, "Succeeded"),
    },
)
def test_a_broken_pod_changes_the_health_of_what_has_not_ended_and_never_its_words(story, kind, status, health):
    root = story.add(kind, "x", status=status)
    story.pod("well", root).run()
    before = story.record(root)
    story.pod("p", root).pending("ErrImagePull")
    after = story.record(root)
    assert (after["health"], after["status"]) == (health, before["status"])
    assert len(after["causes"]) == (health != "Succeeded")


def test_a_culprit_comes_before_a_mechanism_an_exit_and_a_pod_that_is_only_not_ready(story):
    node = story.node("node-5")
    web, _, (unready, exited, deleted, starved, lost) = story.service(count=5)
    story.wait(1000), unready.ready(False), exited.restart(ready=False), starved.restart(137, "OOMKilled", ready=False)
    node.ready("Unknown"), lost.ready(False), deleted.delete(), web.set(**replicas(5, 0))
    causes = ["web-4 NodeNotReady", "web-3 OOMKilled", "web-1 ContainerFailed", "web-0 NotReady"]
    assert story.wait(60).answer(web) == ["Degraded", *causes]


@cases(
    "kind, spec, first",
    {
        "a JobSet": ("JobSet", {}, "b"),
        "a LeaderWorkerSet": ("LeaderWorkerSet", {}, "b"),
        "a RayCluster": ("RayCluster", {}, "b"),
        "indexes that are retried one by one": ("Job", {"completionMode": "Indexed", "backoffLimitPerIndex": 1}, "a"),
        "a Workflow": ("Workflow", {}, "a"),
    },
)
def test_the_first_to_fail_is_to_blame_only_where_ranks_fail_together(story, kind, spec, first):
    root = story.add(kind, "x", spec=spec)
    late, early = story.pod("a", root).run(), story.pod("b", root).run()
    story.wait(10), early.fail(), story.wait(10), late.fail(137, "OOMKilled")
    assert story.cause(root, "name") == (first,)


def test_a_failure_that_a_retry_got_over_comes_last(story):
    job = story.job()
    story.wait(10).pod("a", job).run().fail(137, "OOMKilled"), story.wait(10).pod("retry", job).run().succeed()
    story.wait(10).pod("b", job).unschedulable()
    assert story.answer(job) == ["Progressing", "b Unschedulable", "a OOMKilled"]


def test_each_container_has_one_cause(story):
    web, _, (pod,) = story.service()
    pod.status["containerStatuses"].append({"name": "proxy", "state": {"waiting": {"reason": "ErrImagePull"}}})
    pod.crash_after(20, 20).ready(False)
    causes = [(cause["container"], cause["reason"]) for cause in story.record(web)["causes"]]
    assert causes == [("proxy", "ErrImagePull"), ("app", "CrashLoopBackOff")]


def test_what_is_suspended_is_neither_available_nor_unavailable(story):
    web, _, _ = story.service()
    assert story.serving(web.set({"paused": True})) == ("Suspended", None)
