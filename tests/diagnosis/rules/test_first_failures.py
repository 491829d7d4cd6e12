"""Among ranks that restart in place, only the first exit tells why."""

import pytest

from tests.diagnosis.story import FAILED, cases, condition


@pytest.mark.parametrize("crashed_yesterday", [False, True])
def test_ranks_that_loop_in_place_are_explained_by_the_first_exit(story, crashed_yesterday):
    job, pods = story.training(3, restartPolicy="OnFailure")
    if crashed_yesterday:
        story.wait(50), pods[1].restart(), story.wait(86400)
    story.wait(100), pods[2].restart(134)
    for _ in range(3):
        story.wait(10)
        for pod in pods:
            pod.restart(ready=False).pending("CrashLoopBackOff")
    for health in ("Degraded", "Failed"):
        record = story.record(job)
        first = record["causes"][0]
        assert (record["health"], first["name"], first["exit_code"], record["causes_total"]) == (
            health,
            "rank-2",
            134,
            3,
        )
        story.wait(3600), job.set(status={"conditions": [condition("Failed")]})


def test_a_crash_that_the_job_got_over_is_not_blamed_for_a_lost_node(story):
    node = story.node("node-1")
    job, (_, rank) = story.training(restartPolicy="OnFailure")
    rank.crash_after(100), story.wait(300), node.ready("Unknown")
    assert story.answer(job) == ["Degraded", "rank-0 NodeNotReady"]


@cases("seconds, first", {"at once": (5, "rank-1"), "hours later": (7200, "sft")})
def test_a_job_that_fails_after_one_restart_is_explained_by_it_only_soon_after(story, seconds, first):
    job, (_, rank) = story.training(restartPolicy="OnFailure")
    rank.crash_after(100), story.wait(seconds), job.set(status=FAILED)
    assert story.cause(job, "name") == (first,)


@cases("name", {"another rank": "rank-2", "its namesake": "rank-0"})
def test_yesterdays_crash_does_not_lead_another_trouble(story, name):
    job, (first, _) = story.training(restartPolicy="OnFailure")
    story.wait(100), first.restart(), story.wait(86400)
    if name == first.name:
        first.terminate().delete()
    story.wait(1).pod(name, job).pending("ErrImagePull", message="not found")
    assert story.wait(5).answer(job) == ["Degraded", f"{name} ErrImagePull"]
