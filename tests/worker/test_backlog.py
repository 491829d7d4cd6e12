"""What workers announce after an absence is what they would have announced had they been there."""

import asyncio
import json
import re
import time
from contextlib import closing

import confluent_kafka
import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition

from statusflow.engine.route.clocks import ClusterClocks
from statusflow.history.storage.database import Database
from statusflow.model.event_types import STUCK
from statusflow.model.times import format_time, parse_time
from tests.history.support import gaps_in, keep, report_of
from tests.support import night
from tests.support.objects import START, Replayed, deployment, event
from tests.support.programs import http_get, wait_for
from tests.support.stages import route


def last_night(*, heartbeats):
    """It ended an hour ago, well within what a history keeps."""
    return night.moved(night.night(heartbeats=heartbeats), int(time.time() - START) - night.LENGTH - 3600)


def start_workers(pipeline, count):
    """Each has its share of the table's 8 partitions."""
    workers = [pipeline.start("run", "--port", 0, "--tick-interval", 0.5) for _ in range(count)]

    def owned(worker):
        return len(re.findall(r"partition_owned\{", http_get(f"{worker.url}/metrics")[1]))

    wait_for(lambda: all(shares := list(map(owned, workers))) and sum(shares) == 8)
    return workers


def by_id(changes):
    return {change["id"]: change for change in changes}


@pytest.mark.parametrize(("count", "is_stopped"), [(1, False), (1, True), (3, True)])
def test_a_night_without_workers_gives_the_changes_and_the_report_of_one_with_them(pipeline, count, is_stopped):
    events = last_night(heartbeats=True)
    with closing(Database.open(str(pipeline.folder / "replay.db"), create=True)) as database:
        changes, report = keep(database, events), report_of(database)
    evening = next(n for n, one in enumerate(events) if "CrashLoopBackOff" in json.dumps(one))

    workers = start_workers(pipeline, count)
    pipeline.feed(events[:evening])
    pipeline.drain()
    if is_stopped:
        assert [worker.stop() for worker in workers] == [0] * count
    pipeline.feed(events[evening:])
    if is_stopped:
        start_workers(pipeline, count)
    pipeline.start("serve", "--port", 0, "--history", pipeline.folder / "kafka.db").wait_until_ready()

    wait_for(lambda: len(pipeline.changes()) >= len(changes))
    pipeline.drain()
    assert len(pipeline.offsets("events")) == len(pipeline.offsets("facts")) == 8
    assert by_id(pipeline.changes()) == by_id(map(json.loads, changes))
    with closing(Database.open(str(pipeline.folder / "kafka.db"))) as database:
        wait_for(lambda: report_of(database) == report, lambda: f"{report_of(database)} to be {report}", 60)
        assert gaps_in(database) == []
    assert [report[f"store-{n}"]["incidents"] for n in range(night.STATEFUL_SETS)] == [1] * night.STATEFUL_SETS
    assert [report[name]["incidents"] for name in ("vectors", "ranker", "sft")] == [1, 1, 1]


def send_by_object(pipeline, events):
    """With enough beside them that no partition fits into one fetch."""
    producer = confluent_kafka.Producer(pipeline.client | {"enable.idempotence": True})
    for one in events:
        key = f"{one['object']['kind']}/{one['object']['metadata']['name']}"
        producer.produce(pipeline.topic("events"), json.dumps(one | {"padding": "x" * 40_000}), key)
        producer.poll(0)
    assert producer.flush(60) == 0


@pytest.mark.parametrize("count", [1, 3])
def test_a_backlog_that_is_keyed_by_object_is_put_back_in_order(pipeline, count):
    events = last_night(heartbeats=False)
    pipeline.run("topics")
    send_by_object(pipeline, events)

    start_workers(pipeline, count)
    pipeline.drain()

    assert sum(end > 2**20 / 40_000 for _, end in pipeline.offsets("events")) >= 6
    assert by_id(pipeline.changes()) == by_id(Replayed(events).changes)


