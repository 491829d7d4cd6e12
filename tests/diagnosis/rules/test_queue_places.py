"""A queued job's queue and place."""

import pytest

from tests.diagnosis.story import cases, condition

pytestmark = pytest.mark.usefixtures("recoveries")

FULL = condition("QuotaReserved", "False", 0, reason="Pending", message="insufficient unused quota")
PLACE = "It is number 3 there."
WAITS = "It waits in the LocalQueue research."


@cases(
    "conditions, place, hint",
    {
        "only the queue is known": ([FULL], "", WAITS),
        "its place is known": ([FULL], PLACE, f"{WAITS} {PLACE}"),
        "Kueue has not tried it": ([], PLACE, f"{WAITS} {PLACE}"),
    },
)
def test_the_hint(story, conditions, place, hint):
    job, workload = story.queued(*conditions)
    if place:
        workload.evidence("Queue", message=place)
    assert story.cause(job, "code", "hint", "subject") == ("Queued", hint, {"kind": "LocalQueue", "name": "research"})


def test_moving_up_is_no_news(story):
    job, workload = story.queued(FULL)
    told = len(story.told(job))
    workload.evidence("Queue", message=PLACE), story.wait(60), workload.evidence("Queue", message="It is number 2.")
    assert (len(story.told(job)), story.cause(job, "hint")) == (told, (f"{WAITS} It is number 2.",))


def test_an_admitted_job_has_no_place(story):
    job, workload = story.queued(FULL)
    workload.evidence("Queue", message=PLACE).set(status={"conditions": [condition("Admitted", "True", 0)]})
    assert story.answer(job) == ["Suspended"]
