"""A root that has been up and has no ready replica."""

import pytest

from tests.diagnosis.story import QUOTA, agents, at, cases, condition, replicas

KINDS = ["Deployment", "StatefulSet", "ReplicaSet"]


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_degraded_after_a_minute_and_until_a_replica_is_ready(story, kind):
    web, maker, (pod,) = story.service(kind)
    story.wait(100)
    pod.ready(False), web.set(**replicas(1, 0))
    assert story.wait(59).serving(web) == ("Progressing", False)
    assert story.wait(1).answer(web) == ["Degraded", "web-0 NotReady"]

    pod.terminate().delete()
    successor = story.pod("web-9", maker).pending()
    assert story.wait(100).answer(web) == ["Degraded", "web-9 NotReady"]
    successor.run(), web.set(**replicas(1, 1))
    assert (story.healths(web), story.serving(web)) == (
        ["Healthy", "Progressing", "Degraded", "Healthy"],
        ("Healthy", True),
    )


def test_it_needs_no_pods_in_the_input(story):
    web = story.add("Deployment", "web", **replicas(1, 1)).set(**replicas(1, 0))
    assert story.wait(60).serving(web) == ("Degraded", False)


def test_without_pods_an_edit_tells_a_rollout(story):
    web = story.add("Deployment", "web", **replicas(1, 1), generation=0).set(generation=1).set(**replicas(1, 0))
    assert story.wait(600).serving(web) == ("Progressing", False)


def test_a_first_start_and_a_start_from_zero_are_no_outage(story):
    web = story.add("Deployment", "web", **replicas(1, 0))
    assert story.wait(600).serving(web) == ("Progressing", None)
    web.set(**replicas(1, 1)).set(**replicas(0, 0))
    assert story.serving(web) == ("Healthy", None)
    web.set(**replicas(1, 0))
    assert story.wait(600).serving(web) == ("Progressing", None)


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
    assert (story.serving(web), [data["initial"] for data in story.told(web)]) == (expected, [True])
    assert story.record(web)["health_since"] == at(100 if has_served else 3600)


def test_a_model_whose_predictor_falls_is_out_whatever_else_is_ready(story):
    service, pod = story.model()
    predictor, _ = pod("predictor").run(), pod("transformer").run()
    story.wait(100)
    predictor.ready(False)
    assert (story.wait(60).answer(service), story.serving(service)[1]) == (["Degraded", "predictor NotReady"], False)


def test_a_model_that_is_not_ready_is_out_unless_an_old_revision_serves(story):
    service, pod = story.model()
    service.set(status={"conditions": [condition("Ready", "False")]})
    assert story.wait(60).serving(service) == ("Degraded", False)
    pod("predictor").run()
    assert story.serving(service) == ("Progressing", True)


def test_a_model_that_sleeps_and_wakes_slowly_is_never_out(story):
    service, pod = story.model()
    pod("predictor").run().terminate().delete()
    assert story.wait(600).serving(service) == ("Healthy", None)
    pod("predictor2").run(ready=False)
    assert story.wait(600).healths(service) == ["Healthy"]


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


def test_one_ready_replica_is_enough(story):
    web, _, (pod, _) = story.service(count=2)
    story.wait(100), pod.ready(False), web.set(**replicas(2, 1))
    assert story.wait(600).serving(web) == ("Progressing", True)


def test_a_failing_probe_explains_it(story):
    web, _, (pod,) = story.service()
    story.wait(100), pod.warn("Unhealthy", "Readiness probe failed: 503", "app"), pod.ready(False)
    web.set(**replicas(1, 0))
    assert story.wait(60).answer(web) == ["Degraded", "web-0 Unhealthy"]


def test_what_broke_stays_degraded_until_it_serves(story):
    web, maker, (pod,) = story.service()
    pod.crash_after(20, 20).ready(False), web.set(**replicas(1, 0))
    pod.terminate().delete()
    fixed = story.pod("fixed", maker).pending()
    assert story.wait(30).healths(web) == ["Healthy", "Degraded"]
    fixed.run(), web.set(**replicas(1, 1))
    assert story.serving(web) == ("Healthy", True)


