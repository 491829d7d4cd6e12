"""The state at any moment is what a replay that is cut there ends with."""

import json
import random

import pytest

from statusflow.engine import local
from statusflow.engine.policy import Policy
from statusflow.history.ingest import expiry
from statusflow.history.queries.states import Forgotten
from statusflow.ingest.envelopes.decode import decode
from statusflow.model.times import parse_time
from statusflow.model.wire import encode_json
from tests.diagnosis.story import RULES, Story, replicas
from tests.history.support import Run, events_in, keep, lanes_of, records_at, report_of
from tests.support.cases import SITUATIONS, situation_events
from tests.support.objects import START

DAY = 86400


def replayed_until(events, moments):
    """The records at each of the moments, in the order of time."""
    engine, waiting = local.for_replay(Policy(), RULES, "default"), events[::-1]
    for moment in sorted(moments):
        while waiting and parse_time(waiting[-1]["time"]) <= moment:
            engine.receive(decode(json.dumps(waiting.pop()).encode()))
        engine.advance(moment)
        yield moment, {record.resource.uid: json.loads(encode_json(record)) for record in engine.current.values()}


@pytest.mark.slow
def test_every_situation_at_many_moments(database):
    chance, compared = random.Random(1), 0
    for name in SITUATIONS:
        events = sorted(situation_events(name), key=lambda event: parse_time(event["time"]))
        events = [event | {"cluster": name} for event in events]
        keep(database, events)
        times = sorted({parse_time(event["time"]) for event in events})
        exact = chance.sample(times, min(len(times), 8))
        moments = (*exact, *(time - 0.001 for time in exact), *(chance.uniform(times[0], times[-1]) for _ in "abcd"))
        for moment, expected in replayed_until(events, moments):
            assert records_at(database, moment, cluster=[name]) == expected, (name, moment)
            compared += bool(expected)
    assert compared > 400


def test_what_moves_without_an_event_is_remembered(database):
    story = Story()
    job, _ = story.training(1, containers=[{"name": "app", "resources": {"limits": {"nvidia.com/gpu": "8"}}}])
    story.wait(100).pod(
        "rank-1", job, spec={"containers": [{"name": "app", "resources": {"limits": {"nvidia.com/gpu": "4"}}}]}
    ).run()
    story.wait(100)
    keep(database, story.events)

    assert [records_at(database, START + at)[job.metadata["uid"]]["gpus"] for at in (99, 100)] == [8, 12]
    assert events_in(database, name=["sft"], since=START + 1) == []


@pytest.mark.parametrize("apart", [False, True], ids=["one batch", "a batch for each event"])
@pytest.mark.parametrize("is_ready", [False, True], ids=["with an event", "without one"])
def test_later_states_know_that_a_crashed_pod_is_gone(database, is_ready, apart):
    story = Story()
    web, maker, [pod, _] = story.service(count=2)
    story.wait(1000), pod.restart(ready=is_ready), story.wait(10), pod.delete()
    story.wait(100).pod("web-2", maker).pending("ErrImagePull")
    if apart:
        run = Run(database, 0)
        for event in story.events:
            run.at(parse_time(event["time"]) - START, event)
    else:
        keep(database, story.events)

    record = records_at(database, START + story.now)[web.metadata["uid"]]
    [crash] = [entry["cause"] for entry in record["history"] if entry["crash"]]
    assert (record["health"], crash.get("gone"), crash.get("log")) == ("Degraded", True, None)


def test_expiry_keeps_the_state_at_the_start_of_what_is_left(database):
    story = Story()
    web, _, [pod] = story.service()
    gone = story.add("Deployment", "gone", labels={"team": "disbanded"}, **replicas(1, 1))
    for _ in range(3):
        story.wait(3600)
        pod.pending("ErrImagePull")
        story.wait(3600)
        pod.run()
    gone.delete()
    pod.pending("ErrImagePull")
    story.wait(100 * DAY)
    pod.run()
    changes = keep(database, story.events)
    horizon = START + story.now - 90 * DAY
    before = records_at(database, horizon), report_of(database, since=story.now - 90 * DAY)["web"]

    expiry.expire(database, 90 * DAY)

    assert records_at(database, horizon) == before[0]
    assert before[0][web.metadata["uid"]]["health"] == "Degraded"
    assert report_of(database)["web"]["observed_hours"] == before[1]["observed_hours"] == 90 * 24
    assert [stay["health"] for stay in lanes_of(database, name=["web"])[0]["stays"]] == ["Degraded", "Healthy"]
    assert events_in(database, name=["web"]) == changes[-1:]
    with pytest.raises(Forgotten):
        records_at(database, horizon - 1)
    with database.reading() as connection:
        kept = connection.exec_driver_sql("SELECT name FROM statusflow_history WHERE name IN ('web', 'gone')").all()
        labels = connection.exec_driver_sql("SELECT labels FROM statusflow_label_sets").scalars().all()
    assert "disbanded" not in str(labels)
    assert kept == [("web",)] * 2
