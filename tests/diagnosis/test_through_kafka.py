"""The situations through Apache Kafka and two workers, against their replay."""

import heapq
import json
import re
import time

import confluent_kafka

from statusflow.model.times import format_time, parse_time
from tests.diagnosis.story import RULES
from tests.support.cases import SITUATIONS, situation_events
from tests.support.contract import check
from tests.support.objects import Replayed
from tests.support.programs import http_get, wait_for

# These tell when a worker learnt of something, and by how many steps.
OF_THE_RUN = ("first_seen", "since", "health_since", "updated", "sequence", "version", "history")
TIME = re.compile(r"20\d\d-\d\d-\d\dT[\d:.]+Z")


def ending_at(end, name):
    """A worker's timers go by the real clock, so the story is moved to have just happened."""
    events = situation_events(name)
    shift = end - int(parse_time(events[-1]["time"]))
    moved = TIME.sub(lambda found: format_time(parse_time(found[0]) + shift), json.dumps(events))
    return [event | {"cluster": name} for event in json.loads(moved)]


def gist(records):
    return {
        key: {field: value for field, value in one.items() if field not in OF_THE_RUN} for key, one in records.items()
    }


def send(pipeline, stories):
    """In the order in which they happened, and keyed by name, so that the workers must merge the partitions by time."""
    # Without idempotence, a batch that a new topic refuses at first is sent again behind later ones.
    producer = confluent_kafka.Producer(pipeline.client | {"enable.idempotence": True})
    for event in heapq.merge(*stories, key=lambda event: parse_time(event["time"])):
        key = f"{event['object']['kind']}/{event['object']['metadata']['name']}"
        time_ms = int(parse_time(event["time"]) * 1000)
        producer.produce(pipeline.topic("past"), json.dumps(event), key, timestamp=time_ms)
    assert producer.flush(60) == 0


def test_two_workers_end_with_the_records_of_a_replay(pipeline):
    stories = {name: ending_at(int(time.time()), name) for name in SITUATIONS}
    pipeline.create("past", partitions=4, message_timestamp_type="CreateTime")
    send(pipeline, stories.values())
    workers = [
        pipeline.start("run", "--port", 0, "--input", pipeline.topic("past"), "--tick-interval", 0.5) for _ in "ab"
    ]

    def owned(worker):
        return re.findall(r'partition_owned\{partition="(\d)"', http_get(f"{worker.url}/metrics")[1])

    def replayed():
        clock = {
            "type": "MODIFIED",
            "object": {"apiVersion": "v1", "kind": "ConfigMap"},
            "time": format_time(time.time()),
        }
        found = (Replayed([*events, clock], rules=RULES).current for events in stories.values())
        return gist({key: record for records in found for key, record in records.items()})

    def differences():
        expected, got = replayed(), gist(pipeline.current())
        pairs = ((key, expected.get(key, {}), got.get(key, {})) for key in expected | got)
        return {
            f"{key} {field}": (one.get(field), other.get(field))
            for key, one, other in pairs
            for field in one | other
            if one.get(field) != other.get(field)
        }

    wait_for(lambda: [len(owned(worker)) for worker in workers] == [4, 4])
    pipeline.drain("past")
    wait_for(
        lambda: not differences(),
        lambda: "".join(f"\n{key}: {pair}" for key, pair in differences().items()),
        seconds=20,
    )
    check("changes", pipeline.messages("changes"))