@pytest.mark.parametrize(
    "was_rolled_out",
    [
        pytest.param(False, id="never rolled out"),
        pytest.param(
            True,
            id="rolled out last week",
        ),
    ],
)
def test_a_model_whose_only_pod_is_evicted_is_out(story, was_rolled_out):
    service, pod = story.model()
    predictor = pod("predictor2").run()
    if was_rolled_out:
        pod("predictor").run().terminate().delete()
    story.wait(7 * 86400), predictor.evict(), pod("predictor").unschedulable()
    story.wait(1), service.set(status={"conditions": [condition("Ready", "False")]})
    assert story.wait(120).serving(service) == ("Degraded", False)


def test_a_root_that_cannot_create_pods_is_out_however_it_lost_the_old_ones(story):
    db, _, (pod,) = story.service("StatefulSet")
    story.wait(1000), pod.terminate().delete()
    db.set(status={"replicas": 0, "readyReplicas": 0, "availableReplicas": 0}).warn("FailedCreate", QUOTA)
    assert (story.wait(60).answer(db), story.record(db)["available"]) == (["Degraded", "web FailedCreate"], False)


@cases("restarts, health", {"the first": (1, "Progressing"), "the second": (2, "Degraded")})
def test_a_group_may_restart_once(story, restarts, health):
    group = story.add("LeaderWorkerSet", "llm", **replicas(1, 1))
    maker = story.add("StatefulSet", "llm", group, **replicas(1, 1))
    pod = story.pod("llm-0", maker).run()
    story.wait(1000)
    for _ in range(restarts):
        story.wait(20), pod.restart(ready=False), group.set(**replicas(1, 0)), pod.terminate().delete()
        pod = story.wait(1).pod("llm-0", maker).run(ready=False)
    assert story.wait(200).serving(group) == (health, False)


def custom(story, count=1, policy="Always"):
    widget = story.add("Widget", "w", status={"conditions": [condition("Ready")]})
    pods = [story.pod(f"p{n}", widget, spec={"restartPolicy": policy}).run() for n in range(count)]
    story.wait(100)
    return widget, pods[0].ready(False)


@cases(
    "count, policy, answer",
    {
        "its only server fell": (1, "Always", ["Degraded", "p0 NotReady"]),
        "another serves": (2, "Always", ["Healthy"]),
        "its Pod runs to completion": (1, "Never", ["Healthy"]),
    },
)
def test_a_custom_kind(story, count, policy, answer):
    widget, _ = custom(story, count, policy)
    assert story.wait(60).answer(widget) == answer


def test_a_custom_kind_is_out_until_a_replacement_is_ready(story):
    widget, pod = custom(story)
    story.wait(100), pod.terminate().delete()
    story.pod("next", widget, spec=pod.spec).run(ready=False)
    assert story.wait(3600).healths(widget) == ["Healthy", "Degraded"]


def test_a_custom_kind_that_stays_without_pods_may_have_been_scaled_to_zero(story):
    widget, pod = custom(story)
    story.wait(100), pod.terminate().delete()
    assert story.wait(61).healths(widget) == ["Healthy", "Degraded", "Healthy"]


def test_a_kind_that_counts_no_replicas_is_not_said_to_be_available(story):
    assert story.serving(story.pod("p", None).run().crash_after(20, 20)) == ("Degraded", None)


def test_a_daemon_set_may_start_slowly_on_the_node_that_replaces_its_last(story):
    node, drivers = story.node("node-1"), story.add("DaemonSet", "drivers", status=agents(1, 1))
    old = story.pod("old", drivers).run()
    story.wait(1000), node.ready("Unknown"), old.ready(False), drivers.set(status=agents(1, 0))
    story.wait(100), story.node("node-2"), story.pod("new", drivers, "node-2").pending()
    node.delete(), old.delete()
    assert story.wait(180).healths(drivers) == ["Healthy", "Progressing"]
