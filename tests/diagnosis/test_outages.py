"""A root that has been up and has no ready replica."""

import pytest

from tests.diagnosis.story import at, condition, replicas

KINDS = ["Deployment", "StatefulSet", "ReplicaSet"]


def gist(story, root):
    record = story.record(root)
    return record["health"], record["available"]


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_degraded_after_a_minute_and_until_a_replica_is_ready(story, kind):
    web, maker, (pod,) = story.service(kind)
    story.wait(100)
    pod.ready(False), web.set(**replicas(1, 0))
    assert gist(story.wait(59), web) == ("Progressing", False)
    assert story.wait(1).answer(web) == ["Degraded", "web-0 NotReady"]

    pod.terminate().delete()
    successor = story.pod("web-9", maker).pending()
    assert story.wait(100).answer(web) == ["Degraded", "web-9 NotReady"]
    successor.run(), web.set(**replicas(1, 1))
    assert (story.healths(web), gist(story, web)) == (
        ["Healthy", "Progressing", "Degraded", "Healthy"],
        ("Healthy", True),
    )


def test_it_needs_no_pods_in_the_input(story):
    web = story.add("Deployment", "web", **replicas(1, 1)).set(**replicas(1, 0))
    assert gist(story.wait(60), web) == ("Degraded", False)


def test_without_pods_an_edit_tells_a_rollout(story):
    web = story.add("Deployment", "web", **replicas(1, 1), generation=0).set(generation=1).set(**replicas(1, 0))
    assert gist(story.wait(600), web) == ("Progressing", False)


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
    assert gist(story.wait(600), web) == (health, False)
    assert story.wait(600).record(web)["stuck"]


def test_a_first_start_and_a_start_from_zero_are_no_outage(story):
    web = story.add("Deployment", "web", **replicas(1, 0))
    assert gist(story.wait(600), web) == ("Progressing", None)
    web.set(**replicas(1, 1)).set(**replicas(0, 0))
    assert gist(story, web) == ("Healthy", None)
    web.set(**replicas(1, 0))
    assert gist(story.wait(600), web) == ("Progressing", None)


def test_a_deletion_is_none(story):
    web, _, (pod,) = story.service()
    web.set(deletionTimestamp=at(0)), pod.ready(False), web.set(**replicas(1, 0))
    assert story.wait(600).healths(web) == ["Healthy", "Progressing"]


@pytest.mark.parametrize(("has_served", "expected"), [(True, ("Degraded", False)), (False, ("Progressing", None))])
def test_a_snapshot_shows_it_only_by_a_pod_that_has_been_ready(story, has_served, expected):
    web = story.add("StatefulSet", "web", **replicas(1, 0))
    pod = story.pod("web-0", web).run(ready=has_served)
    story.wait(100)
    pod.ready(False)
    story.now, story.events = 3600, []
    pod.set(), web.set()
    assert (gist(story, web), [data["initial"] for data in story.told(web)]) == (expected, [True])
    assert story.record(web)["health_since"] == at(100 if has_served else 3600)


def model(story):
    service = story.add("InferenceService", "m", spec={"predictor": {}}, status={"conditions": [condition("Ready")]})

    def pod(name):
        labels = {"serving.kserve.io/inferenceservice": "m", "component": name.rstrip("2")}
        return story.pod(name, service, labels=labels)

    return service, pod


def test_a_model_whose_predictor_falls_is_out_whatever_else_is_ready(story):
    service, pod = model(story)
    predictor, _ = pod("predictor").run(), pod("transformer").run()
    story.wait(100)
    predictor.ready(False)
    assert (story.wait(60).answer(service), gist(story, service)[1]) == (["Degraded", "predictor NotReady"], False)


def test_a_model_that_is_not_ready_is_out_unless_an_old_revision_serves(story):
    service, pod = model(story)
    service.set(status={"conditions": [condition("Ready", "False")]})
    assert gist(story.wait(60), service) == ("Degraded", False)
    pod("predictor").run()
    assert gist(story, service) == ("Progressing", True)


def test_a_model_that_sleeps_and_wakes_slowly_is_never_out(story):
    service, pod = model(story)
    pod("predictor").run().terminate().delete()
    assert gist(story.wait(600), service) == ("Healthy", None)
    pod("predictor2").run(ready=False)
    assert story.wait(600).healths(service) == ["Healthy"]


@pytest.mark.parametrize("stops_after", [30, 170])
def test_a_drained_pod_may_take_long_to_stop(story, stops_after):
    db, _, (pod,) = story.service("StatefulSet")
    story.wait(1000)
    pod.disrupt("EvictionByEvictionAPI").set(deletionTimestamp=at(1180), deletionGracePeriodSeconds=180)
    story.wait(stops_after)
    pod.ready(False), db.set(**replicas(1, 0)), pod.delete()
    story.wait(1).pod("web-0", db, "node-2").pending()
    assert story.wait(90).healths(db) == ["Healthy", "Progressing"]


def test_one_crash_beside_an_outage_does_not_excuse_it(story):
    service = story.add("RayService", "svc", status={"conditions": [condition("Ready")]})
    cluster = story.add("RayCluster", "rc", service, status={"state": "ready"})
    head, worker = (story.pod(name, cluster, spec={"restartPolicy": "Always"}).run() for name in ("head", "worker"))
    story.wait(1000)
    head.ready(False), service.set(status={"conditions": [condition("Ready", "False")]})
    story.wait(30)
    worker.restart()
    assert story.wait(300).answer(service) == ["Degraded", "head NotReady"]


@pytest.mark.parametrize("is_snapshot", [False, True])
def test_a_pod_that_was_evicted_last_week_is_not_the_first_cause(story, is_snapshot):
    web, maker, (pod,) = story.service()
    evicted = story.wait(10).pod("old", maker).fail(137).set(status={"reason": "Evicted"})
    story.wait(7 * 86400)
    pod.ready(False), web.set(**replicas(1, 0))
    fell = story.now
    story.wait(600)
    if is_snapshot:
        story.events = []
        evicted.set(), pod.set(), maker.set(), web.set()
    assert story.answer(web) == ["Degraded", "web-0 NotReady", "old Evicted"]
    assert story.record(web)["health_since"] == at(fell if is_snapshot else fell + 60)
