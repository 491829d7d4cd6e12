"""Every unhealthy root has a cause."""

from tests.diagnosis.story import FAILED, cases, condition, replicas

LATE = condition("Progressing", "False", 0, reason="ProgressDeadlineExceeded", message="timed out")


@cases(
    "kind, status, answer, message",
    {
        "a Job's failure": (
            "Job",
            {"conditions": [condition("Failed", reason="DeadlineExceeded", message="too long")]},
            ["Failed", "x DeadlineExceeded"],
            "too long",
        ),
        "a Deployment's deadline": (
            "Deployment",
            {"conditions": [LATE]},
            ["Degraded", "x ProgressDeadlineExceeded"],
            "timed out",
        ),
        "a Workflow's failure": (
            "Workflow",
            {"phase": "Error", "message": "no template"},
            ["Failed", "x WorkflowFailed"],
            "no template",
        ),
    },
)
def test_a_failure_field_comes_before_an_event(story, kind, status, answer, message):
    root = story.add(kind, "x", status=status)
    root.warn("SyncFailed", "something else")
    assert (story.answer(root), story.cause(root, "kind", "code", "message")) == (answer, (kind, "OwnStatus", message))


def test_the_latest_event_explains_a_failure_without_words(story):
    job = story.add("Job", "x", status=FAILED)
    job.warn("Earlier", "a"), story.wait(1), job.warn("Later", "b")
    assert (story.answer(job), story.cause(job, "code")) == (["Failed", "x Later"], ("WarningEvent",))


@cases("seconds, word", {"5 minutes before": (300, "SyncFailed"), "earlier": (301, "JobFailed")})
def test_an_event_from_long_before_the_present_state_is_ignored(story, seconds, word):
    job = story.job()
    job.warn("SyncFailed", "a"), story.wait(seconds)
    job.set(status={"conditions": [condition("Failed", seconds=seconds)]})
    assert story.cause(job, "reason") == (word,)


def test_a_root_that_only_waits_has_a_cause_once_it_is_stuck_and_that_is_no_change(story):
    web = story.add("Deployment", "web", **replicas(1, 0))
    assert story.wait(899).answer(web) == ["Progressing"]
    assert story.wait(1).answer(web) == ["Progressing", "web ReplicasUnavailable"]
    assert len(story.told(web)) == 1


def test_a_pods_cause_takes_its_place(story):
    web, maker, _ = story.service()
    web.set(status={"conditions": [LATE]}), story.pod("p", maker).unschedulable()
    assert story.answer(web) == ["Degraded", "p Unschedulable"]
