"""Why Volcano's queue does not take a gang."""

import pytest

from tests.diagnosis.story import cases, condition

pytestmark = pytest.mark.usefixtures("recoveries")

QUOTA = "queue resource quota insufficient: insufficient nvidia.com/gpu"
REFUSED = condition("Unschedulable", "True", 0, reason="NotEnoughResources", message="2/2 tasks in gang unschedulable")


@cases("phase, is_said", {"outside the queue": ("Pending", True), "let in since": ("Inqueue", False)})
def test_the_event_counts_until_the_gang_is_in_the_queue(story, phase, is_said):
    job = story.add("PyTorchJob", "sft", status={"conditions": [condition("Created")]})
    group = story.add("PodGroup", "sft", job, {"minMember": 2}, {"phase": "Pending", "conditions": [REFUSED]})
    group.warn("Unschedulable", QUOTA, level="Normal"), story.wait(1)
    group.warn("Unschedulable", "0/0 tasks in gang unschedulable"), group.set(status={"phase": phase})
    assert story.wait(120).cause(job, "message") == (REFUSED["message"] + is_said * f". Volcano says: {QUOTA}",)
