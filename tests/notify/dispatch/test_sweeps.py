"""A sweep's runs are grouped by their present cause, so a run can leave its incident without having recovered."""

import pytest

from tests.diagnosis.story import condition
from tests.notify.support import fail_job, running_job

OPENED = "Warning: Sweep ml/lr-* fails with CreateContainerError: {} runs"


def unable_to_start(story, world, count):
    jobs = [running_job(story, f"lr-{number}") for number in range(count)]
    world.run(10), [job.pod.pending("CreateContainerError") for job in jobs], world.run(300)
    assert world.titles == [OPENED.format(count)]
    return jobs


@pytest.mark.parametrize(("count", "chosen"), [(2, 0), (2, 1), (15, 14)])
def test_a_run_that_gets_another_cause_gets_its_own_alert(story, world, count, chosen):
    job = unable_to_start(story, world, count)[chosen]

    job.pod.pending("InvalidImageName"), world.run(300)

    assert world.titles[1:] == [f"Warning: Job ml/lr-{chosen} is Degraded"]
    assert world.heard[1].alert.incident.roots[0].causes[0].reason == "InvalidImageName"


def test_so_does_one_that_fails_in_another_way(story, world):
    jobs = unable_to_start(story, world, 3)

    jobs[2].set(status={"active": 0, "conditions": [condition("Failed", seconds=story.now)]})
    jobs[2].pod.fail(137, "OOMKilled"), world.run(300)

    assert world.titles[1:] == ["Warning: Job ml/lr-2 has Failed"]


def test_a_run_whose_cause_goes_back_and_forth_pages_once(story, world):
    jobs = unable_to_start(story, world, 3)

    for reason in ("InvalidImageName", "CreateContainerError") * 5:
        jobs[2].pod.pending(reason), world.run(200), world.restart()

    assert world.woken_by[1:] == ["Warning: Job ml/lr-2 is Degraded"]


def test_a_new_cause_of_all_the_runs_is_an_update(story, world):
    jobs = unable_to_start(story, world, 3)

    [fail_job(job) for job in jobs], world.run(300)

    assert world.titles[1:] == ["Update: Sweep ml/lr-* fails with OOMKilled, exit code 137: 3 runs"]
