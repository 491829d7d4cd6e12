"""A job that Kueue has admitted, and that stays suspended."""

import pytest

from tests.diagnosis.story import cases, condition

pytestmark = pytest.mark.usefixtures("recoveries")

ADMITTED = [condition("QuotaReserved", "True", 0), condition("Admitted", "True", 0)]
REMOTE = {"name": "multikueue", "state": "Ready", "message": 'The workload got reservation on "worker1"'}


@cases(
    "more, status, seconds, health",
    {
        "for minutes": ([], {}, 120, "Degraded"),
        "for a moment": ([], {}, 119, "Suspended"),
        "in another cluster": ([], {"clusterName": "worker1"}, 600, "Suspended"),
        "in another cluster, by its check": ([], {"admissionChecks": [REMOTE]}, 600, "Suspended"),
        "it is being evicted": ([condition("Evicted", "True", 0, reason="Preempted")], {}, 600, "Suspended"),
        "it has finished": ([condition("Finished", "True", 0, reason="Succeeded")], {}, 600, "Suspended"),
    },
)
def test_the_health(story, more, status, seconds, health):
    job, _ = story.queued(*ADMITTED, *more, **status)
    assert story.wait(seconds).record(job)["health"] == health


def test_it_names_the_workload_until_the_job_starts(story):
    job, _ = story.queued(*ADMITTED)
    assert story.wait(200).answer(job) == ["Degraded", "job-train AdmittedButSuspended"]
    job.set({"suspend": False}, {"active": 1, "conditions": []})
    assert story.answer(job) == ["Progressing"]


def test_a_long_wait_in_the_queue_does_not_count(story):
    job, workload = story.queued()
    story.wait(3600), workload.set(status={"conditions": [condition("Admitted", "True", 3600)]}), story.wait(2)
    job.set({"suspend": False}, {"active": 1, "conditions": []})
    assert story.wait(600).healths(job) == ["Suspended", "Progressing"]


def test_a_job_that_is_suspended_before_its_eviction_is_seen(story):
    job, workload = story.queued(*ADMITTED)
    job.set({"suspend": False}, {"active": 1, "conditions": [condition("Suspended", "False", 0)]}), story.wait(3600)
    job.set({"suspend": True}), story.wait(1)
    job.set(status={"active": 0, "conditions": [condition("Suspended", "True", story.now)]}), story.wait(1)
    workload.set(status={"conditions": [condition("Evicted", "True", story.now, reason="Preempted")]})
    assert "Degraded" not in story.wait(600).healths(job)
