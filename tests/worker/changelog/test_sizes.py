"""What one event writes does not grow with its root, and no record needs more than Kafka's default limit."""

import json
import random

import pytest

from statusflow.engine.state import formats
from statusflow.engine.state.facts import Tick
from statusflow.kafka.topics import DEFAULT_MAX_BYTES
from tests.support.objects import START, deployment, event, pod
from tests.support.stages import EVALUATOR, route
from tests.worker.changelog.twin import TOPICS, MemoryLog, Worker

UNSCHEDULABLE = "0/5000 nodes are available: 5000 Insufficient nvidia.com/gpu. preemption: No preemption victims found."


class Table:
    def __init__(self):
        self.log = MemoryLog()
        self.worker = Worker(self.log, EVALUATOR)

    def written_for(self, events):
        """The size of each record, the facts included."""
        before = {topic: len(records) for topic, records in self.log.topics.items()}
        for one in events:
            for shard, fact in route(json.dumps(one).encode(), received=START):
                self.log.append(TOPICS.facts, shard.encode(), fact)
        self.worker.drain()
        new = (record for topic, records in self.log.topics.items() for record in records[before.get(topic, 0) :])
        return [len(record.key or b"") + len(record.value or b"") for record in new]

    def messages(self, topic):
        return [json.loads(record.value) for record in self.log.topics[topic]]


@pytest.mark.slow
def test_an_event_under_a_root_of_5000_failing_pods_writes_under_12_kb_beside_the_names_of_500():
    table = Table()
    table.written_for(
        [deployment(), *(pod(f"web-{n:04}", waiting="ErrImagePull", message=UNSCHEDULABLE) for n in range(5000))]
    )

    assert sum(table.written_for([pod("web-4001", waiting="ImagePullBackOff")])) < 1000
    # The record names 500 more Pods, so that a search finds them.
    names = 500 * len('"web-0000":"",')
    # The record counts all causes, so it is written anew.
    assert 2000 < sum(table.written_for([pod("web-4000")])) < 12_000 + names
    # One of the ten that the record names.
    assert 2000 < sum(table.written_for([pod("web-0000")])) < 12_000 + names
    # Its event has the names too.
    announced = table.written_for([pod("web-0001", waiting="InvalidImageName", message=UNSCHEDULABLE)])
    assert 5000 < sum(announced) < 12_000 + 2 * names


@pytest.mark.slow
def test_the_worst_text_that_is_accepted_fits_and_says_that_it_was_cut():
    chance = random.Random(1)

    def noise(size):
        return "".join(map(chr, chance.choices(range(1, 32), k=size)))  # six bytes each in JSON

    def service(number):
        traffic = [
            {"revisionName": f"r{number}", "latestRevision": True, "percent": 10 + number % 2, "tag": noise(4000)}
        ]
        component = {"latestReadyRevision": f"r{number}", "latestRolledoutRevision": "r", "traffic": traffic * 12}
        status = {
            "conditions": [{"type": "Ready", "status": str(bool(number % 2)), "message": noise(4000)}],
            "components": dict.fromkeys(("predictor", "transformer", "explainer"), component),
        }
        labels = {f"app.kubernetes.io/{noise(500)}": noise(500) for _ in range(64)}
        return event("serving.kserve.io/v1beta1", "InferenceService", "web", status=status, labels=labels)

    belonging = {"of": None, "labels": {"serving.kserve.io/inferenceservice": "web"}}
    pods = [
        pod(noise(500), waiting=f"Err{noise(4000)}", message=noise(4000), uid=f"p{n}", **belonging) for n in range(12)
    ]
    table = Table()

    assert max(table.written_for([*pods, *map(service, range(60))])) < DEFAULT_MAX_BYTES
    last = table.messages(TOPICS.changes)[-1]["data"]
    assert (last["truncated"], len(last["causes"]), last["sequence"] > 180) == (True, 10, True)


@pytest.mark.slow
def test_more_actions_than_a_record_holds_are_spread_over_ticks():
    member = {"of": None, "labels": {"kuscia.secretflow/task-resource-group-uid": "uid-psi"}}
    spec = {"minReservedMembers": 0, "parties": []}
    group = event(
        "kuscia.secretflow/v1", "TaskResourceGroup", "psi", namespace="", spec=spec, status={"phase": "Reserving"}
    )
    table = Table()

    sizes = table.written_for([*(pod(f"p{n}", **member) for n in range(3000)), group, pod("late", **member)])
    for _ in range(10):
        table.log.append(TOPICS.facts, None, formats.encode_fact(Tick(START + 1)))
        sizes += table.written_for([])

    targets = [action["data"]["target"]["name"] for action in table.messages(TOPICS.actions)]
    assert (max(sizes) < DEFAULT_MAX_BYTES, targets) == (True, [*(f"p{n}" for n in range(3000)), "late"])
    assert sum(table.written_for([pod("later", **member)])) < 12_000
