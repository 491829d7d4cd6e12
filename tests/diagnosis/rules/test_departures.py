"""A rollout or a drain is told apart from an outage by why the last serving Pod stopped."""

import pytest

from tests.diagnosis.story import at, cases, replicas

KINDS = ["Deployment", "StatefulSet", "ReplicaSet"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("disruption", "health"),
    [(None, "Progressing"), ("EvictionByEvictionAPI", "Progressing"), ("PreemptionByScheduler", "Degraded")],
)
def test_the_minute_runs_only_if_nobody_meant_to_stop_the_last_pod(story, kind, disruption, health):
    web, maker, (pod,) = story.service(kind)
    story.wait(100)
    (pod.disrupt(disruption) if disruption else pod).terminate()
    web.set(**replicas(1, 0)), pod.delete(), story.pod("web-9", maker).pending()
    assert story.wait(600).serving(web) == (health, False)
    assert story.wait(600).record(web)["stuck"]


@pytest.mark.parametrize("stops_after", [30, 170])
def test_a_drained_pod_may_take_long_to_stop(story, stops_after):
    db, _, (pod,) = story.service("StatefulSet")
    story.wait(1000)
    pod.disrupt("EvictionByEvictionAPI").set(deletionTimestamp=at(1180), deletionGracePeriodSeconds=180)
    story.wait(stops_after)
    pod.ready(False), db.set(**replicas(1, 0)), pod.delete()
    story.wait(1).pod("web-0", db, "node-2").pending()
    assert story.wait(90).healths(db) == ["Healthy", "Progressing"]


@cases(
    "end",
    {
        "evicted by the kubelet": lambda pod: pod.evict(),
        "its Node shut down": lambda pod: pod.disrupt("TerminationByKubelet").fail(143),
    },
)
def test_a_rollout_just_before_does_not_excuse_a_pod_that_is_taken_away(story, end):
    web, maker, (old, last) = story.service(count=2)
    story.wait(1000), old.terminate().delete(), story.wait(10), end(last)
    web.set(**replicas(2, 0)), story.pod("new", maker).pending()
    assert story.wait(60).serving(web) == ("Degraded", False)


def test_an_earlier_rollout_excuses_nothing(story):
    web, _, (old, _) = story.service(count=2)
    old.terminate().delete(), story.wait(1000), web.set(**replicas(1, 0))
    assert story.wait(60).serving(web) == ("Degraded", False)
