"""`retire`, for a cluster that was switched off for good."""

import json
import time

import pytest

from statusflow import retiring
from statusflow.collector.kubernetes.inventory.announced import Inventory, decode_stub
from statusflow.engine import local
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Rules
from statusflow.ingest.envelopes.decode import decode
from statusflow.ingest.events import WatchEvent
from statusflow.kafka.sending import partition_for
from statusflow.model.health import Health
from statusflow.model.times import format_time, parse_time
from statusflow.records.heartbeats import RETIRED_SECONDS
from tests.support.cases import SITUATIONS, situation_events
from tests.support.objects import deployment, pod
from tests.support.programs import statusflow, wait_for

LLM = {"resource": "llms", "event_type": "UPDATE", "object": {"id": "1", "name": "qwen", "update_version": 7}}


def stubs_of(cluster, events):
    """As a collector leaves them, by key."""
    inventory, items = Inventory(), (item for event in events for item in decode(json.dumps(event).encode()))
    seen = [inventory.note(cluster, "", item) for item in items if isinstance(item, WatchEvent) and not item.cloudpods]
    latest = {one.key: one.stub for one in seen if one.stub or one.event.deleted}
    return {key: stub for key, stub in latest.items() if stub}


def heartbeat(cluster, at):
    times = {"time": format_time(at), "watching_since": format_time(at - 100)}
    return {"type": "BOOKMARK", "object": {"metadata": {}}, "cluster": cluster, **times}


@pytest.mark.sampled(8)
@pytest.mark.parametrize("name", SITUATIONS)
def test_nothing_but_deletions_is_announced_on_the_way(name):
    events = situation_events(name)
    for stubs in (stubs_of("default", events).values(), ()):
        engine = local.for_replay(Policy(), rules := Rules(), "default")
        for event in events:
            engine.receive(decode(json.dumps(event).encode()))
        living = [record.resource for record in engine.current.values() if record.health is not Health.DELETED]
        now, announced = engine.span[1], []
        for deletion in retiring.deletions(living, map(decode_stub, stubs), rules.registry):
            deletion.time = now
            announced += (json.loads(change)["data"] for change in engine.receive([deletion], now).changes)

        told = [(data["resource"]["uid"], data["health"], bool(data["resource"]["part_of"])) for data in announced]
        assert sorted(told) == sorted((root.uid, "Deleted", bool(root.part_of)) for root in living)


def test_a_silent_cluster_is_retired_and_can_come_back(pipeline):
    pipeline.run("topics", "--partitions", 2)
    then, collected = time.time() - 600, [deployment(labels={"team": "nlp"}), pod()]

    def send(cluster, events, at, **more):
        pipeline.produce(
            [event | {"cluster": cluster, "time": format_time(at)} | more for event in events], key=cluster
        )

    def healths():
        pipeline.drain()
        records = pipeline.current().values()
        return {(one["resource"]["cluster"], one["resource"]["name"]): one["health"] for one in records}

    def words(cluster):
        return [word for word in pipeline.messages("freshness") if word["cluster"] == cluster]

    def refusal(cluster):
        done = pipeline.run("retire", cluster, check=False)
        assert done.returncode == 1
        return done.stderr

    for cluster in ("old", "kept"):
        send(cluster, collected, then, epoch=format_time(then))
        for key, stub in stubs_of(cluster, collected).items():
            pipeline.produce(
                [stub], "inventory", key=key, partition=partition_for(key, len(pipeline.offsets("inventory")))
            )
    send("fed", [LLM, deployment("by-hand")], then)
    for cluster, at in ("old", then), ("empty", then), ("kept", time.time()):
        pipeline.produce([heartbeat(cluster, at)], key=cluster)
    assert "the workers have stopped" in refusal("old")

    pipeline.worker()
    before = healths()
    wait_for(lambda: all(map(words, ("old", "empty", "kept", "fed"))), "the workers' word")
    assert "The known ones are empty, fed, kept, old" in refusal("odl")
    assert "Stop its collector" in refusal("kept")

    assert "1 root and 1 other object deleted.\nRemoved 2 stubs" in pipeline.run("retire", "old").stdout
    assert "2 roots and 0 other objects" in pipeline.run("retire", "fed").stdout
    assert "0 roots" in pipeline.run("retire", "empty").stdout
    assert healths() == {key: health if key[0] == "kept" else "Deleted" for key, health in before.items()}
    stubs = {record.key(): record.value() for record in pipeline.records("inventory")}
    assert {key: stub for key, stub in stubs.items() if stub} == stubs_of("kept", collected)
    [last] = wait_for(lambda: [word for word in words("empty") if not word["watching_since"]], "the last word")
    assert parse_time(last["heard"]) > then + RETIRED_SECONDS

    assert "0 roots and 0 other objects" in pipeline.run("retire", "old").stdout

    send("old", collected, now := time.time(), epoch=format_time(now))
    send("fed", [LLM], now)
    assert healths() == before | {("fed", "by-hand"): "Deleted"}


@pytest.mark.process
def test_without_kafka_there_is_nothing_to_retire():
    done = statusflow("retire", "eu-1", "--direct", check=False)
    assert (done.returncode, "removing the cluster's context is enough" in done.stderr) == (2, True)
