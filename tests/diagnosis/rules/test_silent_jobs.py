"""A job that has stopped writing its log."""

import pytest

from tests.diagnosis.story import at, cases, condition, gpus

pytestmark = pytest.mark.usefixtures("recoveries")


def writes(pod):
    return pod.evidence("Output", container="app", longestPause=30)


def is_silent(pod, since=100):
    return pod.evidence("Output", container="app", longestPause=30, time=at(since))


def test_it_is_a_warning_that_becomes_stuck_and_names_the_last_to_write(story):
    job, ranks = story.training(**gpus())
    story.wait(2000), is_silent(ranks[0]), is_silent(ranks[1], 130)
    assert story.answer(job) == ["Progressing", "rank-1 LogSilent"]
    assert story.wait(900).record(job)["stuck"]


@cases(
    "then, health",
    {
        "it writes again": (lambda job, ranks: writes(ranks[0]), "Healthy"),
        "the collector takes it back": (lambda job, ranks: ranks[0].evidence("Output", container="app"), "Healthy"),
        "another rank writes": (lambda job, ranks: writes(ranks[1]), "Healthy"),
        "the Pod has done its work": (lambda job, ranks: ranks[0].succeed(), "Healthy"),
        "the job ends": (lambda job, ranks: job.set(status={"conditions": [condition("Succeeded")]}), "Succeeded"),
    },
)
def test_what_ends_the_suspicion(story, then, health):
    job, ranks = story.training(**gpus())
    story.wait(2000), is_silent(ranks[0]), then(job, ranks)
    assert story.answer(job) == [health]


def test_a_server_may_be_idle(story):
    web, _, (pod,) = story.service()
    story.wait(2000), is_silent(pod)
    assert story.wait(3600).healths(web) == ["Healthy"]
