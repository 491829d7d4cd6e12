"""A job that Kueue can never admit."""

import pytest

from tests.diagnosis.story import cases, condition

pytestmark = pytest.mark.usefixtures("recoveries")

NO_FLAVOR = "couldn't assign flavors to pod set main: "
TOO_LARGE = "insufficient quota for nvidia.com/gpu in flavor a100, request > maximum capacity (16 > 8)"
FULL = "insufficient unused quota for nvidia.com/gpu in flavor h100, 8 more needed"
NO_QUEUE = "LocalQueue research doesn't exist"


def refusal(message, seconds=0):
    return condition("QuotaReserved", "False", seconds, reason="Pending", message=message)


@pytest.mark.sampled(30)
@cases(
    "message, seconds, health, code",
    {
        "no such queue": (NO_QUEUE, 120, "Degraded", "NeverAdmissible"),
        "the queue may be on its way": (NO_QUEUE, 119, "Suspended", "NeverAdmissible"),
        "too large": (NO_FLAVOR + TOO_LARGE, 120, "Degraded", "NeverAdmissible"),
        "the queue is full": (NO_FLAVOR + FULL, 3600, "Suspended", "Queued"),
        "another flavor is only full": (f"{NO_FLAVOR}{TOO_LARGE}, {FULL}", 3600, "Suspended", "Queued"),
        "the queue is inactive": ("ClusterQueue gpus is inactive", 3600, "Suspended", "Queued"),
    },
)
def test_the_answer(story, message, seconds, health, code):
    job, _ = story.queued(refusal(message))
    assert (story.wait(seconds).record(job)["health"], *story.cause(job, "code")) == (health, code)


def test_it_waits_its_turn_once_the_queue_is_there(story):
    job, workload = story.queued(refusal(NO_QUEUE))
    story.wait(200), workload.set(status={"conditions": [refusal(NO_FLAVOR + FULL)]})
    assert story.wait(600).healths(job) == ["Suspended", "Degraded", "Suspended"]


def test_it_is_not_said_to_wait_in_a_queue_that_will_never_take_it(story):
    job, _ = story.queued(refusal(NO_QUEUE))
    assert story.wait(120).cause(job, "hint", "subject") == (None, {"kind": "LocalQueue", "name": "research"})


@pytest.mark.parametrize(("ending", "health"), [("Complete", "Succeeded"), ("Failed", "Failed")])
def test_a_job_that_has_ended_stays_so(story, ending, health):
    job, _ = story.queued(refusal(NO_QUEUE))
    job.set(spec={"suspend": False}, status={"conditions": [condition(ending, "True", 0)]})
    assert story.wait(600).record(job)["health"] == health
