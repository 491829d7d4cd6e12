"""Release 0.1 writes to Apache Kafka, and today's code carries on. The fault run's verifier judges the whole."""

import dataclasses
import signal
import sys

import pytest

from statusflow.kinds.clock import Durations
from statusflow.settings import Settings
from tests.chaos import verifier
from tests.chaos.load import Load, as_collected, keyed_by_root
from tests.support.objects import deployment, pod
from tests.support.programs import http_get, wait_for
from tests.support.release import LATEST, across_releases, unpack

SABOTEUR = [sys.executable, "-m", "tests.chaos.saboteur"]

# The timers of earlier releases go by the worker's clock, and so would differ from the replay's.
TIMELESS = {
    "stuck_after": 0,
    "flapping_window": 86400,
    **dict.fromkeys((field.name for field in dataclasses.fields(Durations) if field.name != "crash_interval"), 10**9),
}


class Fleet:
    def __init__(self, pipeline, released):
        self.pipeline, self.released = pipeline, released
        self.view = None
        self.load = Load(pipeline, 150, keyed_by_root(seed=1, roots=100))
        pipeline.env |= {f"STATUSFLOW_{name.upper()}": str(value) for name, value in TIMELESS.items()}
        pipeline.env |= {"STATUSFLOW_SESSION_TIMEOUT": "6", "STATUSFLOW_TICK_INTERVAL": "1"}

    def start(self, *arguments, env=None):
        return self.pipeline.start(*arguments or ("run", "--port=0"), env=env, command=SABOTEUR)

    def under_load(self, generation):
        """A worker of release 0.1, or of today, that has announced a good many changes."""
        self.pipeline.generation = generation
        self.view = across_releases if generation == 1 else None
        worker = self.start(env=self.released if generation == 1 else None).wait_until_ready()
        self.load.start()
        self.wait_for_changes()
        return worker

    def wait_for_changes(self):
        def count():
            return sum(end for _, end in self.pipeline.offsets("changes"))

        goal = count() + 300
        wait_for(lambda: count() > goal, lambda: "".join(process.stderr for process in self.pipeline.processes))

    def kill_in_flight(self, worker):
        worker.popen.send_signal(signal.SIGUSR1)
        assert worker.popen.wait(90) == -signal.SIGKILL
        assert any(committed < end for committed, end in self.pipeline.offsets("facts"))

    def kill_halfway(self, generation, *arguments):
        self.pipeline.generation = generation
        converting = self.start(*arguments, env={"DIE_AFTER_WRITING": self.pipeline.topic("changelog")})
        assert converting.popen.wait(90) == -signal.SIGKILL, converting.stderr

    def verify(self):
        self.wait_for_changes()
        self.load.stop()
        self.pipeline.drain()
        changes, actions, current = self.load.replay(Settings(**TIMELESS).policy())
        wait_for(lambda: not verifier.wrong_records(self.pipeline.current(), current, self.view), "the records")
        counts = verifier.verify(self.pipeline, changes, actions, current, self.view)
        assert (verifier.violations(counts), min(counts["changes"], counts["actions"]) > 0) == ({}, True)
        for topic in ("current", "changes"):
            places = {(record.key(), record.partition()) for record in self.pipeline.records(topic)}
            assert len(places) == len(dict(places)), f"a key of {topic} has moved"


@pytest.fixture
def fleet(pipeline, released):
    made = Fleet(pipeline, released)
    yield made
    if made.load.is_alive():
        made.load.stop()


def test_the_release_is_killed_with_work_in_flight_and_so_is_the_conversion(fleet):
    fleet.kill_in_flight(fleet.under_load(generation=1))
    fleet.kill_halfway(2)

    workers = [fleet.start() for _ in range(2)]

    fleet.verify()
    assert all(worker.alive for worker in workers)


def test_a_rolling_update_and_a_released_worker_that_comes_back(fleet, pipeline):
    old = fleet.under_load(generation=1)

    new, impatient = fleet.start().wait_until_ready(), fleet.start().wait_until_ready()
    new.wait_until(lambda: "Waiting until the workers" in new.stderr, "the wait")
    fleet.wait_for_changes()
    group = pipeline.admin.describe_consumer_groups([pipeline.prefix])[pipeline.prefix].result()
    assert (len(group.members), http_get(f"{new.url}/metrics")[0], impatient.stop()) == (1, 200, 0)
    assert old.stop() == 0
    pipeline.generation = 2
    new.wait_until(lambda: "Ready: partitions" in new.stderr, "the takeover")

    assert new.stop() == 0
    returning = fleet.start(env=fleet.released)
    assert returning.popen.wait(90) == 1
    assert "Run the release that wrote it, or a newer one" in returning.stderr

    new = fleet.start().wait_until_ready()
    assert "may be deleted once no worker of release 0.1 can start again" in pipeline.run("topics").stderr
    pipeline.generation = 1
    pipeline.delete("facts")
    pipeline.delete("changelog")
    pipeline.generation = 2
    unsealed = fleet.start("run", "--port=0", "--log-level=DEBUG", env=fleet.released)
    unsealed.wait_until(lambda: "InconsistentGroupProtocol" in unsealed.stderr, "the group's refusal")
    fleet.verify()
    assert new.alive


def test_workers_of_the_latest_release_and_of_today_share_one_table(fleet, pipeline, tmp_path):
    """Each leads the group for a while, and reads the facts and ticks that the other writes."""
    latest, fleet.load = unpack(tmp_path, LATEST), Load(pipeline, 150, as_collected(seed=1, roots=100))
    old = fleet.start(env=latest).wait_until_ready()
    fleet.load.start()
    new = fleet.start().wait_until_ready()
    fleet.wait_for_changes()

    assert old.stop() == 0
    old = fleet.start(env=latest).wait_until_ready()

    fleet.verify()
    assert (old.alive, new.alive) == (True, True)


