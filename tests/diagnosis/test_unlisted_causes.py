"""A record names the Pods that its ten causes have no room for."""

import json

import pytest

from statusflow.engine.evaluate.causes import MAX_UNLISTED, MAX_UNLISTED_BYTES
from tests.diagnosis.story import FAILED, cases, condition, replicas
from tests.support.objects import Replayed

COUNT = 25


def pods_in(record):
    """Each Pod that it blames, with the code and the Node."""
    listed = {one["name"]: (one["code"], one.get("node", "")) for one in record["causes"] if one["kind"] == "Pod"}
    by_code = record["unlisted_causes"] or {}
    unlisted = {name: (code, node) for code, pods in by_code.items() for name, node in pods.items()}
    assert listed.keys().isdisjoint(unlisted)
    return listed | unlisted


@cases(
    "code, fall",
    {
        "broken": ("ImagePullFailed", lambda pod: pod.pending("ErrImagePull")),
        "evicted": ("Evicted", lambda pod: pod.evict()),
        "running between crashes": ("CrashLoopBackOff", lambda pod: pod.restart().restart().restart()),
        "lost": ("NodeNotReady", lambda pod: pod.story.node(pod.spec["nodeName"], "Unknown")),
        "warned of": ("Unhealthy", lambda pod: pod.ready(False).warn("Unhealthy", "Readiness probe failed")),
        "only not ready": ("NotReady", lambda pod: pod.ready(False)),
        "terminating": ("StuckTerminating", lambda pod: pod.terminate()),
    },
)
@pytest.mark.usefixtures("recoveries")
def test_every_pod_with_a_cause_is_named_with_its_node(story, code, fall):
    web, _, pods = story.service(count=COUNT)
    story.wait(5), web.set(**replicas(COUNT, 0))
    for pod in pods:
        fall(pod)
    story.wait(10 if code == "CrashLoopBackOff" else 400)
    assert pods_in(story.record(web)) == {pod.name: (code, pod.spec["nodeName"]) for pod in pods}


def test_a_pod_is_no_longer_named_once_it_is_well_and_that_makes_no_event(story):
    web, _, pods = story.service(count=12)
    for pod in pods:
        pod.pending("ErrImagePull")
    told = len(story.told(web))
    assert story.record(web)["unlisted_causes"] == {"ImagePullFailed": {"web-8": "node-9", "web-9": "node-10"}}
    pods[8].run()
    assert story.record(web)["unlisted_causes"] == {"ImagePullFailed": {"web-9": "node-10"}}
    pods[0].run()
    assert (story.record(web)["unlisted_causes"], len(story.told(web))) == (None, told)


def test_a_failed_job_keeps_naming_its_deleted_pods(story):
    job, pods = story.training(COUNT)
    story.wait(100)
    for pod in pods:
        pod.fail()
    job.set(status=FAILED)
    for pod in pods:
        pod.delete()
    assert pods_in(story.wait(10).record(job)).keys() == {pod.name for pod in pods}


def test_a_wait_that_is_still_ordinary_names_no_pod(story):
    job = story.add("PyTorchJob", "sft", status={"conditions": [condition("Created")]})
    for prefix, seconds in (("early", 70), ("late", 5)):
        for number in range(COUNT):
            story.pod(f"{prefix}-{number}", job).pending().warn("FailedMount", "timed out")
        story.wait(seconds)
    assert pods_in(story.record(job)).keys() == {f"early-{number}" for number in range(COUNT)}


@pytest.mark.slow
@pytest.mark.parametrize("length", [1, 240], ids=["in number", "in bytes"])
def test_the_names_are_limited_and_a_rare_cause_is_kept(story, length):
    web, maker, _ = story.service()
    for number in range(600 if length == 1 else 100):
        story.pod(f"{'p' * length}-{number}", maker, f"{'n' * length}-{number}").pending("ErrImagePull")
    story.pod("rare", maker, "other").run(ready=False).warn("Unhealthy", "Readiness probe failed")

    (record,) = (one for one in Replayed(story.events).current.values() if one["resource"]["name"] == web.name)
    unlisted = record["unlisted_causes"]
    count, size = sum(map(len, unlisted.values())), len(json.dumps(unlisted, separators=(",", ":")))
    assert count == MAX_UNLISTED if length == 1 else 0.9 * MAX_UNLISTED_BYTES < size <= MAX_UNLISTED_BYTES
    assert "rare" in pods_in(record)
