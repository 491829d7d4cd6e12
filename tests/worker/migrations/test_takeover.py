"""An earlier release writes to Apache Kafka, and today's code carries on. The fault run's verifier judges the whole."""

import asyncio
import dataclasses
import json
import re
import signal
import sys

import msgspec
import pytest

from statusflow.engine.state import formats, keys
from statusflow.engine.state.rows import StatusRow
from statusflow.kinds.clock import Durations
from statusflow.model.wire import encode_json
from statusflow.settings import Settings
from statusflow.worker.changelog import generations
from statusflow.worker.changelog.generations import Marker, Stage
from statusflow.worker.migrations.conversion import make_ready
from statusflow.worker.migrations.repartition import repartition
from tests.chaos import verifier
from tests.chaos.load import Load, keyed_by_root
from tests.support.cases import subset
from tests.support.objects import deployment, pod
from tests.support.programs import as_variables, http_get, wait_for
from tests.support.release import across_releases
from tests.support.stages import EVALUATOR
from tests.worker.migrations.support import eventful_stories

SABOTEUR = [sys.executable, "-m", "tests.chaos.saboteur"]

# The timers of earlier releases go by the worker's clock, and so would differ from the replay's.
TIMELESS = {
    "stuck_after": 0,
    "flapping_window": 86400,
    "flapping_count": 100,  # earlier releases also counted a dip of a moment
    **dict.fromkeys((field.name for field in dataclasses.fields(Durations) if field.name != "crash_interval"), 10**9),
}
TIMELESS_VARIABLES = as_variables(TIMELESS) | {
    "STATUSFLOW_SESSION_TIMEOUT": "6",
    "STATUSFLOW_TICK_INTERVAL": "1",
}
FIRST_GENERATION = {"0.1": 1, "0.2": 2, None: 3}


class Fleet:
    def __init__(self, pipeline, releases):
        self.pipeline, self.releases = pipeline, releases
        self.view = None
        self.load = Load(pipeline, 150, keyed_by_root(seed=1, roots=100))
        pipeline.env |= TIMELESS_VARIABLES

    def start(self, *arguments, release=None, env=None):
        """Without a release it runs today's code."""
        env = self.releases.get(release, {}) | (env or {})
        return self.pipeline.start(*arguments or ("run", "--port=0"), env=env, command=SABOTEUR)

    def under_load(self, release):
        """A worker that has announced a good many changes."""
        self.pipeline.generation = FIRST_GENERATION[release]
        self.view = across_releases if release else None
        worker = self.start(release=release).wait_until_ready()
        self.load.start()
        self.wait_for_changes()
        return worker

    def start_beside_the_old(self, env=None):
        """A worker of today, which reports ready and leaves the work to the old one."""
        new, prefix = self.start(env=env).wait_until_ready(), self.pipeline.prefix
        new.wait_until(lambda: "Waiting until the workers" in new.stderr, "the wait")
        self.wait_for_changes()
        group = self.pipeline.admin.describe_consumer_groups([prefix])[prefix].result()
        assert (len(group.members), http_get(f"{new.url}/metrics")[0]) == (1, 200)
        return new

    def assert_stops(self, release):
        returning = self.start(release=release)
        assert returning.popen.wait(90) == 1
        assert "Run the release that wrote it, or a newer one" in returning.stderr

    def wait_for_changes(self):
        def count():
            return sum(end for _, end in self.pipeline.offsets("changes"))

        goal = count() + 300
        wait_for(lambda: count() > goal, lambda: "".join(process.stderr for process in self.pipeline.processes))

    def kill_in_flight(self, worker):
        worker.popen.send_signal(signal.SIGUSR1)
        assert worker.popen.wait(90) == -signal.SIGKILL
        assert any(committed < end for committed, end in self.pipeline.offsets("facts"))

    def kill_halfway(self, generation, *arguments, release=None):
        self.pipeline.generation = generation
        converting = self.start(
            *arguments, release=release, env={"DIE_AFTER_WRITING": self.pipeline.topic("changelog")}
        )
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
def fleet(pipeline, releases):
    made = Fleet(pipeline, releases)
    yield made
    if made.load.is_alive():
        made.load.stop()


def test_a_rolling_update_from_0_1_in_which_the_old_worker_and_the_conversion_are_killed(fleet, pipeline):
    old = fleet.under_load("0.1")

    new = fleet.start_beside_the_old(env={"DIE_AFTER_WRITING": f"{pipeline.prefix}.changelog.3"})
    fleet.kill_in_flight(old)
    assert new.popen.wait(90) == -signal.SIGKILL, new.stderr
    fleet.assert_stops("0.1")

    workers = [fleet.start() for _ in range(2)]
    wait_for(lambda: all("Ready: partitions" in worker.stderr for worker in workers), "the takeover")
    assert "may be deleted once no worker of release 0.1 can start again" in pipeline.run("topics").stderr
    pipeline.generation = 1
    pipeline.delete("facts")
    pipeline.delete("changelog")
    pipeline.generation = 3
    unsealed = fleet.start("run", "--port=0", "--log-level=DEBUG", release="0.1")
    unsealed.wait_until(lambda: "InconsistentGroupProtocol" in unsealed.stderr, "the group's refusal")
    fleet.verify()
    assert all(worker.alive for worker in workers)