def test_timers_wait_for_a_sender_of_heartbeats_that_is_cut_off_even_across_a_restart(pipeline):
    """Its root recovers in time, but Kafka hears of that late. Another cluster shows that ticks go on meanwhile."""
    began = time.time()

    def stuck():
        return [change["data"]["resource"]["cluster"] for change in pipeline.changes() if change["type"] == STUCK]

    def of_cluster(name, one, second):
        return one | {"cluster": name, "time": format_time(began + second)}

    beat = {"type": "BOOKMARK", "object": {}, "watching_since": format_time(began - 10)}
    flags = ("--stuck-after", 2, "--tick-interval", 0.2)
    pipeline.feed([of_cluster("cut-off", deployment(available=0), 0), of_cluster("cut-off", beat, 0)])
    worker = pipeline.worker(*flags)
    pipeline.drain()
    assert worker.stop() == 0

    pipeline.worker(*flags)
    pipeline.feed([deployment(available=0) | {"cluster": "other"}])
    wait_for(stuck)
    pipeline.feed([of_cluster("cut-off", deployment(), 1), of_cluster("cut-off", beat, 5)])
    pipeline.drain()

    assert stuck() == ["other"]


def test_timers_go_on_after_the_clocks_of_sender_and_broker_were_ahead(pipeline):
    """The test cannot set the broker's clock, so it writes the facts and the saved clock that a worker would have."""
    pipeline.run("topics", "--partitions", 1)
    ahead = time.time() + 365 * 86400
    for shard, fact in route(json.dumps(deployment()).encode(), received=ahead, clock=ahead):
        pipeline.produce([fact], "facts", key=shard.encode())
    clocks = ClusterClocks()
    clocks.hear("default", None, ahead, ahead)

    async def commit():
        # An automatic commit on closing would erase the saved clock.
        options = {"group_id": pipeline.prefix, "enable_auto_commit": False}
        async with AIOKafkaConsumer(bootstrap_servers=pipeline.bootstrap_servers, **options) as consumer:
            consumer.assign([where := TopicPartition(pipeline.topic("events"), 0)])
            await consumer.commit({where: (0, clocks.save())})

    asyncio.run(commit())
    worker = pipeline.worker("--stuck-after", 1, "--tick-interval", 0.2)

    pipeline.feed([deployment(available=0)])

    (stuck,) = wait_for(lambda: [change for change in pipeline.changes() if change["type"] == STUCK])
    assert parse_time(stuck["time"]) <= time.time()
    assert "A clock was ahead and has been corrected" in worker.stderr


def test_feed_passes_heartbeats_on_in_their_place_and_says_why_it_skipped_the_rest(pipeline):
    beat = {"type": "BOOKMARK", "object": {}, "time": format_time(START), "watching_since": format_time(START - 60)}
    normal = event("v1", "Event", "pulled")
    normal["object"] |= {"type": "Normal", "reason": "Pulled", "involvedObject": {"kind": "Pod", "name": "web-1"}}
    unsent = [event("v1", "Endpoints", "a"), event("v1", "Endpoints", "b"), event("v1", "Secret", "c"), normal]
    lines = [deployment("a"), beat, *unsent, {"type": "ERROR", "object": {}}, deployment("b")]

    done = pipeline.run("feed", "-", "--cluster", "eu-1", input="\n".join(map(json.dumps, lines)))

    assert done.stderr.splitlines() == [
        "2 skipped: the kind Endpoints has no status",
        "1 skipped: a Secret is never sent",
        "1 skipped: an Event is used only if it is a Warning about a Pod, a claim or the creation of a Pod",
        "1 skipped: an error that the watch reported",
        f"2 sent to {pipeline.topic('events')} with 1 heartbeat, 5 skipped",
    ]
    assert len({record.partition() for record in pipeline.records("events")}) == 1
    _, sent, _ = pipeline.messages("events")
    assert (sent["cluster"], sent["time"], sent["watching_since"]) == ("eu-1", beat["time"], beat["watching_since"])
