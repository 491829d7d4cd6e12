"""Every story in tests/data/situations. They are model-written, most after a public bug report."""

import itertools
import json
import random

import pytest

from statusflow import rules
from statusflow.engine.facts import Tick
from statusflow.engine.formats import encode_fact
from statusflow.engine.intake import Intake
from statusflow.engine.judging import Judge
from statusflow.engine.partition import Partition
from statusflow.engine.policy import Policy
from statusflow.engine.routing import Receipt
from statusflow.envelopes.decode import decode
from statusflow.model.times import parse_time
from tests.support.cases import SITUATIONS, situation_events, subset
from tests.support.contract import check
from tests.support.objects import Replayed
from tests.support.stages import step

RULES = rules.load([])


def fits(want, got):
    return subset(want, got) == want


def mentions(want, value):
    return all(text in json.dumps(value) for text in want.get("mentions", []))


@pytest.mark.parametrize("name", SITUATIONS)
def test_situation(name):
    want, result = SITUATIONS[name], Replayed(situation_events(name), rules=RULES)
    record = next(record for record in result.current.values() if fits(want["root"], record["resource"]))
    events = [event for event in result.changes if fits(want["root"], event["data"]["resource"])]

    assert not result.rejected
    assert record["health"] in want.get("health", [record["health"]])
    assert not set(want.get("never", [])) & {event["data"]["health"] for event in events}
    assert subset(want.get("record", {}), record) == want.get("record", {})
    assert not [event for event in events if event["type"].endswith(tuple(want.get("no_events", [])))]
    if first := want.get("first_cause"):
        assert record["causes"][0]["name"] == first.get("name", record["causes"][0]["name"])
        assert mentions(first, record["causes"][0])
    for kind in want.get("events", []):
        of_type = (event for event in events if event["type"].endswith(kind["type"]))
        count = sum(fits(kind.get("data", {}), event["data"]) and mentions(kind, event) for event in of_type)
        assert count == kind.get("count", count or 1), kind
    check("changes", result.changes)
    check("current", list(result.current.values()))


@pytest.mark.parametrize("name", [name for name in SITUATIONS if name.startswith("quiet-")])
def test_a_quiet_story_alarms_through_no_top(name):
    told = (event["data"] for event in Replayed(situation_events(name), rules=RULES).changes)
    tops = [data for data in told if not data["resource"]["part_of"]]
    assert [
        data["resource"]["name"] for data in tops if data["health"] in ("Degraded", "Failed") or data["stuck"]
    ] == []


@pytest.mark.parametrize("name", SITUATIONS)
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
    intake, partition = Intake(Policy(), RULES), Partition(Judge(Policy(), RULES.registry))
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
