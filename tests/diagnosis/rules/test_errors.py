"""A root is Degraded after a minute if waiting cannot fix its cause."""

import pytest

from tests.diagnosis.story import QUOTA, WEBHOOK_DOWN, cases, condition

POLICY = {"kind": "Webhook", "name": "policy.example.com"}


@cases(
    "message, health, code, subject",
    {
        "a webhook is down": (WEBHOOK_DOWN, "Degraded", "WebhookUnavailable", POLICY),
        "a webhook denies": (
            'admission webhook "policy.example.com" denied the request',
            "Degraded",
            "WebhookDenied",
            POLICY,
        ),
        "invalid": ('Pod "x" is invalid: spec.containers: Required value', "Degraded", "Invalid", None),
        "forbidden": ('pods "x" is forbidden: violates PodSecurity', "Degraded", "Invalid", None),
        "a quota": (QUOTA, "Progressing", "QuotaExceeded", {"kind": "ResourceQuota", "name": "gpus"}),
        "anything else": ("etcdserver: request timed out", "Progressing", "FailedCreate", None),
    },
)
@pytest.mark.parametrize("told_by", ["an Event", "a ReplicaSet", "a Deployment"])
def test_a_refusal_to_create_a_pod(story, told_by, message, health, code, subject):
    refused = {"conditions": [condition("ReplicaFailure", "True", 0, reason="FailedCreate", message=message)]}
    root = story.add("StatefulSet" if told_by == "an Event" else "Deployment", "web", spec={"replicas": 1})
    if told_by == "an Event":
        root.warn("FailedCreate", message)
    elif told_by == "a ReplicaSet":
        story.add("ReplicaSet", "web-abc", root, status=refused)
    else:
        root.set(status=refused)
    assert story.wait(59).healths(root) == ["Progressing"]
    assert (story.wait(1).record(root)["health"], *story.cause(root, "code", "subject")) == (health, code, subject)


@cases(
    "message, repeated_for, health",
    {
        "a ConfigMap stays missing": ('configmap "conf" not found', 30, "Degraded"),
        "a ConfigMap may have come since": ('configmap "conf" not found', 29, "Progressing"),
        "a mount is denied": ("mount.nfs: access denied by server", 30, "Degraded"),
        "a volume is slow": ("timed out waiting for the condition", 30, "Progressing"),
    },
)
def test_an_event_on_a_pod_must_be_an_error_and_be_repeated(story, message, repeated_for, health):
    job = story.job()
    pod = story.pod("p", job).pending()
    story.wait(repeated_for), pod.warn("FailedMount", message, since=0)
    assert story.wait(60).answer(job) == [health, "p FailedMount"]
    pod.run()
    assert story.answer(job) == ["Progressing"]


def test_one_refusal_is_over_once_an_ordered_stateful_set_has_created_a_pod(story):
    db = story.add("StatefulSet", "db", spec={"replicas": 3}, status={"observedGeneration": 1})
    db.warn("FailedCreate", WEBHOOK_DOWN), story.wait(1)
    story.pod("db-0", db).run(ready=False), db.set(status={"replicas": 1})
    assert story.wait(120).answer(db) == ["Progressing"]


def test_an_error_lasts_until_the_pod_gets_further_although_its_events_stop(story):
    job = story.job()
    pod = story.pod("p", job).pending()
    story.wait(30), pod.warn("FailedMount", 'configmap "conf" not found', since=0)
    assert story.wait(720).record(job)["health"] == "Degraded"
    pod.run()
    assert story.record(job)["health"] == "Progressing"


@cases(
    "reason, since, seconds, health",
    {
        "a mount keeps failing": ("FailedMount", 0, 540, "Degraded"),
        "a network keeps failing": ("FailedCreatePodSandBox", 0, 540, "Degraded"),
        "it may get over it": ("FailedMount", 0, 500, "Progressing"),
        "it failed once, and the pull is slow": ("FailedMount", 60, 800, "Progressing"),
    },
)
def test_a_node_that_cannot_set_a_pod_up(story, reason, since, seconds, health):
    job = story.job()
    pod = story.pod("p", job).pending()
    story.wait(60), pod.warn(reason, "rpc error", since=since)
    if since == 0:
        story.wait(seconds), pod.warn(reason, "rpc error", since=since)
    assert story.wait(seconds if since else 0).record(job)["health"] == health


def test_a_mount_that_failed_for_a_while_is_not_blamed_for_a_slow_pull(story):
    job = story.job()
    pod = story.pod("p", job).pending()
    story.wait(60), pod.warn("FailedMount", "rpc error", since=0), story.wait(10)
    pod.set(status={"conditions": [*pod.status["conditions"], condition("PodReadyToStartContainers", "True", 70)]})
    assert story.wait(800).healths(job) == ["Progressing"]
