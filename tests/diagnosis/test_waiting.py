"""A job is waiting, whatever its own word, until a Pod runs."""

import pytest

from tests.diagnosis.story import condition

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
