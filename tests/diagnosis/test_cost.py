"""An event costs the same however many Pods its root has. The cost is counted in calls, so the machine has no say."""

import json
import sys

import pytest

from statusflow.ingest.envelopes.decode import decode
from tests.diagnosis.story import Story, replicas
from tests.support.objects import START, Clocked


def calls_for(engine, story, act):
    """Of Python's functions and of built-in ones, while the engine takes the events of `act`."""
    known = len(story.events)
    act()
    items, count = [item for one in story.events[known:] for item in decode(json.dumps(one).encode())], 0

    def note(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    try:
        engine.receive(items, START + story.now)
    finally:
        sys.setprofile(None)
    return count


def costs(count):
    """A third of the Pods are ready, a third crash, and a third are lost. The lost ones are replaced in the end."""
    story, engine = Story(), Clocked()
    node, (web, maker, (ready,)) = story.node("dead"), story.service()
    for number in range(count):
        story.pod(f"ready-{number}", maker, "node-1").run()
    crashing = [story.pod(f"crashing-{number}", maker, "node-1").run().restart().restart() for number in range(count)]
    lost = [story.pod(f"lost-{number}", maker, "dead").run() for number in range(count)]
    story.wait(1), node.ready("Unknown")
    for pod in lost:
        pod.ready(False).terminate()
    engine.at(1, *story.events)

    acts = {
        "a Pod falls": lambda: ready.ready(False),
        "a Pod crashes": lambda: crashing[0].restart(),
        "a Pod warns": lambda: ready.warn("Unhealthy", "Readiness probe failed"),
        "a lost Pod changes": lambda: lost[0].disrupt("DeletionByTaintManager"),
        "the root changes": lambda: web.set(**replicas(3, 2)),
        "the lost Pods are replaced": lambda: web.set(**replicas(3, 3)),
        "a Pod starts after that": lambda: story.pod("new", maker, "node-1").pending("ErrImagePull"),
        "a lost Pod is deleted": lambda: lost[1].delete(),
    }
    return {name: calls_for(engine, story, act) for name, act in acts.items()}


@pytest.mark.slow
def test_an_event_costs_the_same_under_10_and_5000_pods():
    costs(10)  # fills the caches
    few, many = costs(10), costs(5000 // 3 + 1)
    # With ten, each sort still fits into a record's list of causes, so a few calls differ.
    assert many == {name: pytest.approx(calls, rel=0.15) for name, calls in few.items()}
