"""Timers go by each cluster's own time, however its facts are shared out and whenever ticks come."""

import itertools
import json
import zlib

import pytest

from statusflow.engine import partition
from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.partition import Partition
from statusflow.engine.policy import Policy
from statusflow.engine.route.clocks import ClusterClocks
from statusflow.engine.route.intake import Intake
from statusflow.engine.route.router import Receipt
from statusflow.engine.state import formats, keys
from statusflow.engine.state.facts import Tick
from statusflow.ingest.envelopes.decode import decode
from statusflow.ingest.events import Heartbeat
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health
from statusflow.model.times import parse_time
from tests.diagnosis.story import RULES, Story, at, replicas
from tests.support import night
from tests.support.cases import SITUATIONS, situation_events
from tests.support.objects import START, Clocked, Replayed, deployment
from tests.support.stages import EVALUATOR, route, step

HOUR = 3600
YEAR = 365 * 24 * HOUR


def in_a_backlog(events):
    """By id, the changes of three partitions that receive everything a year late, and have no tick until the end."""
    intake, offsets, clocks, told = Intake(Policy(), RULES), itertools.count(), ClusterClocks(), []
    table = [Partition(Evaluator(Policy(retention=9 * YEAR), RULES.registry)) for _ in range(3)]
    for (item,) in (decode(json.dumps(event).encode()) for event in events):
        clock = clocks.hear("default", item if isinstance(item, Heartbeat) else None, item.time, START + YEAR)
        taken = intake.take(item, Receipt("default", START + YEAR, 0, next(offsets), clock))
        for shard, fact in taken if isinstance(taken, list) else ():
            for rows in table if keys.is_in_every_partition(shard) else [table[zlib.crc32(shard.encode()) % 3]]:
                told += step(rows, fact, next(offsets))
    for rows in table:
        told += step(
            rows, formats.encode_fact(Tick(START + YEAR, clocks=clocks.for_timers(START + YEAR))), next(offsets)
        )
    return {change["id"]: change for change in (json.loads(message.value) for message in told)}


@pytest.mark.sampled(8)
@pytest.mark.parametrize("name", [*SITUATIONS, "night"])
def test_a_backlog_announces_what_a_replay_does(name):
    events = night.night(heartbeats=True) if name == "night" else situation_events(name)
    assert in_a_backlog(events) == {change["id"]: change for change in Replayed(events, rules=RULES).changes}


def stuck(changes):
    found = (change for change in changes if change["type"].endswith("stuck"))
    return [(change["data"]["resource"]["cluster"], parse_time(change["time"]) - START) for change in found]


def test_a_heartbeat_moves_a_recordings_time():
    beat = {"type": "BOOKMARK", "object": {}, "time": at(1000), "watching_since": at(0)}
    assert stuck(Replayed([deployment(available=0, at=0), beat]).changes) == [("default", 900)]


def test_one_clusters_day_may_follow_anothers_in_a_recording():
    days = [one | {"cluster": name} for name in "ab" for one in (deployment(available=0, at=0), deployment(at=HOUR))]
    assert stuck(Replayed(days).changes) == [("a", 900), ("b", 900)]


def test_one_clusters_time_fires_no_timer_of_another_in_a_recording():
    events = [deployment(available=0, at=0), deployment(at=HOUR) | {"cluster": "b"}, deployment(at=30)]
    assert stuck(Replayed(events).changes) == []


def beat(second, since, behind=()):
    watches = [{"namespaces": [], "selector": "", "current": [], "behind": list(behind)}]
    return {"type": "BOOKMARK", "object": {}, "time": at(second), "watching_since": at(since), "watches": watches}


@pytest.mark.parametrize("recovers", [True, False])
@pytest.mark.parametrize("changes_of", [in_a_backlog, lambda events: {c["id"]: c for c in Replayed(events).changes}])
def test_after_a_break_timers_wait_until_the_sender_has_listed_what_is_true(recovers, changes_of):
    story = Story()
    root, _, (pod,) = story.service("StatefulSet")
    story.now = 10
    pod.ready(False), root.set(**replicas(1, 0))
    story.events.append(beat(15, since=0))
    story.now = HOUR
    story.node("node-1")
    story.events.append(beat(HOUR, since=HOUR, behind=["Pod"]))
    if recovers:
        pod.ready(), root.set(**replicas(1, 1))
    story.events.append(beat(HOUR + 5, since=HOUR))

    told = [one["data"] for one in changes_of(story.events).values() if one["data"]["resource"]["name"] == "web"]

    last = [("Healthy", False)] if recovers else [("Degraded", False), ("Degraded", True)]
    assert [(one["health"], one["stuck"]) for one in told] == [("Healthy", False), ("Progressing", False), *last]


def test_a_fact_fires_no_timer_of_another_cluster():
    rows, told = Partition(EVALUATOR), []
    events = [deployment(available=0, at=0) | {"cluster": "a"}, deployment(at=HOUR) | {"cluster": "b"}]
    for offset, one in enumerate(events):
        ((_, fact),) = route(json.dumps(one).encode(), offset, START + HOUR, parse_time(one["time"]))
        told += step(rows, fact, offset)
    assert stuck(json.loads(message.value) for message in told) == []


def test_a_root_that_always_asks_to_be_woken_does_not_hold_up_a_leap_in_time(monkeypatch):
    wakes = []

    def resolve(evaluator, status, root, context):
        wakes.append(context.now - START)
        context.wake_at = context.now + 1
        return Verdict("Ready", Health.HEALTHY, "Ready")

    monkeypatch.setattr(Evaluator, "_resolve", resolve)
    rows = Partition(EVALUATOR)
    step(rows, route(json.dumps(deployment(at=0)).encode(), clock=START)[0][1], 0)
    step(rows, formats.encode_fact(Tick(START + YEAR)), 1)

    assert wakes == [*range(partition.MAX_WAKES), YEAR]


@pytest.mark.parametrize("ahead", [2 * HOUR, YEAR])
def test_timers_and_dates_are_right_again_once_a_clock_that_was_ahead_is_corrected(ahead):
    story, engine = Story(), Clocked()
    root, _, (pod,) = story.service("StatefulSet")

    def told(seconds):
        events, story.events = story.events, []
        changes = engine.at(seconds, *({name: one[name] for name in ("type", "object")} for one in events))
        return [(one["resource"]["name"], one["health"], one["stuck"], one["updated"]) for one in changes]

    told(0)
    pod.ready(False), root.set(**replicas(1, 0))
    story.events.append(deployment("new", available=0))
    told(ahead)

    assert told(7) == []
    assert told(100) == [("web", "Degraded", False, at(67))]
    assert told(1000) == [("new", "Progressing", True, at(907)), ("web", "Degraded", True, at(967))]
    pod.ready(), root.set(**replicas(1, 1))
    assert told(1100)[-1] == ("web", "Healthy", False, at(1100))
