"""The verdict on `notify` passes what it really sent, and fails if a message is left out or made up."""

import json

import pytest

from statusflow.model.wire import encode_json
from statusflow.notify import formatting
from tests.chaos import notifications
from tests.diagnosis.story import Story, condition
from tests.notify.support import Service, lose, running_job
from tests.notify.world import World


@pytest.fixture
def world():
    return World(Story())


def sent(world):
    return json.loads(encode_json([formatting.cloud_event(notice, None) for notice in world.heard]))


def untold_and_left_open(world, taken):
    return tuple(map(len, notifications.disagreements(json.loads(encode_json(world.listed())), taken).values()))


def test_a_nodes_own_alert_must_stay_open_while_it_is_down(world):
    node = world.story.node("node-1")
    world.run(10), lose(node, []), world.run(200)
    (opened,) = sent(world)
    resolved = opened | {"id": "made up", "type": "io.statusflow.incident.resolved"}

    assert untold_and_left_open(world, [opened]) == (0, 0)
    assert untold_and_left_open(world, []) == untold_and_left_open(world, [opened, resolved]) == (1, 0)


def test_a_node_whose_only_workload_has_failed_needs_no_open_alert(world):
    node, job = world.story.node("node-1"), running_job(world.story)
    world.run(10), node.ready("Unknown"), job.pod.ready(False), world.run(10)
    job.set(status={"active": 0, "conditions": [condition("Failed", seconds=world.story.now)]}), world.run(7200)

    assert [(incident.node, incident.expired) for incident in world.listed()] == [("node-1", False)]
    assert world.held_open == set()
    assert untold_and_left_open(world, sent(world)) == (0, 0)
    assert untold_and_left_open(world, []) == (1, 0)


def test_an_earlier_loss_of_a_node_does_not_count_for_the_next(world):
    node, web = world.story.node("node-1"), Service(world.story)
    world.run(10), lose(node, [web]), world.run(100), node.ready(), web.pod.delete()
    web.pod = web.new_pod("moved", "node-2")
    web.recover(), world.run(4000), lose(node, []), world.run(200)
    opened, resolved, again = sent(world)

    assert untold_and_left_open(world, [opened, resolved, again]) == (0, 0)
    assert untold_and_left_open(world, [opened, resolved]) == (1, 0)
    assert untold_and_left_open(world, [opened, again]) == (0, 1)


def test_a_sweeps_alert_counts_for_a_later_run_only_while_it_has_the_same_cause(world):
    *first, late = (running_job(world.story, f"lr-{number}") for number in range(3))
    world.run(10), [job.pod.pending("CreateContainerError") for job in first], world.run(300)
    late.pod.pending("CreateContainerError"), world.run(300)
    [job.pod.pending("InvalidImageName") for job in first], world.run(300)
    of_late, of_first = sent(world)

    assert untold_and_left_open(world, [of_late, of_first]) == (0, 0)
    assert untold_and_left_open(world, [of_first]) == (1, 0)

    late.pod.pending("CreateContainerConfigError"), world.run(300)
    assert untold_and_left_open(world, sent(world)) == (0, 0)
    assert untold_and_left_open(world, [of_late, of_first]) == (1, 0)
