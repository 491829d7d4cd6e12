"""Failures that Kubernetes words in more ways than one."""

import pytest

from tests.support.objects import Replayed, deployment, event, owned_by, pod

OWNERS = {
    "Deployment": (deployment, {}),
    "Pod": (None, {"of": None}),
    "LLM": (None, {"of": None, "labels": {"statusflow.io/profile": "llm"}}),
    "PyTorchJob": (
        lambda: event("kubeflow.org/v1", "PyTorchJob", "sft"),
        {"of": None, "ownerReferences": owned_by("kubeflow.org/v1", "PyTorchJob", "sft")},
    ),
}


@pytest.mark.parametrize("owner", OWNERS)
@pytest.mark.parametrize("error", ["ErrImagePull", "RegistryUnavailable", "SignatureValidationFailed"])
def test_a_pull_that_fails_again_and_again_is_told_once(owner, error):
    root, placed = OWNERS[owner]
    cycle = [pod(waiting=reason, at=10 * n, **placed) for n, reason in enumerate([error, "ImagePullBackOff"] * 6)]

    (told,) = Replayed([cycle[0], *([root()] if root else []), *cycle[1:]]).changes
    assert (told["data"]["health"], told["data"]["causes"][0]["reason"]) == ("Degraded", error)


def state(*events):
    (record,) = Replayed(events).current.values()
    return record["health"], record["reason"]


@pytest.mark.parametrize(
    ("reason", "health"),
    [
        ("FailedGetContainerResourceMetric", "Degraded"),
        ("AmbiguousSelector", "Degraded"),
        ("InvalidMetricSourceType", "Degraded"),
        ("ScalingDisabled", "Healthy"),
    ],
)
def test_an_autoscaler_that_is_not_active(reason, health):
    conditions = [
        {"type": "AbleToScale", "status": "True", "reason": "SucceededGetScale"},
        {"type": "ScalingActive", "status": "False", "reason": reason},
    ]
    autoscaler = event("autoscaling/v2", "HorizontalPodAutoscaler", "web", status={"conditions": conditions})
    assert state(autoscaler) == (health, reason if health == "Degraded" else "Available")


def test_a_cron_job_that_has_run_and_never_succeeded_says_so():
    def cron_job(**status):
        return event("batch/v1", "CronJob", "nightly", status=status)

    scheduled = "2026-03-02T09:00:00Z"
    assert state(cron_job()) == ("Healthy", "Scheduled")
    assert state(cron_job(lastScheduleTime=scheduled, active=[{"name": "nightly-1"}])) == ("Healthy", "Scheduled")
    assert state(cron_job(lastScheduleTime=scheduled)) == ("Degraded", "NeverSucceeded")
    assert state(cron_job(lastScheduleTime=scheduled, lastSuccessfulTime=scheduled)) == ("Healthy", "Scheduled")
