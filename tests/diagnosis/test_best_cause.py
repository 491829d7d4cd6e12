"""The best cause stays in first place after the cluster has stopped showing it."""

from tests.diagnosis.story import FAILED, cases, replicas


def replaced(story):
    """A service whose only Pod kept running out of memory, and the successor of that Pod."""
    web, maker, _ = story.service(count=0)
    old = story.pod("old", maker, labels={"pod-template-hash": "abc"}).run()
    web.set(**replicas(1, 1)), old.crash_after(20, 20, code=137, reason="OOMKilled").ready(False)
    web.set(**replicas(1, 0)), story.wait(100)
    assert story.cause(web, "code", "log", "gone") == ("OOMKilled", "previous", None)
    old.terminate().delete()
    return web, lambda revision="abc": story.pod("new", maker, labels={"pod-template-hash": revision})


def test_it_outlasts_its_pod_for_ten_minutes(story):
    web, successor = replaced(story)
    successor().pending()
    assert story.wait(599).answer(web) == ["Degraded", "old OOMKilled", "new NotReady"]
    assert story.cause(web, "log", "gone", "revision") == (None, True, "abc")
    assert story.record(web)["causes_total"] == 2
    assert story.wait(1).answer(web) == ["Degraded", "new NotReady"]


def probed(pod):
    pod.run(ready=False).warn("Unhealthy", "Readiness probe failed: 503", "app")


@cases(
    "then, first",
    {
        "a probe of the same revision": (lambda pod: probed(pod()), "old OOMKilled"),
        "a probe of a new revision": (lambda pod: probed(pod("def")), "new Unhealthy"),
        "a bad image": (lambda pod: pod().pending("ErrImagePull"), "new ErrImagePull"),
        "no Node fits": (lambda pod: pod().unschedulable(), "new Unschedulable"),
    },
)
def test_it_gives_way_only_to_what_is_really_different(story, then, first):
    web, successor = replaced(story)
    then(successor)
    assert story.answer(web)[1] == first


@cases(
    "then",
    {
        "the Node comes back": lambda story, node, pod, maker: node.ready(),
        "its successor finds no Node": lambda story, node, pod, maker: (
            story.pod("new", maker).unschedulable(),
            pod.delete(),
        ),
    },
)
def test_a_lost_node_stays_to_blame_for_what_follows(story, then):
    node = story.node("node-1")
    web, maker, (pod,) = story.service()
    story.wait(100), node.ready("Unknown"), pod.ready(False), web.set(**replicas(1, 0)), story.wait(100)
    then(story, node, pod, maker)
    assert story.wait(100).answer(web)[:2] == ["Degraded", "web-0 NodeNotReady"]


def test_a_failed_root_keeps_it_for_good(story):
    job = story.job()
    pod = story.pod("p", job).pending()
    story.wait(30), pod.warn("FailedMount", 'secret "hub" not found', since=0)
    story.wait(100), job.set(status=FAILED), pod.terminate().delete()
    assert story.wait(1800).cause(job, "name", "code", "gone") == ("p", "MissingObject", True)


def test_a_recovery_forgets_it(story):
    web, successor = replaced(story)
    pod = successor().run()
    web.set(**replicas(1, 1)), story.wait(100), pod.ready(False), web.set(**replicas(1, 0))
    assert story.wait(60).answer(web) == ["Degraded", "new NotReady"]
