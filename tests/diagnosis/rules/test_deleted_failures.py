"""A controller that deletes a failed Pod has not recovered by that."""

import pytest

from tests.diagnosis.story import FAILED, cases


@pytest.mark.parametrize("end", [lambda story, job: story.pod("rank-0", job).run(), lambda story, job: job.set()])
def test_deleting_a_failed_pod_is_no_recovery(story, end):
    job, (rank,) = story.training(1)
    rank.fail()
    story.wait(5)
    rank.terminate().delete()
    assert story.wait(3600).answer(job) == ["Degraded", "rank-0 ContainerFailed"]
    end(story, job)
    assert story.answer(job) == ["Healthy"]


def looping(story, failures, **spec):
    job = story.job(**spec)
    return job, story.pod("p", job, spec={"restartPolicy": "OnFailure"}).run().crash_after(*[20] * failures)


def test_a_job_stays_degraded_between_the_deletion_of_its_looping_pod_and_its_failure(story):
    job, pod = looping(story, 3)
    pod.terminate().delete(), story.wait(30), job.set(status=FAILED)
    assert story.healths(job) == ["Progressing", "Degraded", "Failed"]
    assert story.cause(job, "name", "exit_code", "gone", "log") == ("p", 1, True, None)


@cases("failures, seconds", {"it was no loop": (2, 0), "the loop was over": (3, 100)})
def test_the_deletion_of_another_pod_is_quiet(story, failures, seconds):
    job, pod = looping(story, failures)
    story.wait(seconds), pod.terminate().delete()
    assert story.answer(job) == ["Progressing"]


def test_a_job_that_was_scaled_down_needs_no_replacement(story):
    job, pod = looping(story, 3, parallelism=2)
    story.pod("other", job).run(), job.set({"parallelism": 1}), pod.terminate().delete()
    story.wait(5), job.set(status={"active": 1, "ready": 1})
    assert story.wait(3600).answer(job) == ["Progressing"]


def test_a_pod_that_is_first_seen_terminating_is_no_replacement(story):
    job, pod = looping(story, 3)
    pod.terminate().delete(), story.wait(1).pod("next", job, deletionTimestamp="2099-01-01T00:00:00Z").pending()
    assert story.wait(5).record(job)["health"] == "Degraded"


def test_the_log_of_a_pod_that_is_being_deleted_is_not_offered(story):
    job, pod = looping(story, 3)
    pod.terminate()
    assert story.cause(job, "log", "gone") == (None, True)
