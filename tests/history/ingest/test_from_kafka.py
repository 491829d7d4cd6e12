"""`serve --history` on a real Kafka: nothing is lost or doubled, and what is lost is shown."""

import json
import time
from contextlib import closing

import pytest

from statusflow.history.storage.database import Database
from statusflow.model.times import format_time, parse_time
from tests.diagnosis.story import Story
from tests.history.postgresql import PostgreSQL
from tests.history.support import ROOTS, YEAR, events_at, fill, flips, gaps_in, records_at
from tests.support.cases import json_lines
from tests.support.objects import START, Clocked, deployment, pod
from tests.support.programs import http_get, wait_for
from tests.web.site import Client


@pytest.fixture(scope="module")
def many_changes():
    """24,100 of them, which take the engine seconds to make."""
    return flips(240)


def publish(pipeline, changes):
    """Each root stays in one partition."""
    for partition in (0, 1):
        own = (one for one in changes if int(json.loads(one)["data"]["resource"]["name"][4:]) % 2 == partition)
        pipeline.produce(own, "changes", partition=partition)


def serve(pipeline, place):
    return pipeline.start("serve", "--port", 0, "--history", place).wait_until_ready()


def count(place):
    with closing(Database.open(place)) as database, database.reading() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM statusflow_entries").scalar()


def holds_exactly(place, changes):
    wait_for(lambda: count(place) >= len(changes), "all events in the history")
    assert sorted(events_at(place)) == sorted(changes)
    assert count(place) == len(changes)


def test_kill_9_and_repeats_lose_and_double_nothing(pipeline, place, many_changes):
    pipeline.run("topics", "--partitions", 2)
    changes, stored = many_changes, 0
    publish(pipeline, changes[:16_000])
    publish(pipeline, changes[9_000:])  # as a worker repeats after its own crash

    for _ in range(3):
        server = serve(pipeline, place)
        stored = wait_for(lambda before=stored: (now := count(place)) > before and now, "more events")
        server.kill()
        if (stored := count(place)) == len(changes):
            break
    replicas = [serve(pipeline, place) for _ in range(2)]

    holds_exactly(place, changes)
    assert Client(replicas[0].url).get("/api/v1/history", limit=1)["coverage"]["gaps"] == []


def test_a_killed_postgresql_is_waited_for(pipeline, many_changes):
    pipeline.run("topics", "--partitions", 2)
    changes = many_changes[:10_100]
    with closing(PostgreSQL()) as postgresql:
        server = serve(pipeline, place := postgresql.start().new_database())
        publish(pipeline, changes[:8000])
        wait_for(lambda: count(place))
        postgresql.kill()
        publish(pipeline, changes[8000:])

        client = Client(server.url)
        wait_for(lambda: client.get("/api/v1/freshness")["history"]["behind"])
        assert client.get("/api/v1/history", expect=503) == {"error": "the history's database does not answer"}
        assert client.get("/api/v1/roots")["total"] == 0
        postgresql.start()
        holds_exactly(place, changes)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_full_disk_holds_the_history_back_and_loses_nothing(pipeline, small_disk, many_changes, kind, request):
    (folder := small_disk / "history").mkdir()
    place = str(folder / "history.db")
    if kind == "postgresql":
        place = request.getfixturevalue("postgresql").new_database(folder)
    pipeline.run("topics", "--partitions", 2)
    changes, server = many_changes[:6100], serve(pipeline, place)
    publish(pipeline, changes[:1000])
    holds_exactly(place, changes[:1000])

    ballast = fill(small_disk, but=200_000)
    publish(pipeline, changes[1000:])
    server.wait_until(lambda: "disk is full" in server.stderr or "No space left" in server.stderr, "the cause")
    assert "statusflow_serve_history_writing 0.0" in http_get(f"{server.url}/metrics")[1]
    assert Client(server.url).get("/api/v1/freshness")["history"]["behind"]
    ballast.unlink()

    holds_exactly(place, changes)
    assert server.stop() == 0
    if kind == "postgresql":
        request.getfixturevalue("postgresql").execute(f"DROP DATABASE {place.rpartition('/')[2]} WITH (FORCE)")


