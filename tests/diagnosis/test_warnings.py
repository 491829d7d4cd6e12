"""A Warning Event is a cause while its object is in the state that it explains."""

import pytest

from statusflow.model.wire import encode_json
from tests.diagnosis.story import at, condition, replicas
from tests.support.objects import START, Replayed
from tests.support.stages import route

QUOTA = 'pods "x" is forbidden: exceeded quota: gpus'


def mounting(story):
    job = story.add("Job", "train", status={"active": 1})
    pod = story.pod("p", job).pending()
    return job, pod, pod.warn("FailedMount", 'secret "hub" not found')


def test_it_counts_after_a_minute_once_and_until_the_pod_runs(story):
    job, pod, _ = mounting(story)
    assert story.wait(59).answer(job) == ["Progressing"]
    assert story.wait(1).answer(job) == ["Progressing", "p FailedMount"]

    pod.warn("FailedMount", "timed out")
    pod.warn("FailedMount", "timed out", type="DELETED")
    assert (len(story.wait(7200).told(job)), story.record(job)["causes"][0]["message"]) == (2, "timed out")
    pod.run()
    assert story.answer(job) == ["Progressing"]


def test_the_other_api_says_the_same(story):
    job, _, sent = mounting(story)
    body = sent["object"]
    body |= {"apiVersion": "events.k8s.io/v1", "regarding": body.pop("involvedObject"), "note": body.pop("message")}
    body |= {"eventTime": body.pop("firstTimestamp"), "series": {"lastObservedTime": body.pop("lastTimestamp")}}
    assert story.wait(60).record(job)["causes"][0]["message"] == 'secret "hub" not found'


@pytest.mark.parametrize("change", [{"type": "Normal"}, {"involvedObject": {"kind": "Pod", "name": "p", "uid": "old"}}])
def test_a_normal_event_or_a_namesakes_explains_nothing(story, change):
    job, _, sent = mounting(story)
    sent["object"] |= change
    assert story.wait(600).answer(job) == ["Progressing"]


def test_it_may_come_before_its_pod(story):
    job, _, _ = mounting(story)
    story.events.reverse()
    assert story.wait(60).answer(job) == ["Progressing", "p FailedMount"]


def test_it_counts_at_once_if_the_root_is_degraded_anyway(story):
    job, _, _ = mounting(story)
    story.pod("q", job).pending("ErrImagePull")
    assert (story.answer(job), story.record(job)["causes_total"]) == (
        ["Degraded", "q ErrImagePull", "p FailedMount"],
        2,
    )


def test_a_long_download_is_not_blamed_on_a_mount_that_has_since_worked(story):
    job, pod, _ = mounting(story)
    story.wait(5)
    pod.set(status={"initContainerStatuses": [{"name": "fetch", "state": {"running": {"startedAt": at(5)}}}]})
    assert [data["causes"] for data in story.wait(600).told(job)] == [[]]


@pytest.mark.parametrize(
    ("kind", "lacking", "whole"),
    [
        ("Job", {}, {"active": 1}),
        ("StatefulSet", {"replicas": 0}, {"replicas": 1}),
        ("DaemonSet", {"desiredNumberScheduled": 1}, {"currentNumberScheduled": 1}),
        ("PyTorchJob", {}, {"replicaStatuses": {"Master": {"active": 1}}}),
    ],
)
def test_a_refused_pod_explains_a_controller_while_it_lacks_pods(story, kind, lacking, whole):
    root = story.add(kind, "x", spec={"replicas": 1}, status=lacking)
    root.warn("FailedCreate", QUOTA)
    assert story.wait(60).answer(root) == ["Progressing", "x FailedCreate"]
    assert story.answer(root.set(status=whole)) == ["Progressing"]
    # The old Event is not to blame for an ordinary moment without a Pod.
    story.wait(600)
    root.status.clear()
    assert story.answer(root.set(status=lacking)) == ["Progressing"]


def test_a_new_event_for_each_retry_does_not_restart_the_minute(story):
    job = story.add("Job", "train")
    for pause in (10, 20, 29):
        job.warn("FailedCreate", QUOTA)
        story.wait(pause)
    assert story.answer(job) == ["Progressing"]
    assert story.wait(1).answer(job) == ["Progressing", "train FailedCreate"]


