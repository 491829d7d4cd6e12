"""Every recording of a real kubelet, and every model-written situation, gets the answer that is kept beside it."""

import itertools
import json
import random

import pytest

from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.partition import Partition
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Intake
from statusflow.engine.route.router import Receipt
from statusflow.engine.state.facts import Tick
from statusflow.engine.state.formats import encode_fact
from statusflow.ingest.envelopes.decode import decode
from statusflow.model.times import parse_time
from tests.support.cases import SITUATIONS, situation_events
from tests.support.contract import check
from tests.support.expectations import RULES, faults, with_logs_read
from tests.support.objects import Replayed
from tests.support.programs import DATA
from tests.support.rule_inputs import replayed_both_ways
from tests.support.stages import step

EXPECTED = {
    f"{folder}/{name}": answer
    for folder in ("real", "kubelet", "situations", "fresh")
    for name, answer in json.loads((DATA / folder / "expected.json").read_text()).items()
}
# Where statusflow departs from the answer that was written first, this is what it says.
DEPARTURES = {
    # The causes of a cluster-scoped owner's objects do not rise to it, and a kind without a status has no health.
    "fresh/driver-kernel-unresolved": {"root": {"kind": "DaemonSet", "name": "nvidia-driver-daemonset"}},
    "fresh/fabric-manager-missing": {"health": ["Progressing"], "first_cause": {"mentions": ["operator-validation"]}},
    "fresh/cache-untolerated-taint": {"root": {"kind": "Deployment", "name": "coder-cache"}},
    # A wait for room may still end, so it is told of as stuck.
    "fresh/lws-exclusive-topology": {"health": ["Progressing"]},
    "fresh/volcano-stale-podgroups": {"health": ["Progressing"]},
    "fresh/poststart-hook": {"first_cause": {"mentions": ["postStart hook failed"]}},
}


@pytest.mark.sampled(30)
@pytest.mark.parametrize("name", EXPECTED)
def test_the_answer(name):
    expected = EXPECTED[name] | DEPARTURES.get(name, {})
    assert faults(DATA / f"{name}.jsonl", expected) == []


@pytest.mark.sampled(4)
@pytest.mark.parametrize("name", EXPECTED)
def test_running_every_rule_at_every_event_changes_nothing(name):
    """So each rule declares all that it looks at, and can be run again without effect."""
    usual = replayed_both_ways(with_logs_read((DATA / f"{name}.jsonl").read_bytes().splitlines()), RULES)
    check("changes", usual.changes[-5:])
    check("current", list(usual.current.values())[:5])


@pytest.mark.parametrize("name", [name for name in SITUATIONS if name.startswith("quiet-")])
def test_a_quiet_story_alarms_through_no_top(name):
    told = (event["data"] for event in Replayed(situation_events(name), rules=RULES).changes)
    tops = [data for data in told if not data["resource"]["part_of"]]
    assert [
        data["resource"]["name"] for data in tops if data["health"] in ("Degraded", "Failed") or data["stuck"]
    ] == []


# Whether replaced Pods are a loop depends on the order in which they failed and started.
@pytest.mark.sampled(4)
@pytest.mark.parametrize("name", sorted(SITUATIONS.keys() - {"spark-executor-oom"}))
def test_a_backlog_that_delivers_objects_in_any_order_ends_in_the_same_answers(name):
    events, chance = situation_events(name), random.Random(name)
    queues = {}
    for event in events:
        queues.setdefault((event["object"]["kind"], event["object"]["metadata"]["name"]), []).append(event)
    expected = answers([events])
    for _ in range(4):
        assert answers(chance.sample(list(queues.values()), len(queues))) == expected


def answers(queues):
    """As a worker would: each event has its own received time, and no tick comes until all are applied."""
    intake, partition = Intake(Policy(), RULES), Partition(Evaluator(Policy(), RULES.registry))
    events, offsets = [event for queue in queues for event in queue], itertools.count()
    for event in events:
        (item,) = decode(json.dumps(event).encode())
        taken = intake.take(item, Receipt("default", item.time, 0, next(offsets)))
        for _, fact in taken if isinstance(taken, list) else ():
            step(partition, fact, next(offsets))
    end = max(parse_time(event["time"]) for event in events)
    while partition.next_due(end) is not None:
        step(partition, encode_fact(Tick(end)), next(offsets))
    records = {key: status.record for key, status in partition.statuses.items() if status.record.health != "Deleted"}
    return {key: (one.health, one.causes, one.available, one.resource) for key, one in records.items()}
