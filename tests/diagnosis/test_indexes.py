"""The indexes that follow each change say what indexes built from the rows alone would."""

import json
import os
import random

import pytest

from statusflow.engine.evaluate import lineage
from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.partition import Partition
from statusflow.engine.policy import Policy
from statusflow.engine.state import formats
from statusflow.engine.state.facts import Tick
from statusflow.engine.state.keys import path_of
from statusflow.engine.state.objects import Objects
from statusflow.kinds.clock import Durations
from tests.support.objects import START, Clocked
from tests.support.stages import EVALUATOR, recovered, route, step, stored_rows
from tests.worker.changelog.stories import tangle

SEEDS = range(3000 if os.environ.get("HYPOTHESIS_PROFILE") == "long" else 40)


def facts_of(seed):
    for number, event in enumerate(tangle(random.Random(seed), 60)):
        yield from (fact for _, fact in route(json.dumps(event).encode(), number))
        yield formats.encode_fact(Tick(START + number + 0.5))


@pytest.mark.sampled(2)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_recovery_after_every_fact_changes_no_byte(seed):
    judge = Evaluator(Policy(retention=8, durations=Durations(*[3] * 7)), EVALUATOR.registry)
    steady, restarted = Partition(judge), Partition(judge)
    for offset, fact in enumerate(facts_of(seed)):
        restarted = recovered(restarted)
        assert sorted(map(str, step(restarted, fact, offset))) == sorted(map(str, step(steady, fact, offset)))
        assert stored_rows(restarted) == stored_rows(steady)


@pytest.mark.sampled(9)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_root_is_left_with_an_outdated_top_or_labels(seed):
    partition = Partition(EVALUATOR)
    for offset, fact in enumerate(facts_of(seed)):
        step(partition, fact, offset)
        for row in filter(partition.objects.is_live_root, partition.objects):
            record = partition.statuses[row.fact.address, row.fact.uid].record
            assert record.resource == lineage.placed(partition.objects, row, row.fact.root.resource)
            assert record.reason != "ResolverError"


def test_no_event_of_a_pod_a_node_or_a_middle_owner_walks_the_children_of_a_top(story, monkeypatch):
    node, job = story.node("node-1"), story.add("RayJob", "score")
    cluster = story.add("RayCluster", "ray", job)
    pods = [story.pod(f"p{n}", cluster, f"node-{n}").run() for n in range(5)]
    engine, listed = Clocked(), len(story.events)
    engine.at(0, *story.events)
    monkeypatch.setattr(
        Objects, "descendants", lambda self, row: {"Pod": {}, "Event": {}}[path_of(row.fact.address)[1]]
    )

    story.wait(1).events.pop()
    pods[0].ready(False).warn("Unhealthy", "Readiness probe failed"), pods[2].terminate().delete()
    node.ready("Unknown"), cluster.set(status={"state": "ready"}), story.pod("p2", cluster).pending()
    *_, last = (data for data in engine.at(1, *story.events[listed:]) if data["resource"]["name"] == "score")
    assert last["causes"][0]["reason"] == "NodeNotReady"
