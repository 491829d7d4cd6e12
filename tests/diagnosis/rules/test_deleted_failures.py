"""Deleting a failed Pod is not a recovery."""

import pytest

from tests.diagnosis.story import CUDA_OOM, FAILED, PEER_LOST, cases

pytestmark = pytest.mark.usefixtures("recoveries")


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


def test_a_log_that_comes_after_the_deletion_explains_it(story):
    job, (rank,) = story.training(1)
    rank.fail(), story.wait(1), rank.terminate().delete(), story.wait(1), rank.log(CUDA_OOM)
    assert (story.record(job)["health"], *story.cause(job, "signature", "gone")) == (
        "Degraded",
        "CudaOutOfMemory",
        True,
    )


def test_a_deleted_rank_that_only_lost_a_peer_does_not_lead(story):
    job, ranks = story.training()
    for rank, error in zip(ranks, (PEER_LOST, CUDA_OOM), strict=True):
        story.wait(1), rank.fail().log(error)
    for rank in ranks:
        rank.terminate().delete()
    assert story.cause(job, "name") == ("rank-1",)


def test_the_rank_that_is_deleted_first_did_not_fail_first(story):
    job, ranks = story.training()
    story.wait(100), ranks[1].fail(), story.wait(5), ranks[0].fail()
    for rank in ranks:
        rank.terminate().delete()
    assert story.cause(job, "name") == ("rank-1",)


def test_a_replacement_that_is_first_seen_failing_ends_it(story):
    job, (rank,) = story.training(1)
    rank.fail(), story.wait(5), rank.terminate().delete(), story.wait(5)
    story.pod("next", job).pending("ErrImagePull").run()
    assert story.answer(job) == ["Healthy"]
