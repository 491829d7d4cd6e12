from tests.diagnosis.story import cases, replicas


def revision(name):
    return {"labels": {"pod-template-hash": name}}


def deleted_while_it_loops(story):
    web, maker, (pod,) = story.service()
    pod.set(**revision("a")).crash_after(20, 20, 20, 20), story.wait(1), pod.terminate().delete()
    return web, maker


def replacement(story, web, maker, name):
    pod = story.pod("next", maker, **revision(name)).pending()
    web.set(**replicas(1, 0)), story.wait(2), pod.run(), web.set(**replicas(1, 1))
    return pod


def test_deleting_a_looping_pod_is_no_recovery(story):
    web, maker = deleted_while_it_loops(story)
    pod = replacement(story, web, maker, "a")
    assert story.cause(web, "name", "reason", "gone") == ("web-0", "CrashLoopBackOff", True)
    pod.crash_after(20, 20)
    assert story.healths(web) == ["Healthy", "Degraded"]
    assert story.answer(web) == ["Degraded", "next CrashLoopBackOff"]


@cases(
    "name, seconds, health",
    {
        "the same revision, at first": ("a", 50, "Degraded"),
        "the same revision, once it has run long enough": ("a", 70, "Healthy"),
        "a new revision": ("b", 1, "Healthy"),
    },
)
def test_a_replacement_that_serves(story, name, seconds, health):
    web, maker = deleted_while_it_loops(story)
    replacement(story, web, maker, name)
    assert story.wait(seconds).record(web)["health"] == health


@cases("wanted", {"a rollback has left enough replicas": 1, "it is scaled to zero": 0})
def test_it_ends_at_once_if_no_replacement_is_needed(story, wanted):
    web, _ = deleted_while_it_loops(story)
    assert story.answer(web.set(**replicas(wanted, wanted))) == ["Healthy"]
