"""A job that says it runs, after its leader has ended."""

import pytest

from tests.diagnosis.story import cases, condition

pytestmark = pytest.mark.usefixtures("recoveries")

MASTER = {"training.kubeflow.org/job-role": "master"}


def led(story):
    job, (worker,) = story.training(1)
    master = story.pod("master", job, labels=MASTER).run()
    story.wait(1000)
    return job, master, worker


@cases("seconds, answer", {"minutes": (120, ["Degraded", "master LeaderEnded"]), "a moment": (119, ["Healthy"])})
def test_a_master_that_has_ended(story, seconds, answer):
    job, master, _ = led(story)
    master.succeed()
    assert story.wait(seconds).answer(job) == answer


def test_a_master_that_failed_gives_its_own_cause(story):
    job, master, _ = led(story)
    master.fail(137, "OOMKilled")
    assert story.wait(120).answer(job) == ["Degraded", "master OOMKilled"]


@cases(
    "then",
    {
        "the job ends": lambda story, job: job.set(status={"conditions": [condition("Succeeded")]}),
        "another attempt runs": lambda story, job: story.pod("master-2", job, labels=MASTER).run(),
        "another attempt starts": lambda story, job: story.pod("master-2", job, labels=MASTER).pending(),
    },
)
def test_what_follows_in_time(story, then):
    job, master, _ = led(story)
    master.succeed(), story.wait(30), then(story, job)
    assert "Degraded" not in story.wait(600).healths(job)


def test_a_worker_may_end_early(story):
    job, _, worker = led(story)
    worker.succeed()
    assert story.wait(600).healths(job) == ["Healthy"]


@cases(
    "head_crashes, answer",
    {"by design": (False, ["Progressing"]), "with the head": (True, ["Degraded", "head OOMKilled"])},
)
def test_rays_submitter_ends_early(story, head_crashes, answer):
    job = story.add("RayJob", "tune", status={"jobStatus": "RUNNING", "jobDeploymentStatus": "Running"})
    head = story.pod("head", job, spec={"restartPolicy": "Always"}, labels={"ray.io/node-type": "head"}).run()
    submitter = story.pod("submitter", job, spec={"containers": [{"name": "ray-job-submitter"}]}).run()
    head.crash_after(*[1000] * head_crashes, code=137, reason="OOMKilled"), story.wait(5), submitter.succeed()
    assert story.wait(600).answer(job) == answer
