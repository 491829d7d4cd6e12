"""A change of an object that others use costs in proportion to those others, whatever else its namespace holds."""

from functools import cache

import pytest

from tests.diagnosis.rules.test_ingress_backends import ingress
from tests.diagnosis.rules.test_service_backends import endpoints, service, workload
from tests.diagnosis.story import Story, gpus, replicas
from tests.diagnosis.test_cost import calls_for
from tests.support.objects import Clocked


def using(config):
    return gpus() | {"volumes": [{"configMap": {"name": config}}]}


@cache
def costs(users, others):
    """There are so many of each sort of user. Each of the others is seven objects, and is in trouble too."""
    story, engine = Story(), Clocked()
    node, config, chat, front = story.node("gpu").gpus(8), story.config(), workload(story), service(story)
    addresses, job = endpoints(story, 1), story.job()
    for number in range(users):
        story.pod(f"crashing-{number}", chat, "gpu", using("settings")).run().restart().restart()
        story.pod(f"waiting-{number}", job, spec=gpus()).unschedulable(
            "0/3 nodes are available: 3 Insufficient nvidia.com/gpu."
        )
        ingress(story, called=f"front-{number}")
    for name in map("other-{}".format, range(others)):
        owner = workload(story, name, labels={"app": name})
        service(story, name, {"app": name}), endpoints(story, 1, name), ingress(story, name, called=name)
        story.node(name), story.config(name), story.pod(name, owner, name, using(name)).fail()
    engine.at(0, *story.events), story.wait(10), engine.at(10)

    acts = {
        "a ConfigMap is edited": config.write,
        "a Node loses a GPU": lambda: node.gpus(7),
        "the Node reports the same again": node.set,
        "the Node gets it back": lambda: node.gpus(8),
        "a Service is edited": lambda: front.set({"ports": [{"port": 81}]}),
        "a Service is made": lambda: service(story, "another"),
        "a Service loses its Pods": lambda: endpoints(story, 0, of=addresses),
        "a workload's status changes": lambda: chat.set(**replicas(1, 0)),
        "a workload is scaled to zero": lambda: chat.set(**replicas(0, 0)),
    }
    return {name: calls_for(engine, story, act) for name, act in acts.items()}


@pytest.fixture(scope="module", autouse=True)
def _filled_caches():
    costs(11, 12)


@pytest.mark.slow
def test_thousands_of_other_objects_cost_nothing():
    """They push a workload's spec out of the caches, so that it is read once more."""
    assert costs(20, 500) == {name: pytest.approx(calls, rel=0.15, abs=500) for name, calls in costs(20, 12).items()}


@pytest.mark.slow
def test_ten_times_the_users_cost_at_most_ten_times_as_much():
    few, many = costs(20, 12), costs(200, 12)
    assert [name for name in few if many[name] > 11 * few[name]] == []


def test_a_new_service_costs_the_same_however_many_ingresses_lead_elsewhere():
    name = "a Service is made"
    assert costs(200, 12)[name] == pytest.approx(costs(20, 12)[name], rel=0.15)
