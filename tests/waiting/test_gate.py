"""A wait never ends on the state from before the edit."""

import pytest

from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.records.lossless import Lossless
from statusflow.waiting.gate import Gate, Goal
from tests.diagnosis.story import Story, at, condition, replicas
from tests.support.objects import START


@pytest.fixture
def story():
    return Story()


def record_of(story, thing):
    return Lossless.convert(story.record(thing), wire.Record)


def judge(story, thing, **goal):
    """Gives what one gate makes of the thing, each time that it is called."""
    gate = Gate(Goal(**goal))
    return lambda: gate.judge(record_of(story, thing), story.now)[0].value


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


@pytest.mark.slow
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


def test_an_edit_that_fixes_nothing_says_how_long_it_has_and_fails_once_the_rollout_has_stopped(story):
    web, maker, _ = story.service()
    story.pod("web-abc-1", maker).pending("ErrImagePull"), web.set(**replicas(2, 1)), story.wait(300)
    gate = Gate(Goal(edited_at=START + 300, timeout=600))

    def after(seconds):
        story.wait(seconds)
        return gate.judge(record_of(story, web), story.now)

    assert after(0).words.endswith("(as before the edit, so the edit has until the timeout of 10 min to fix it)")
    assert after(100).outcome.value == "waiting"
    web.set(status={"conditions": [condition("Progressing", "False", reason="ProgressDeadlineExceeded")]})
    assert [after(seconds).outcome.value for seconds in (0, 59, 1)] == ["waiting", "waiting", "failed"]


@pytest.mark.parametrize("breaks_before_the_wait", [False, True])
def test_a_bad_fix_of_a_stateful_set_fails_by_its_pods_revision(story, breaks_before_the_wait):
    def revision(name):
        db.set(**replicas(1, 0)).set(status={"updateRevision": name})
        return story.pod("db-0", db, labels={"controller-revision-hash": name})

    db = story.add("StatefulSet", "db", **replicas(1, 0), generation=1)
    old = revision("db-a").pending("ErrImagePull")
    story.wait(300), db.set(status={"updateRevision": "db-b"})
    outcome = judge(story, db, edited_at=START + 300)
    if not breaks_before_the_wait:
        assert (outcome(), story.wait(100) and outcome()) == ("waiting", "waiting")

    story.wait(1), revision("db-b").pending("ErrImagePull"), old.delete()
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


@pytest.mark.parametrize("foreground", [False, True])
@pytest.mark.parametrize(
    ("type", "expected"), [("Complete", ("passed", "Succeeded", [])), ("Failed", ("failed", "Failed", ["OOMKilled"]))]
)
def test_a_job_that_is_removed_at_once_keeps_its_outcome(story, type, expected, foreground):
    job = story.add("Job", "train", status={"active": 1}, generation=1)
    if type == "Failed":
        story.pod("train-0", job).fail(137, "OOMKilled")
    job.set(status={"active": 0, "conditions": [condition(type)]})
    job.set(deletionTimestamp=at(0), generation=2) if foreground else job.delete()

    outcome, _, record, _ = Gate(Goal(generation=1, is_by_uid=True)).judge(record_of(story, job), story.now)
    assert (outcome.value, record.value.health, [cause.reason for cause in record.value.causes]) == expected


def test_the_outcome_of_an_earlier_run_or_generation_does_not_count(story):
    job = story.add("Job", "train", status={"conditions": [condition("Complete")]}, generation=1)
    story.wait(10), job.delete()
    assert judge(story, job, started_at=START + 5)() == "passed"
    assert judge(story, job, started_at=START + 11)() == "waiting"
    assert judge(story, job, is_by_uid=True, generation=2)() == "failed"


@pytest.mark.parametrize(
    ("then", "started", "steady", "expected"),
    [
        ("scaled", 0, 0, "passed"),
        ("deleted", 0, 0, "passed"),
        ("broken", 0, 0, "waiting"),
        ("scaled", 6, 0, "waiting"),
        ("scaled", 0, 6, "waiting"),
    ],
)
def test_health_that_came_and_went_between_two_looks(story, then, started, steady, expected):
    web = story.add("Deployment", "web", **replicas(1, 0), generation=1)
    gate = Gate(Goal(started_at=START + started))
    assert gate.judge(record_of(story, web), story.now).outcome.value == "waiting"
    story.wait(5), web.set(**replicas(1, 1)), story.wait(5)
    web.delete() if then == "deleted" else web.set(**replicas(2, 1))
    if then == "broken":
        story.pod("web-1", story.add("ReplicaSet", "web-abc", web, **replicas(2, 1))).pending("ErrImagePull")
    assert gate.judge(record_of(story, web), story.now, START + steady).outcome.value == expected


def test_a_decision_by_the_clock_says_when_its_time_was_over(story):
    model = story.add("InferenceService", "iris", status={"conditions": [condition("Ready")]}, generation=4)
    gate = Gate(Goal(generation=4))
    gate.judge(record_of(story, model), 100)
    assert gate.judge(record_of(story, model), 130).due == 115


@pytest.mark.parametrize(("then", "expected"), [("scaled", "waiting"), ("deleted", "failed")])
def test_beside_other_targets_a_health_that_has_passed_does_not_count(story, then, expected):
    web = story.add("Deployment", "web", **replicas(1, 1), generation=1)
    outcome = judge(story, web, started_at=START, must_last=True)
    assert outcome() == "passed"
    story.wait(5), web.delete() if then == "deleted" else web.set(**replicas(2, 1))
    assert outcome() == expected


def test_a_tolerated_health_passes_once_the_controller_has_had_its_time(story):
    door = story.add("Ingress", "door")
    outcome = judge(story, door, tolerated=[Health.PROGRESSING])
    assert (outcome(), story.wait(14) and outcome(), story.wait(1) and outcome()) == ("waiting", "waiting", "passed")
    door.set(deletionTimestamp=at(15))
    assert outcome() == "waiting"