def test_a_rolling_update_from_0_2_in_which_old_workers_restart_and_the_conversion_is_killed(fleet, pipeline):
    old = fleet.under_load("0.2")

    new = fleet.start_beside_the_old(env={"DIE_AFTER_WRITING": f"{pipeline.prefix}.changelog.3"})
    restarted, impatient = fleet.start(release="0.2"), fleet.start()
    restarted.wait_until_ready()
    assert (impatient.wait_until_ready().stop(), old.stop()) == (0, 0)
    fleet.wait_for_changes()
    fleet.kill_in_flight(restarted)
    assert new.popen.wait(90) == -signal.SIGKILL, new.stderr
    fleet.assert_stops("0.2")

    pipeline.generation = 3
    new = fleet.start()
    new.wait_until(lambda: "Ready: partitions" in new.stderr, "the takeover")
    fleet.assert_stops("0.2")
    fleet.verify()
    assert new.alive


def test_a_worker_does_not_share_its_input_with_one_of_0_1(pipeline, releases):
    pipeline.worker().stop()
    pipeline.worker(env=releases["0.1"])
    done = pipeline.run("run", "--port", 0, check=False)
    assert (done.returncode, "workers of another table" in done.stderr) == (1, True)


@pytest.mark.parametrize("release", ["0.2", None], ids=["begun by 0.2", "today"])
def test_from_8_to_12_partitions(fleet, pipeline, release):
    fleet.kill_in_flight(fleet.under_load(release))
    if release:
        fleet.kill_halfway(3, "repartition", "--partitions", 12, release=release)
    fleet.kill_halfway(4, "repartition", "--partitions", 12)
    if release:
        fleet.assert_stops(release)

    assert "now has 12 partitions" in pipeline.run("repartition", "--partitions", 12).stdout
    assert "already has 12 partitions" in pipeline.run("repartition", "--partitions", 12).stdout
    worker = fleet.start()

    fleet.verify()
    assert (len(pipeline.offsets("changelog")), len(pipeline.offsets("current"))) == (12, 8)
    assert "statusflow_partitions 12.0" in http_get(f"{worker.url}/metrics")[1]