def test_an_event_about_a_secret_is_not_kept(story):
    sent = story.add("Job", "train").warn("FailedCreate", QUOTA)
    assert route(encode_json(sent), received=START)
    sent["object"]["involvedObject"] |= {"apiVersion": "v1", "kind": "Secret"}
    assert route(encode_json(sent), received=START) == []


def test_a_refusal_rises_to_the_top_and_a_replica_sets_is_told_once(story):
    owner = story.add("JobSet", "set")
    story.add("Job", "one", owner).warn("FailedCreate", QUOTA)
    web = story.add("Deployment", "web", **replicas(1, 0))
    refused = {"conditions": [condition("ReplicaFailure", reason="FailedCreate")]}
    story.add("ReplicaSet", "web-abc", web, status=refused).warn("FailedCreate", QUOTA)
    story.wait(60)
    assert story.answer(owner) == ["Progressing", "one FailedCreate"]
    assert story.answer(web) == ["Progressing", "web-abc FailedCreate"]


def test_the_pod_names_its_claim_until_that_is_bound(story):
    claim = story.add("PersistentVolumeClaim", "data", status={"phase": "Pending"})
    job = story.add("Job", "train", status={"active": 1})
    unscheduled = condition("PodScheduled", "False", reason="Unschedulable", message="0/3 nodes are available")
    pod = story.pod("p", job, "", {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]})
    pod.set(status={"phase": "Pending", "conditions": [unscheduled]})
    assert story.record(job)["causes"][0]["message"] == "0/3 nodes are available"

    claim.warn("ProvisioningFailed", "no such class")
    said = "PersistentVolumeClaim data is not bound (ProvisioningFailed: no such class). 0/3 nodes are available"
    assert story.wait(60).record(job)["causes"][0]["message"] == said
    assert story.answer(claim) == ["Progressing", "data ProvisioningFailed"]
    claim.set(status={"phase": "Bound"})
    assert story.record(job)["causes"][0]["message"] == "0/3 nodes are available"


@pytest.mark.parametrize(
    ("probe", "delay", "reason", "is_named"),
    [
        ("Liveness", 60, "Error", True),
        ("Startup", 0, "Error", True),
        ("Liveness", 61, "Error", False),
        ("Liveness", 5, "OOMKilled", False),
        ("Readiness", 5, "Error", False),
    ],
)
def test_an_exit_soon_after_a_failed_probe_names_it(story, probe, delay, reason, is_named):
    web, _, (pod,) = story.service()
    story.wait(1000)
    pod.warn("Unhealthy", f"{probe} probe failed: timeout", "app")
    story.wait(delay)
    pod.restart(137, reason)
    (crash,) = story.told(web, "container.failed")
    assert (
        crash["cause"]["message"] == "exit code 137" + is_named * f", after its {probe.lower()} probe failed: timeout"
    )


def test_last_weeks_events_do_not_explain_today(story):
    db, _, (pod,) = story.service("StatefulSet")
    db.warn("FailedCreate", QUOTA), pod.warn("Unhealthy", "Startup probe failed: refused", "app")
    story.wait(7 * 86400)
    pod.ready(False), db.set(spec={"replicas": 3}, status={"readyReplicas": 0})
    assert story.wait(90).answer(db) == ["Degraded", "web-0 NotReady"]


def test_a_list_from_kubectl_is_explained_as_far_as_its_own_times_prove(story):
    job, pod, _ = mounting(story)
    web, _, (server,) = story.service()
    story.wait(10), server.ready(False), web.set(**replicas(1, 0))
    for pause, answers in ((30, [[], []]), (60, [["FailedMount"], ["NotReady"]])):
        story.wait(pause), pod.warn("FailedMount", "again")
        items = list({one["object"]["metadata"]["uid"]: one["object"] for one in story.events}.values())
        current = Replayed([{"apiVersion": "v1", "kind": "List", "items": items}]).current.values()
        causes = {one["resource"]["name"]: [cause["reason"] for cause in one["causes"]] for one in current}
        assert [causes[job.name], causes[web.name]] == answers
