"""What changed in the spec, and since when a root is as it is."""

import json

import pytest

from statusflow.kinds.spec_values import values_in
from tests.diagnosis.story import at, condition, replicas


def template(image="server:1", **container):
    return {"template": {"spec": {"containers": [{"name": "app", "image": image, **container}]}}}


def limits(**amounts):
    return template(resources={"limits": {name.replace("gpu", "nvidia.com/gpu"): n for name, n in amounts.items()}})


def model(uri):
    return {"predictor": {"model": {"storageUri": uri}}}


def workers(*groups):
    return {"workerGroupSpecs": [{"groupName": name, **template(image)} for name, image in groups]}


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        (template(), template("server:2"), [("image", "server:1", "server:2")]),
        (
            limits(memory="1Gi", gpu=1),
            limits(memory="2Gi", gpu="2"),
            [("gpus", "1", "2"), ("memory_limit", "1Gi", "2Gi")],
        ),
        (limits(memory="1Gi"), limits(), [("memory_limit", "1Gi", None)]),
        (model("s3://a/v1"), model("s3://me:hunter2@a/v2?sig=hunter2"), [("storage_uri", "s3://a/v1", "s3://a/v2")]),
        (model("hf://org/m@1"), model("https://me:hun/ter2@h/m"), [("storage_uri", "hf://org/m@1", "https://h/m")]),
        (
            model("oci://h:5000/m@a"),
            model("oci://h:5000/m@b"),
            [("storage_uri", "oci://h:5000/m@a", "oci://h:5000/m@b")],
        ),
        (limits(memory="1Gi", gpu=1), limits(memory="1024Mi", gpu="1000m"), []),
        (limits(memory="1e9", cpu="4000m"), limits(memory="1G", cpu=4), []),
        (limits(memory="1G"), limits(memory="1G", cpu=4), [("resources", None, None)]),
        (model("s3://a/v1?sig=1"), model("s3://a/v1?sig=2"), []),
        (template(), template() | {"replicas": 9}, []),
        (
            template(env=[{"name": "A", "value": "1"}, {"name": "B", "value": "1"}], args=["a"]),
            template(env=[{"name": "B", "value": "hunter2"}, {"name": "A", "value": "1"}], args=["hunter2"]),
            [("env B", None, None), ("args", None, None)],
        ),
        (template(args=["--password", "hunter2"]), template(args=["--password", "hunter3"]), []),
        (workers(("a", "x"), ("b", "y")), workers(("b", "y"), ("a", "x")), []),
    ],
)
def test_what_is_a_change(story, before, after, changes):
    root = story.add("Widget", "w", spec=before, generation=1)
    story.wait(100)
    root.set(after, generation=2).set(status={"observedGeneration": 2})
    told, record = story.told(root, "spec.changed"), story.record(root)

    assert [[(c["field"], c["old"], c["new"]) for c in data["changes"]] for data in told] == [changes] * bool(changes)
    assert record["last_change"] == (
        {"time": at(100), "generation": 2, "changes": told[0]["changes"]} if changes else None
    )
    assert (record["generation"], record["observed_generation"], "hunter2" in json.dumps(record)) == (2, 2, False)


def test_gpus_are_those_of_running_pods(story):
    job, (first, _, _) = story.training(3, containers=[{"name": "app", "resources": {"limits": {"amd.com/gpu": "4"}}}])
    story.pod("waiting", job, spec=first.spec).pending()
    assert story.record(job)["gpus"] == 12
    first.fail()
    assert story.record(job)["gpus"] == 8


def test_health_since_outlasts_a_change_of_status_and_history_has_the_causes(story):
    web, _, (pod,) = story.service()
    story.wait(100)
    pod.pending("ErrImagePull")
    story.wait(100)
    record = story.record(web.set(**replicas(1, 0)))
    assert (record["health_since"], record["since"]) == (at(100), at(200))
    assert [entry["cause"] and entry["cause"]["reason"] for entry in record["history"]] == [None, *["ErrImagePull"] * 2]


def test_at_first_sight_it_comes_from_the_conditions(story):
    story.now = 9000
    job = story.add("Job", "j", status={"conditions": [condition("Failed", "True", 50)]}, creationTimestamp=at(0))
    assert (story.record(job)["health_since"], story.record(job)["first_seen"]) == (at(50), at(9000))


def listed(story, ready):
    story.now = 9000
    web = story.add("StatefulSet", "web", **replicas(1, ready), creationTimestamp=at(0))
    return web, story.pod("p", web, creationTimestamp=at(0))


def test_what_happens_a_second_after_first_sight_is_news(story):
    web, pod = listed(story, ready=1)
    pod.run()
    story.wait(1)
    pod.pending("CreateContainerConfigError")
    assert [(data["health"], data["initial"]) for data in story.told(web)] == [("Healthy", True), ("Degraded", False)]


@pytest.mark.parametrize(("delay", "initial"), [(0, True), (5, False)])
def test_a_timer_is_inventory_if_its_state_began_by_first_sight(story, delay, initial):
    web, pod = listed(story, ready=0)
    story.wait(delay)
    pod.pending().warn("FailedMount", "no such secret")
    *_, last = story.wait(60).told(web)
    assert (last["causes"][0]["reason"], last["initial"]) == ("FailedMount", initial)


@pytest.mark.parametrize(
    ("uri", "kept"),
    [
        ("https://host?sig=a@SECRET", "https://"),
        ("oci://me:pw@m:1@sha256:ab", "oci://m:1@sha256:ab"),
        ("oci://m:1@sha256:ab",) * 2,
    ],
)
def test_an_at_sign_that_is_no_users_keeps_neither_secret_nor_half_a_name(uri, kept):
    assert list(values_in({"storageUri": uri}).values()) == [kept]
