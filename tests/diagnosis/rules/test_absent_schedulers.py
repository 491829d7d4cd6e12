"""A Pod that no scheduler has responded to."""

import pytest

from tests.diagnosis.story import cases, condition

pytestmark = pytest.mark.usefixtures("recoveries")


def new_pod(story, owner, **spec):
    return story.pod("p", owner, "", spec).set(status={"phase": "Pending"})


@pytest.mark.sampled(30)
@cases(
    "spec, seconds, answer",
    {
        "the default scheduler": ({}, 120, ["Degraded", "p SchedulerSilent"]),
        "not for long": ({}, 119, ["Progressing"]),
        "another may keep a queue": ({"schedulerName": "volcano"}, 120, ["Progressing", "p SchedulerSilent"]),
        "a gate": ({"schedulingGates": [{"name": "example.com/gate"}]}, 120, ["Progressing", "p SchedulingGated"]),
        "it names its Node": ({"nodeName": "node-1"}, 120, ["Progressing"]),
    },
)
def test_the_answer(story, spec, seconds, answer):
    new_pod(story, job := story.job(), **spec)
    assert story.wait(seconds).answer(job) == answer


def test_a_misspelt_scheduler_is_named_and_becomes_stuck(story):
    new_pod(story, job := story.job(), schedulerName="vulcano")
    assert story.wait(1200).cause(job, "subject") == ({"kind": "Scheduler", "name": "vulcano"},)
    assert story.record(job)["stuck"]


@cases("word", {"placed": lambda pod: pod.set({"nodeName": "node-1"}), "refused": lambda pod: pod.unschedulable()})
def test_any_word_ends_it(story, word):
    pod = new_pod(story, job := story.job())
    story.wait(200), word(pod)
    assert story.healths(job) == ["Progressing", "Degraded", "Progressing"]


def test_the_wait_of_a_pod_whose_gate_was_lifted_is_no_silence(story):
    pod = new_pod(story, job := story.job(), schedulingGates=[{"name": "example.com/gate"}])
    pod.set(status={"conditions": [condition("PodScheduled", "False", 0, reason="SchedulingGated")]})
    story.wait(600), pod.set({"schedulingGates": []})
    assert story.wait(5).healths(job) == ["Progressing"]