def test_what_kafka_dropped_unread_is_a_gap(pipeline, tmp_path):
    pipeline.run("topics", "--partitions", 2)
    changes, place = flips(4), str(tmp_path / "history.db")
    server = serve(pipeline, place)
    publish(pipeline, changes[:200])
    holds_exactly(place, changes[:200])
    server.stop()

    began = time.time()
    publish(pipeline, changes[200:300])
    pipeline.expire("changes")
    ended = time.time()
    publish(pipeline, changes[300:])
    server = serve(pipeline, place)

    holds_exactly(place, [*changes[:200], *changes[300:]])
    with closing(Database.open(place)) as database:
        [gap] = gaps_in(database)
    assert parse_time(gap["since"]) <= began < ended <= parse_time(gap["until"]) + 0.001
    assert "Kafka no longer held its changes" in pipeline.run("history", "--server", server.url).stderr


def test_a_workers_revisions_and_quiet_roots_reach_the_history(pipeline, place):
    pipeline.worker("--partitions", 2)
    story, gpus = Story(), {"containers": [{"name": "app", "resources": {"limits": {"nvidia.com/gpu": "4"}}}]}
    job, _ = story.training(1, **gpus)
    for count_of_ranks in (1, 2):
        pipeline.feed([{name: one[name] for name in ("type", "object")} for one in story.events])
        pipeline.drain()
        story.events, between = [], time.time()
        story.pod(f"more-{count_of_ranks}", job, spec=gpus).run()
    pipeline.feed([{name: one[name] for name in ("type", "object")} for one in story.events])
    pipeline.drain()

    client = Client(serve(pipeline, place).url)
    wait_for(lambda: not client.get("/api/v1/freshness")["history"]["filling"])
    with closing(Database.open(place)) as database:
        assert [records_at(database, at)[job.metadata["uid"]]["gpus"] for at in (between, time.time())] == [8, 12]
    assert list(map(json.loads, events_at(place))) == pipeline.changes()


def test_without_a_database_serve_shows_what_the_topic_holds_and_tail_goes_back(pipeline):
    pipeline.run("topics", "--partitions", 2)
    changes = flips(2)
    publish(pipeline, changes)
    server = pipeline.start("serve", "--port", 0).wait_until_ready()
    client = Client(server.url)

    wait_for(lambda: not client.get("/api/v1/freshness")["history"]["filling"])
    assert len(json_lines(pipeline.run("history", "--server", server.url, "-o", "json").stdout)) == len(changes)
    with client.stream(recent=5) as stream:
        assert stream.next()[1]["type"].endswith("status.changed")

    tail = pipeline.start("tail", "--since", "2026-03-02T09:10:00Z", "-o", "json")
    tail.wait_until(lambda: len(json_lines(tail.stdout)) >= ROOTS, "the last round")
    assert {event["time"] for event in json_lines(tail.stdout)} == {"2026-03-02T09:10:00Z"}


def test_what_a_clock_that_was_ahead_wrote_to_kafka_is_set_back(pipeline, tmp_path):
    pipeline.run("topics", "--partitions", 1)
    began, place = time.time() - 3600, str(tmp_path / "history.db")
    engine = Clocked()
    engine.at(began - START, deployment())
    early = engine.published.changes
    engine.at(began - START + YEAR, pod(waiting="ErrImagePull"))
    pipeline.produce(early, "changes")
    pipeline.produce(engine.published.changes, "changes")
    word = {"cluster": "default", "heard": format_time(began + YEAR), "watching_since": format_time(began + YEAR - 9)}
    pipeline.produce([word], "freshness", key="default/ahead")
    client = Client(serve(pipeline, place).url)

    def is_set_back():
        pipeline.produce([{"cluster": None, "heard": format_time(time.time())}], "freshness", key="/workers")
        return client.names(at="now", health="Degraded") == ["web"]

    wait_for(is_set_back)
    assert events_at(place, until=time.time()) == [*early, *engine.published.changes]
    assert parse_time(client.get("/api/v1/history")["coverage"]["until"]) <= time.time()


def test_new_partitions_are_read_and_a_topic_that_was_replaced_meanwhile_is_a_gap(pipeline, tmp_path):
    pipeline.run("topics", "--partitions", 1)
    changes, place = flips(4), str(tmp_path / "history.db")
    server = serve(pipeline, place)
    pipeline.produce(changes[:50], "changes")
    holds_exactly(place, changes[:50])
    pipeline.grow("changes", 2)
    pipeline.produce(changes[50:100], "changes", partition=1)
    holds_exactly(place, changes[:100])
    server.stop()

    pipeline.recreate("changes", 2)
    publish(pipeline, changes[100:])  # beyond the stored offsets
    serve(pipeline, place)

    holds_exactly(place, changes)
    with closing(Database.open(place)) as database:
        assert [gap["reason"] for gap in gaps_in(database)] == ["Kafka lost its changes"]