def test_a_table_at_rest_that_0_2_had_repartitioned_is_converted_in_silence_even_without_markers(pipeline, releases):
    pipeline.env |= TIMELESS_VARIABLES
    old = pipeline.worker(env=releases["0.2"])
    unfinished = {name: events[: len(events) * 3 // 4] for name, events in eventful_stories().items()}
    pipeline.produce([one | {"cluster": name} for name, events in unfinished.items() for one in events], key="in order")
    pipeline.generation = 2
    pipeline.drain()
    old.stop()
    pipeline.run("repartition", "--partitions", 3, env=releases["0.2"])
    changes, current = pipeline.changes(), pipeline.current()
    reasons = {cause["reason"] for record in current.values() for cause in record["causes"]}
    assert {"NodeNotReady", "CrashLoopBackOff", "Unschedulable"} <= reasons

    markers = pipeline.messages("generations")
    assert "the table has the format of an earlier release" in pipeline.run("doctor", check=False).stdout
    checked = pipeline.run("topics", "--check", check=False)
    assert (checked.returncode, ".changelog.4, with 3 partitions" in checked.stderr) == (1, True)
    assert re.search(r"\.changelog\.4 +3 .* created", pipeline.run("topics").stdout)
    assert "Degraded" in pipeline.run("get").stdout
    assert pipeline.messages("generations") == markers, "only a worker or `repartition` may begin the upgrade"
    pipeline.delete("generations")

    pipeline.generation = 4
    new = pipeline.start("run", "--port", 0)
    new.wait_until(lambda: "Ready: partitions" in new.stderr, "the takeover")
    wait_for(lambda: all(committed for committed, _ in pipeline.offsets("facts")), "a tick in each partition")

    assert sorted(pipeline.changes(), key=str) == sorted(changes, key=str)
    assert subset(current, pipeline.current()) == current
    rows = [formats.decode_row(record.value()) for record in pipeline.records("changelog")]
    held = {keys.record_key(row.record.resource): row.record for row in rows if isinstance(row, StatusRow)}
    assert (len(held), subset(current, json.loads(encode_json(held)))) == (len(current), current)


def test_the_table_of_a_later_release_is_refused(pipeline):
    pipeline.run("topics")
    marker = {"generation": 3, "format": formats.FORMAT + 1, "stage": 3, "partitions": 8, "current_partitions": 8}
    pipeline.produce([marker], "generations", key="marker")

    done = pipeline.run("run", "--port", 0, check=False)

    assert (done.returncode, f"the table has format version {marker['format']}" in done.stderr) == (1, True)
    assert pipeline.messages("generations") == [marker]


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

    pipeline.generation = 4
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


def test_rows_that_were_stranded_under_0_1_are_found_again_after_0_2_was_killed_converting_them(pipeline, releases):
    pipeline.generation = 1
    stopped_with_teams(pipeline, env=releases["0.1"])
    for name in ("facts", "changelog", "current"):
        pipeline.grow(name, 12)

    dying = releases["0.2"] | {"DIE_AFTER_WRITING": f"{pipeline.prefix}.changelog.2"}
    assert pipeline.start("run", "--port", 0, env=dying, command=SABOTEUR).popen.wait(90) < 0

    assert "It is upgraded first" in pipeline.run("repartition", "--partitions", 12).stderr
    pipeline.generation = 3
    pipeline.worker()

    assert_all_carry_on(pipeline)


def test_repartition_waits_for_the_workers_and_its_table_is_found_without_the_markers(pipeline):
    worker = pipeline.worker()
    repartition = pipeline.start("repartition", "--partitions", 3)
    repartition.wait_until(lambda: "Waiting until the workers" in repartition.stderr, "the wait")
    worker.stop()
    assert repartition.popen.wait(90) == 0
    pipeline.generation = 4
    stopped_with_teams(pipeline)
    pipeline.delete("generations")

    pipeline.worker()

    assert_all_carry_on(pipeline)


def kill_repartition(pipeline, generation, env=None):
    pipeline.generation = generation
    dying = {"DIE_AFTER_WRITING": pipeline.topic("changelog")} | (env or {})
    assert pipeline.start("repartition", "--partitions", 3, env=dying, command=SABOTEUR).popen.wait(90) < 0


def test_half_a_table_of_either_format_is_not_taken_for_whole_when_the_markers_are_gone(pipeline, releases):
    pipeline.generation = 2
    stopped_with_teams(pipeline, env=releases["0.2"])
    kill_repartition(pipeline, 3, releases["0.2"])
    pipeline.delete("generations")
    kill_repartition(pipeline, 4)
    assert f"keep {pipeline.prefix}.facts.2 and" in pipeline.run("topics").stderr
    pipeline.delete("generations")

    pipeline.worker()

    assert_all_carry_on(pipeline)


def test_a_process_that_is_late_for_a_finished_conversion_publishes_nothing(pipeline):
    """It read the marker, and stalled while another process converted the table and workers went on with it."""
    settings = pipeline.settings()

    def work(events, health):
        worker = pipeline.worker()
        pipeline.produce(events, key="default")
        wait_for(lambda: [record["health"] for record in pipeline.current().values()] == [health] * len(events))
        assert worker.stop() == 0

    work(teams(deployment), "Healthy")
    asyncio.run(repartition(settings, EVALUATOR, 3))
    markers = (msgspec.json.decode(record.value(), type=Marker) for record in pipeline.records("generations"))
    (sealed,) = (marker for marker in markers if marker.stage is Stage.SEALED)
    work(teams(broken_pod), "Degraded")
    published = {name: pipeline.messages(name) for name in ("current", "changes")}

    async def wake():
        return await make_ready(settings, EVALUATOR, await generations.with_topics(settings, sealed))

    assert asyncio.run(wake()).marker.stage is Stage.READY
    for name, before in published.items():
        assert sorted(pipeline.messages(name), key=str) == sorted(before, key=str), name


def test_a_source_that_was_deleted_too_early_is_named(pipeline):
    stopped_with_teams(pipeline)
    kill_repartition(pipeline, 4)
    pipeline.generation = 3
    pipeline.delete("changelog")
    done = pipeline.run("run", "--port", 0, check=False)
    assert (done.returncode, ".changelog.3 was deleted before its conversion" in done.stderr) == (1, True)


def test_a_repartition_that_is_stopped_says_what_to_do_and_its_topics_are_named_as_unused(pipeline):
    pipeline.worker()
    repartition = pipeline.start("repartition", "--partitions", 3)
    repartition.wait_until(lambda: "Waiting until the workers" in repartition.stderr, "the wait")
    assert (repartition.stop(), "Delete no topic" in repartition.stderr) == (1, True)
    assert ".changelog.4 are no longer used" in pipeline.run("topics").stderr


def test_there_is_nothing_to_repartition_under_a_wrong_prefix(pipeline):
    done = pipeline.run("repartition", "--partitions", 12, check=False)
    assert (done.returncode, "Check --prefix" in done.stderr) == (1, True)
