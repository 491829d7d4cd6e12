"""The Warning Events of a root, and of the objects between it and its Pods."""

import pytest

from statusflow.model.wire import encode_json
from tests.diagnosis.story import QUOTA, WEBHOOK_DOWN, cases, condition, replicas
from tests.support.objects import START
from tests.support.stages import route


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


def test_last_weeks_events_do_not_explain_today(story):
    db, _, (pod,) = story.service("StatefulSet")
    db.warn("FailedCreate", QUOTA), pod.warn("Unhealthy", "Startup probe failed: refused", "app")
    story.wait(7 * 86400)
    pod.ready(False), db.set(spec={"replicas": 3}, status={"readyReplicas": 0})
    assert story.wait(90).answer(db) == ["Degraded", "web-0 NotReady"]


def waiting(story):
    return story.add("RayJob", "j", status={"jobDeploymentStatus": "Initializing"})


@cases(
    "message, repeated_for, health, code",
    {
        "any warning": ("no such runtime", 30, "Progressing", "WarningEvent"),
        "an error, once": (WEBHOOK_DOWN, 0, "Progressing", "WebhookUnavailable"),
        "an error that recurs": (WEBHOOK_DOWN, 30, "Degraded", "WebhookUnavailable"),
    },
)
def test_it_explains_a_root_that_has_waited_a_minute_without_pods(story, message, repeated_for, health, code):
    job = waiting(story)
    story.wait(repeated_for), job.warn("SyncFailed", message, since=0)
    assert story.wait(59 - repeated_for).answer(job) == ["Progressing"]
    assert (story.wait(1).answer(job), story.cause(job, "code")) == ([health, "j SyncFailed"], (code,))


def test_beside_a_pod_it_counts_only_once_the_root_is_stuck(story):
    job = waiting(story)
    story.pod("p", job).pending(), job.warn("SyncFailed", "no such runtime")
    assert story.wait(899).answer(job) == ["Progressing"]
    assert story.wait(1).answer(job) == ["Progressing", "j SyncFailed"]


@cases(
    "warn",
    {
        "a conflict": lambda story, job: job.warn("UpdateFailed", "the object has been modified; please try again"),
        "an autoscaler's": lambda story, job: story.add("HorizontalPodAutoscaler", "h", job).warn(
            "FailedGetResourceMetric", "none"
        ),
    },
)
def test_what_an_ordinary_start_warns_of_explains_nothing(story, warn):
    job = waiting(story)
    warn(story, job)
    assert story.wait(600).answer(job) == ["Progressing"]


def test_a_probe_that_failed_while_an_old_pod_stopped_does_not_explain_a_stuck_rollout(story):
    web, maker, (old,) = story.service()
    story.wait(1000), old.terminate().warn("Unhealthy", "Readiness probe failed: refused", "app"), old.delete()
    web.set(**replicas(1, 0)), story.pod("new", maker).pending()
    assert story.wait(900).answer(web) == ["Progressing", "web ReplicasUnavailable"]
