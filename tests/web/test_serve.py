"""The `serve` command on a real Kafka."""

import json
import signal

from statusflow.errors import BrokerError
from statusflow.kafka.follower import WatchPolicy
from statusflow.sources.kafka_topics import Timing
from tests.support.objects import Replayed, deployment, pod
from tests.support.programs import http_get, wait_for
from tests.web.site import Client


def test_serve_waits_for_its_topics_then_follows_a_worker(pipeline):
    serve = pipeline.start("serve", "--port", 0, env={"STATUSFLOW_TOKEN": "s3cret"})
    client, token = Client(serve.url), {"Authorization": "Bearer s3cret"}
    wait_for(lambda: "does not exist" in client.get("/api/v1/roots", headers=token, expect=503)["error"])
    client.get("/api/v1/roots", expect=401)

    pipeline.worker("--partitions", 2)
    serve.wait_until_ready()
    with client.stream(headers=token) as events:
        pipeline.feed([deployment()])
        assert events.next()[1]["data"]["health"] == "Healthy"
        pipeline.feed([pod(waiting="ErrImagePull")])
        assert events.next()[1]["data"]["causes"][0]["name"] == "web-1"
        wait_for(lambda: client.names(headers=token, health="Degraded") == ["web"])
        assert serve.stop() == 0
    assert "s3cret" not in serve.stderr
    assert "Traceback" not in serve.stderr


def test_the_first_answer_is_complete_and_repeats_are_dropped(pipeline):
    pipeline.run("topics", "--partitions", 1)
    replayed = Replayed([deployment("a"), deployment("b"), deployment("gone")])
    (a, first), (b, second), (gone, third) = replayed.current.items()
    pipeline.produce([first | {"version": version} for version in range(1, 20_001)], "current", key=a)
    pipeline.produce([first | {"version": 7}, b"no record"], "current", key=a)
    pipeline.produce([third, None], "current", key=gone)
    pipeline.produce([second], "current", key=b)

    client = Client(pipeline.start("serve", "--port", 0).url)

    def first_answer():
        status, body = http_get(f"{client.url}/api/v1/roots")
        return status == 200 and json.loads(body)

    items = wait_for(first_answer)["items"]
    assert [(root["resource"]["name"], root["version"]) for root in items] == [("a", 20_000), ("b", 1)]
    with client.stream() as events:
        pipeline.produce([replayed.changes[0], replayed.changes[0], replayed.changes[1]], "changes")
        assert [events.name(), events.name()] == ["a", "b"]


def test_a_silent_kafka_is_reported_while_the_answers_go_on(kafka, pipeline, start_site):
    pipeline.run("topics", "--partitions", 1)
    (a, first), (b, second) = Replayed([deployment("a"), deployment("b")]).current.items()
    pipeline.produce([first], "current", key=a)
    site = start_site(caught_up=False)
    site.follow(pipeline, Timing(WatchPolicy(look_seconds=0.1, silence_seconds=1)))

    kafka.nodes[0].process.send_signal(signal.SIGSTOP)
    try:
        assert "Kafka" in wait_for(lambda: site.get("/api/v1/summary")["stale"])
        assert site.names() == ["a"]
        assert "statusflow_serve_following 0.0" in http_get(f"{site.url}/metrics")[1]
    finally:
        kafka.nodes[0].process.send_signal(signal.SIGCONT)
    pipeline.produce([second], "current", key=b)
    wait_for(lambda: site.names() == ["a", "b"] and not site.get("/api/v1/summary")["stale"])


def test_after_a_failure_the_state_is_read_anew_and_streams_learn_of_the_gap(pipeline, start_site):
    pipeline.run("topics", "--partitions", 1)
    site = start_site(caught_up=False)
    failures = []

    def fail_when_told(is_silent):
        if failures:
            raise failures.pop()

    site.follow(pipeline, Timing(WatchPolicy(look_seconds=0.1, on_silence=fail_when_told), retry=0.1))
    site.feed(deployment("no-longer-in-the-topic"))

    with site.stream() as events:
        failures.append(BrokerError("the connection was broken off"))
        assert events.next() == ("gap", {})
    wait_for(lambda: site.names() == [] and not site.get("/api/v1/summary")["stale"])
