"""What a root's children say of themselves, and what its deleted Pods said."""

from unittest.mock import ANY

import pytest

from tests.diagnosis.story import FAILED, at, cases, condition


@pytest.mark.parametrize("deleted", [False, True])
def test_the_first_of_many_ranks_to_fail_comes_first(story, deleted):
    job, ranks = story.training(30)
    story.wait(100)
    culprit = ranks.pop(7).fail(134, message="uncorrectable ECC error " + "x" * 300)
    story.wait(5)
    for rank in ranks:
        rank.fail(137, "OOMKilled")
    for rank in (culprit, *ranks) if deleted else ():
        rank.terminate().delete()
    record = story.record(job.set(status=FAILED))

    assert (len(record["causes"]), record["causes_total"]) == (10, 30)
    assert record["causes"][0] == {
        "kind": "Pod",
        "name": "rank-7",
        "reason": "ContainerFailed",
        "message": "exit code 134: uncorrectable ECC error " + "x" * 73 + " ... " + "x" * 98,
        "container": "app",
        "node": "node-8",
        "time": at(100),
        "exit_code": 134,
        "code": "GpuFailed",
        "signature": "GpuEccError",
        "fault": "infrastructure",
        "hint": ANY,
        "subject": {"kind": "Node", "name": "node-8"},
        **({"gone": True} if deleted else {"log": "current"}),
    }


@pytest.mark.parametrize(("mode", "first"), [("Indexed", "b Preempted"), ("NonIndexed", "a ContainerFailed")])
def test_time_orders_only_ranks_that_fail_together(story, mode, first):
    job = story.add("Job", "j", spec={"completionMode": mode})
    early, late = story.pod("b", job).run(), story.pod("a", job).run()
    story.wait(10)
    early.disrupt("PreemptionByScheduler")
    story.wait(10)
    late.fail()
    assert story.answer(job.set(status=FAILED))[1] == first


def test_of_the_end_of_a_log_one_line_is_quoted_and_masked(story):
    job, (rank,) = story.training(1, containers=[{"name": "app", "terminationMessagePolicy": "FallbackToLogsOnError"}])
    rank.fail(message="using swordfish\nfatal: bad token=hunter2\nbye\n")
    assert story.record(job)["causes"][0]["message"] == "exit code 1: fatal: bad token=***"


def test_a_traceback_gives_its_exception(story):
    job = story.add("Job", "j", status={"active": 1})
    frames = 20 * '  File "/app/train.py", line 3, in <module>\n    main()\n'
    story.pod("p", job).run().fail(message=f"Traceback (most recent call last):\n{frames}KeyError: 'lr'\n")
    assert story.record(job)["causes"][0]["message"] == "exit code 1: KeyError: 'lr'"


def test_a_failure_that_was_retried_hours_ago_does_not_come_first(story):
    job = story.add("Job", "j", spec={"completionMode": "Indexed", "parallelism": 2}, status={"active": 2})
    first, other = story.pod("a", job).run(), story.pod("b", job).run()
    story.wait(10)
    first.fail()
    retry = story.wait(5).pod("c", job).run()
    story.wait(36000)
    other.fail(137, "OOMKilled")
    story.wait(3)
    retry.fail(), job.set(status={"active": 0, "conditions": [condition("Failed")]})
    assert story.answer(job) == ["Failed", "b OOMKilled", "c ContainerFailed", "a ContainerFailed"]


@cases("status, answer", {"it failed": (FAILED, ["Failed", "p OOMKilled"]), "it goes on": ({}, ["Progressing"])})
def test_a_deleted_pod_explains_only_a_failure(story, status, answer):
    job = story.job()
    story.pod("p", job).run().fail(137, "OOMKilled").delete()
    assert story.answer(job.set(status=status)) == answer


@pytest.mark.slow
def test_hundreds_of_pods_are_counted_and_the_most_telling_comes_first(story):
    job = story.job(parallelism=200)
    for number in range(199):
        story.pod(f"p{number}", job).unschedulable()
    story.pod("z", job).pending("ErrImagePull")
    record = story.record(job)
    assert (record["causes"][0]["name"], len(record["causes"]), record["causes_total"]) == ("z", 10, 200)


def test_a_job_that_passes_its_deadline_is_not_blamed_on_a_failure_that_it_got_over(story):
    job = story.job()
    story.wait(10).pod("first", job).run().fail()
    retry = story.wait(10).pod("retry", job).run()
    story.wait(36000), retry.terminate().delete()
    job.set(status={"conditions": [condition("Failed", reason="DeadlineExceeded", message="Job was active too long")]})
    assert story.answer(job)[:2] == ["Failed", "train DeadlineExceeded"]
