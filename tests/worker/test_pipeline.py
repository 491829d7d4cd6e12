"""Events into Apache Kafka, through worker processes, and out again."""

import json
import re
import subprocess

from statusflow.model.times import format_time
from tests.support.cases import CASES, RECORDINGS, STORIES, all_case_events, json_lines, story_events, with_times
from tests.support.contract import check
from tests.support.objects import CREATED, START, Replayed, deployment, pod
from tests.support.programs import ROOT, http_get, need, statusflow, wait_for


def by_root(changes):
    roots = {}
    for change in changes:
        data = change["data"]
        roots.setdefault((data["resource"]["cluster"], data["resource"]["uid"]), []).append((change["type"], data))
    return roots


def finals(records):
    return {key: (record["status"], record["health"], record["reason"]) for key, record in records.items()}


def dated_stories(path):
    """Writes the stories with the times that a replay gives them, and a heartbeat that tells where they end.

    Lines without a time would be dated by when they are fed, and what is announced depends on how long a state lasts.
    """
    events = [event | {"time": format_time(time)} for time, event in with_times(story_events())]
    end = {"type": "BOOKMARK", "object": {}, "time": events[-1]["time"], "watching_since": events[0]["time"]}
    path.write_text("".join(json.dumps(event) + "\n" for event in (*events, end)))
    return path


def test_the_stories_give_the_changes_of_a_replay_and_a_restart_announces_nothing(pipeline):
    stories = dated_stories(pipeline.folder / "stories.jsonl")
    worker = pipeline.worker("--input-partitions", 1, "--metrics-interval", 0.5)
    pipeline.run("feed", stories)
    pipeline.drain()

    replayed = json_lines(statusflow("replay", stories, "-o", "changes").stdout)
    assert by_root(pipeline.messages("changes")) == by_root(replayed)
    check("changes", pipeline.messages("changes"))
    check("current", pipeline.messages("current"))
    check("metrics", wait_for(lambda: pipeline.messages("metrics")))
    for record in pipeline.records("changes"):
        assert record.headers() == [("content-type", b"application/cloudevents+json")]
        assert record.key().decode() == json.loads(record.value())["subject"]
    assert http_get(f"{worker.url}/healthz")[0] == 200

    assert worker.stop() == 0
    group = pipeline.admin.describe_consumer_groups([pipeline.prefix])[pipeline.prefix].result()
    assert group.members == [], "SIGTERM leaves the group"
    pipeline.worker()
    pipeline.run("feed", stories)
    pipeline.drain()
    assert len(pipeline.records("changes")) == len(replayed)

    last = [e for e in story_events() if e["object"]["metadata"].get("name") == "feature-api"][-1]
    last["object"]["metadata"] |= {"resourceVersion": "99999", "generation": 99}
    pipeline.feed([last])
    pipeline.drain()
    *_, (_, before), (_, after) = by_root(pipeline.changes())["default", last["object"]["metadata"]["uid"]]
    assert (after["sequence"], after["previous"]["status"]) == (before["sequence"] + 1, "Healthy")


def test_two_workers_share_eight_partitions_and_reach_the_final_statuses_keyed_or_not(pipeline):
    workers = [pipeline.start("run", "--port", 0) for _ in range(2)]

    def owned(worker):
        return re.findall(r'partition_owned\{partition="(\d)"', http_get(f"{worker.url}/metrics")[1])

    wait_for(lambda: [len(owned(worker)) for worker in workers] == [4, 4])
    pipeline.run("feed", *STORIES, "--cluster", "keyed")
    # Out of order, the earlier of two namesakes may never be reported at all.
    unkeyed = [
        e | {"cluster": "unkeyed"}
        for e in story_events()
        if "tensorboard" not in e["object"]["metadata"].get("name", "")
    ]
    pipeline.produce(unkeyed * 2)
    pipeline.drain()

    expected = Replayed([*(event | {"cluster": "keyed"} for event in story_events()), *unkeyed])
    assert finals(pipeline.current()) == finals(expected.current)


