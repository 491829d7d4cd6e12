"""A wait never ends on the state from before the edit."""

import pytest

from statusflow.model.health import Health
from statusflow.waiting.gate import Gate, Goal
from tests.diagnosis.story import Story, condition, replicas
from tests.support.objects import START


@pytest.fixture
def story():
    return Story()


def judge(story, thing, **goal):
    """Gives what one gate makes of the thing, each time that it is called."""
    gate = Gate(Goal(**goal))
    return lambda: gate.judge(story.record(thing), story.now)[0].value


def test_it_passes_only_once_the_controller_has_seen_the_edit_and_finished(story):
    web, *_ = story.service()
    outcome = judge(story, web, generation=2)
    assert outcome() == "waiting"
    web.set(generation=2)
    assert outcome() == "waiting"
    web.set(status={"observedGeneration": 2, "updatedReplicas": 0})
    assert outcome() == "waiting"
    web.set(status={"updatedReplicas": 1})
    assert outcome() == "passed"


def test_degraded_fails_after_a_grace_that_a_recovery_starts_anew(story):
    web, maker, _ = story.service()
    new, outcome, seen = story.pod("new", maker), judge(story, web), []
    web.set(**replicas(2, 1))
    for reason, pause in (("ErrImagePull", 0), ("ErrImagePull", 59), ("ContainerCreating", 0), ("ErrImagePull", 1)):
        story.wait(pause), new.pending(reason), seen.append(outcome())
    assert (set(seen), story.wait(59) and outcome(), story.wait(1) and outcome()) == ({"waiting"}, "waiting", "failed")


@pytest.mark.parametrize("flickers", [False, True])
def test_a_fix_is_not_failed_for_the_pods_that_it_replaces_nor_for_a_slow_start(story, flickers):
    web, maker, _ = story.service()
    old = [story.pod(f"web-abc-{n}", maker).run() for n in range(1 if flickers else 30)]
    story.wait(10), [pod.pending("CrashLoopBackOff") for pod in old], web.set(**replicas(30, 0)), story.wait(300)
    if flickers:
        (
            old[0].run(),
            web.set(**replicas(30, 1)),
            story.wait(5),
            old[0].pending("CrashLoopBackOff"),
            web.set(**replicas(30, 0)),
        )
    outcome, seen = judge(story, web, edited_at=START + 300), set()
    for number, pod in enumerate(old[:15]):
        seen.add(outcome())
        new = story.pod(f"web-def-{number}", maker).run(ready=False)
        story.wait(100), seen.add(outcome()), story.wait(100), seen.add(outcome()), pod.terminate().delete()
    assert seen == {"waiting"}

    new.pending("ErrImagePull")
    assert (outcome(), story.wait(60) and outcome()) == ("waiting", "failed")


@pytest.mark.parametrize(
    ("type", "healths", "expected"),
    [
        ("Failed", None, "failed"),
        ("Complete", None, "passed"),
        ("Failed", [Health.FAILED], "passed"),
        ("Complete", [Health.FAILED], "failed"),
    ],
)
def test_an_end_decides_at_once(story, type, healths, expected):
    job = story.add("Job", "train", status={"conditions": [condition(type)]}, generation=1)
    assert judge(story, job, **({"healths": healths} if healths else {}))() == expected


@pytest.mark.parametrize("observed", [None, 1, 9])
def test_a_controller_that_tells_no_generation_or_a_childs_is_given_time_to_react(story, observed):
    ready = {"conditions": [condition("Ready")], "observedGeneration": observed}
    model = story.add("InferenceService", "iris", status=ready, generation=4)
    slow, quick = judge(story, model, generation=4), judge(story, model, generation=4)
    assert (slow(), quick(), story.wait(15) and slow()) == ("waiting", "waiting", "passed")

    story.now -= 10
    model.set(status={"conditions": [condition("Ready", "Unknown")]}), story.wait(1), model.set(status=ready)
    assert quick() == "passed"


def test_a_deletion_fails_it_unless_that_was_an_earlier_namesake(story):
    job = story.add("Job", "train", status={"active": 1})
    watching = judge(story, job)
    assert watching() == "waiting"
    job.delete()
    assert [watching(), judge(story, job)(), judge(story, job, is_by_uid=True)()] == ["failed", "waiting", "failed"]
    assert judge(story, job, healths=[Health.DELETED])() == "passed"
