"""A job is waiting until a Pod runs, whatever its own status says."""

import pytest

from tests.diagnosis.story import agents, cases, condition

RUNNING = {
    "Job": {"active": 1},
    "Workflow": {"phase": "Running"},
    "PyTorchJob": {"conditions": [condition("Running")]},
    "RayJob": {"jobDeploymentStatus": "Running", "jobStatus": "RUNNING"},
}


@pytest.mark.parametrize("kind", RUNNING)
def test_it_is_stuck_while_all_its_pods_are_pending(story, kind):
    job = story.add(kind, "j", status=RUNNING[kind])
    first, second = story.pod("a", job).pending(), story.pod("b", job).pending()
    assert story.wait(900).record(job)["stuck"]
    first.run(), second.run()
    assert not story.wait(3600).record(job)["stuck"]


@pytest.mark.parametrize(
    ("kind", "status", "is_stuck"),
    [
        *((kind, status, False) for kind, status in RUNNING.items()),
        ("Job", {}, True),
        ("PyTorchJob", RUNNING["PyTorchJob"] | {"replicaStatuses": {"Master": {}}}, True),
        ("Workflow", {"phase": "Pending"}, True),
    ],
)
def test_without_pods_its_own_status_tells(story, kind, status, is_stuck):
    job = story.add(kind, "j", status=status)
    assert story.wait(900).record(job)["stuck"] is is_stuck


def test_a_workflow_at_a_suspend_step_is_not_waiting(story):
    flow = story.add(
        "Workflow", "w", status={"phase": "Running", "nodes": {"a": {"type": "Suspend", "phase": "Running"}}}
    )
    story.pod("p", flow).pending()
    assert not story.wait(3600).record(flow)["stuck"]


@cases(
    "said, health, is_stuck",
    {
        "held": (condition("QuotaReserved", "False", reason="Pending"), "Suspended", False),
        "admitted": (condition("Admitted"), "Progressing", True),
    },
)
def test_a_job_that_kueue_holds_is_suspended(story, said, health, is_stuck):
    job = story.add("Job", "j")
    story.add("Workload", "job-j", job, status={"conditions": [said]})
    record = story.wait(3600).record(job)
    assert (record["health"], record["stuck"], record["available"]) == (health, is_stuck, None)


@cases("end", {"a retry": lambda pod: pod.fail(), "the next step": lambda pod: pod.succeed()})
def test_a_pod_that_has_ended_does_not_hide_that_the_next_cannot_start(story, end):
    job = story.job()
    end(story.pod("first", job).run()), story.wait(10).pod("next", job).unschedulable()
    assert story.wait(900).record(job)["stuck"]


def test_ranks_that_need_each_other_wait_until_all_run(story):
    job, _ = story.training(1)
    story.pod("rank-1", job).unschedulable()
    assert story.wait(900).record(job)["stuck"]


def test_a_job_set_whose_driver_runs_still_waits_for_its_workers(story):
    counts = [{"name": "driver", "active": 1, "ready": 1}, {"name": "workers", "active": 1}]
    job = story.add("JobSet", "j", status={"replicatedJobsStatus": counts})
    story.pod("driver-0", story.add("Job", "driver", job, status={"active": 1, "ready": 1})).run()
    story.pod("worker-0", story.add("Job", "workers", job, status={"active": 1, "ready": 0})).unschedulable()
    assert story.wait(3600).record(job)["stuck"]


def test_a_long_rollout_that_keeps_advancing_is_not_stuck(story):
    drivers = story.add("DaemonSet", "drivers", status=agents(20, 20))
    for updated in range(20):
        drivers.set(status=agents(20, 19) | {"updatedNumberScheduled": updated}), story.wait(60)
    drivers.set(status=agents(20, 20))
    assert story.told(drivers, "stuck") == []


def test_a_replica_that_flaps_is_no_progress(story):
    drivers = story.add("DaemonSet", "drivers", status=agents(20, 20))
    for minute in range(20):
        drivers.set(status=agents(20, 18 + minute % 2)), story.wait(60)
    assert len(story.told(drivers, "stuck")) == 1
