"""A CronJob is explained by its last run."""

import pytest

from tests.diagnosis.story import at, condition


def start(story, cron, name):
    cron.set(status={"active": [{"name": name}], "lastScheduleTime": at(story.now)})
    job = story.add("Job", name, cron, status={"active": 1})
    pod = story.pod(f"{name}-0", job).run()
    story.wait(100)
    return job, pod


def end(cron, job, outcome):
    job.set(status={"active": 0, "conditions": [condition(outcome)]})
    cron.set(status={"active": []} | ({"lastSuccessfulTime": at(cron.story.now)} if outcome == "Complete" else {}))
    cron.story.wait(3600)


@pytest.fixture
def cron(story):
    return story.add("CronJob", "nightly", status={"lastScheduleTime": at(-200), "lastSuccessfulTime": at(-100)})


def test_it_is_degraded_from_a_failed_run_until_one_succeeds(story, cron):
    job, pod = start(story, cron, "first")
    pod.fail(137, "OOMKilled"), end(cron, job, "Failed")
    assert story.cause(cron, "name", "code", "log", "gone") == ("first-0", "OOMKilled", "current", None)
    pod.delete(), job.delete()
    job, pod = start(story, cron, "second")
    assert story.cause(cron, "name", "code", "log", "gone") == ("first-0", "OOMKilled", None, True)
    pod.succeed(), end(cron, job, "Complete")
    assert story.healths(cron) == ["Healthy", "Degraded", "Healthy"]


def test_the_latest_failure_explains_it(story, cron):
    for name, reason in (("first", "OOMKilled"), ("second", "Error")):
        job, pod = start(story, cron, name)
        pod.fail(137, reason), end(cron, job, "Failed")
    assert story.answer(cron) == ["Degraded", "second-0 ContainerFailed"]


def test_a_failed_attempt_of_a_run_that_succeeds_is_quiet(story, cron):
    job, pod = start(story, cron, "first")
    pod.fail(), story.wait(10).pod("retry", job).run().succeed(), end(cron, job, "Complete")
    assert story.healths(cron) == ["Healthy"]


def test_a_run_that_passed_its_deadline_keeps_it_degraded_too(story, cron):
    job, pod = start(story, cron, "first")
    pod.terminate().delete(), end(cron, job, "Failed"), start(story, cron, "second")
    assert story.healths(cron) == ["Healthy", "Degraded"]


def test_an_earlier_runs_pod_does_not_explain_a_run_that_passed_its_deadline(story, cron):
    job, pod = start(story, cron, "first")
    pod.fail(137, "OOMKilled"), end(cron, job, "Failed")
    job, pod = start(story, cron, "second")
    pod.terminate().delete(), end(cron, job, "Failed")
    assert story.cause(cron, "name") != ("first-0",)