def test_a_worker_does_not_share_its_input_with_one_of_the_release(pipeline, released):
    pipeline.worker().stop()
    pipeline.worker(env=released)
    done = pipeline.run("run", "--port", 0, check=False)
    assert (done.returncode, "workers of another table" in done.stderr) == (1, True)


@pytest.mark.parametrize("generation", [1, 2], ids=["from the release", "from today"])
def test_from_8_to_12_partitions(fleet, pipeline, generation):
    fleet.kill_in_flight(fleet.under_load(generation))
    fleet.kill_halfway(3, "repartition", "--partitions", 12)

    assert "now has 12 partitions" in pipeline.run("repartition", "--partitions", 12).stdout
    assert "already has 12 partitions" in pipeline.run("repartition", "--partitions", 12).stdout
    worker = fleet.start()

    fleet.verify()
    assert (len(pipeline.offsets("changelog")), len(pipeline.offsets("current"))) == (12, 8)
    assert "statusflow_partitions 12.0" in http_get(f"{worker.url}/metrics")[1]


def teams(make):
    return [make(namespace=f"team-{n}", uid=f"{make.__name__}-{n}") for n in range(24)]


def broken_pod(**more):
    return pod(waiting="ErrImagePull", **more)


def assert_all_carry_on(pipeline):
    pipeline.feed(teams(broken_pod))
    pipeline.drain()
    assert pipeline.run("get").stdout.count("Degraded") == 24
    assert sorted(change["data"]["sequence"] for change in pipeline.changes()) == [1] * 24 + [2] * 24


def stopped_with_teams(pipeline, **options):
    worker = pipeline.worker(**options)
    pipeline.feed(teams(deployment))
    pipeline.drain()
    worker.stop()


def test_topics_that_were_grown_by_hand_are_refused_and_the_remedy_works(pipeline):
    pipeline.run("topics")
    stopped_with_teams(pipeline)
    for name in ("facts", "changelog", "current"):
        pipeline.grow(name, 12)

    remedy = "statusflow repartition --partitions 12"
    for command in (("run", "--port", 0), ("topics", "--check")):
        done = pipeline.run(*command, check=False)
        assert (done.returncode, remedy in done.stderr) == (1, True)
    pipeline.run(*remedy.split()[1:])

    pipeline.generation = 3
    pipeline.worker()
    assert_all_carry_on(pipeline)
    assert {record.partition() for record in pipeline.records("current")} <= set(range(8))


def test_a_running_worker_stops_when_it_is_given_partitions_that_were_added_by_hand(pipeline):
    worker = pipeline.worker()
    joining = pipeline.start("run", "--port", 0).wait_until_ready()
    pipeline.grow("facts", 12)
    joining.stop()

    assert worker.popen.wait(90) == 1
    assert "statusflow repartition --partitions 12" in worker.stderr


def test_rows_that_were_stranded_under_the_release_are_found_again(pipeline, released):
    pipeline.generation = 1
    stopped_with_teams(pipeline, env=released)
    for name in ("facts", "changelog", "current"):
        pipeline.grow(name, 12)

    pipeline.generation = 2
    pipeline.worker()

    assert_all_carry_on(pipeline)


def test_repartition_waits_for_the_workers_and_its_table_is_found_without_the_markers(pipeline):
    worker = pipeline.worker()
    repartition = pipeline.start("repartition", "--partitions", 3)
    repartition.wait_until(lambda: "Waiting until the workers" in repartition.stderr, "the wait")
    worker.stop()
    assert repartition.popen.wait(90) == 0
    pipeline.generation = 3
    stopped_with_teams(pipeline)
    pipeline.delete("generations")

    pipeline.worker()

    assert_all_carry_on(pipeline)


def killed_halfway(pipeline):
    stopped_with_teams(pipeline)
    pipeline.generation = 3
    dying = {"DIE_AFTER_WRITING": pipeline.topic("changelog")}
    assert pipeline.start("repartition", "--partitions", 3, env=dying, command=SABOTEUR).popen.wait(90) < 0


def test_half_a_table_is_not_taken_for_whole_when_the_markers_are_gone(pipeline):
    killed_halfway(pipeline)
    assert f"keep {pipeline.prefix}.facts.2 and" in pipeline.run("topics").stderr
    pipeline.delete("generations")

    pipeline.worker()

    assert_all_carry_on(pipeline)


def test_a_source_that_was_deleted_too_early_is_named(pipeline):
    killed_halfway(pipeline)
    pipeline.generation = 2
    pipeline.delete("changelog")
    done = pipeline.run("run", "--port", 0, check=False)
    assert (done.returncode, ".changelog.2 was deleted before its conversion" in done.stderr) == (1, True)


def test_a_repartition_that_is_stopped_says_what_to_do_and_its_topics_are_named_as_unused(pipeline):
    pipeline.worker()
    repartition = pipeline.start("repartition", "--partitions", 3)
    repartition.wait_until(lambda: "Waiting until the workers" in repartition.stderr, "the wait")
    assert (repartition.stop(), "Delete no topic" in repartition.stderr) == (1, True)
    assert ".changelog.3 are no longer used" in pipeline.run("topics").stderr


def test_there_is_nothing_to_repartition_under_a_wrong_prefix(pipeline):
    done = pipeline.run("repartition", "--partitions", 12, check=False)
    assert (done.returncode, "Check --prefix" in done.stderr) == (1, True)
