"""A Pod that is still there long after its deletion."""

from tests.diagnosis.story import cases, replicas


def test_a_pod_is_stuck_five_minutes_after_it_should_have_ended(story):
    db, _, (pod,) = story.service("StatefulSet")
    pod.terminate(), db.set(**replicas(1, 0))
    assert story.wait(329).answer(db) == ["Progressing"]
    assert story.wait(1).answer(db) == ["Progressing", "web-0 StuckTerminating"]


@cases(
    "ready, then, health",
    {
        "the root is well": (1, lambda pod: None, "Healthy"),
        "the Pod has gone": (0, lambda pod: pod.delete(), "Progressing"),
        "only a finalizer holds it": (0, lambda pod: pod.succeed(), "Progressing"),
    },
)
def test_it_is_no_cause_if(story, ready, then, health):
    web, maker, (pod,) = story.service()
    story.pod("next", maker).run(ready=bool(ready)), pod.terminate(), web.set(**replicas(1, ready)), then(pod)
    assert story.wait(600).answer(web) == [health]