def test_every_case_gives_the_bytes_of_a_replay(pipeline):
    """Each case is a cluster of its own, and its minutes pass in an instant. A heartbeat tells where they end."""
    events = all_case_events()
    end = {"type": "BOOKMARK", "object": {}, "time": format_time(START + 86000), "watching_since": CREATED}
    events += [end | {"cluster": case["name"]} for case in CASES]
    expected = Replayed(events)
    pipeline.run("topics")
    pipeline.feed(events)

    pipeline.worker("--tick-interval", 0.5)

    wait_for(lambda: len(pipeline.changes()) >= len(expected.changes))
    pipeline.drain()
    assert by_root(pipeline.messages("changes")) == by_root(expected.changes)
    assert sorted(pipeline.messages("actions"), key=str) == sorted(expected.actions, key=str) != []


def test_kcat_alone_feeds_an_event_and_reads_its_change_as_the_manual_shows(pipeline):
    need("kcat")
    page = (ROOT / "docs/concepts/with-or-without-kafka.md").read_text()
    (commands,) = [block for block in re.findall(r"```sh\n(.*?)```", page, re.S) if "kcat" in block]
    commands = commands.replace("127.0.0.1:9092", pipeline.bootstrap_servers).replace(
        "statusflow.", f"{pipeline.prefix}."
    )
    pipeline.worker()

    done = subprocess.run(["sh", "-ec", commands], capture_output=True, text=True, check=True, timeout=90)

    check("changes", [change := json.loads(done.stdout)])
    assert change["data"]["causes"][0]["reason"] == "ImagePullBackOff"


def test_bad_input_becomes_dead_letters_and_no_secret_reaches_a_topic_or_the_log(pipeline):
    secrets = (b"INVENTED-never-republish", b"SU5WRU5URUQt")
    leaky = (RECORDINGS / "edges/secret.jsonl").read_bytes().splitlines()
    bad = [leaky[0][:-20], b"\xff\x00", b"[" * 100_000, (RECORDINGS / "edges/table.jsonl").read_bytes().splitlines()[0]]
    pipeline.create("raw")
    worker = pipeline.worker("--input", f"{pipeline.topic('raw')}=raw", "--log-level", "DEBUG")

    pipeline.produce([*bad, None, *leaky], "raw")
    pipeline.run("feed", RECORDINGS / "edges/secret.jsonl")
    pipeline.drain("raw")

    letters = pipeline.messages("dead-letters")
    check("dead-letters", letters)
    assert [(letter["offset"], letter["reason"]) for letter in letters] == list(
        enumerate(["Malformed", "Malformed", "TooDeep", "NoStatus"])
    )
    assert [record["status"] for record in pipeline.current().values()] == ["Healthy", "Healthy"]
    topics = ("events", "facts", "changelog", "changes", "current", "dead-letters")
    written = (
        b"".join(record.value() for topic in topics for record in pipeline.records(topic)) + worker.stderr.encode()
    )
    assert not any(secret in written for secret in secrets)


def test_the_cluster_is_the_envelopes_then_the_headers_then_the_topics_then_the_workers(pipeline):
    pipeline.create("eu", partitions=3)
    pipeline.worker("--input", f"{pipeline.topic('eu')}=topic", "--cluster", "worker")

    pipeline.produce([deployment() | {"cluster": "envelope"}, deployment()], "eu", headers={"cluster": "header"})
    pipeline.produce([deployment()], "eu")
    knative = {"ce_specversion": "1.0", "ce_type": "dev.knative.apiserver.resource.add", "cluster": "knative"}
    pipeline.produce([deployment()["object"]], "eu", headers=knative)
    pipeline.feed([deployment()])
    pipeline.drain("eu")

    assert {key.partition("/")[0] for key in pipeline.current()} == {"envelope", "header", "topic", "worker", "knative"}


def test_a_root_with_10000_failing_pods_works_within_kafkas_default_limit(pipeline):
    message = "0/5000 nodes are available: {} Insufficient nvidia.com/gpu. " * 5
    failing = [
        pod(f"big-{n:05}", of="big", waiting="ErrImagePull", message=message.format(*[n] * 5)) for n in range(10_100)
    ]
    pipeline.create("changelog", 8, cleanup_policy="compact")
    worker = pipeline.worker()
    pipeline.produce([deployment("big"), *failing])
    pipeline.drain()
    assert worker.stop() == 0

    pipeline.worker()
    pipeline.produce([pod("big-00000", of="big")])
    pipeline.drain()

    (record,) = pipeline.current().values()
    assert [cause["name"] for cause in record["causes"]] == [f"big-{n:05}" for n in range(1, 11)]
    assert not record["truncated"]
