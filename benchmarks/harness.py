"""What the benchmarks share: a backlog with its known result, and the cost of draining it."""

import copy
import itertools
import json
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import confluent_kafka
import psutil

from benchmarks.workload import Json
from statusflow.engine import local
from statusflow.engine.evaluate.evaluation import SETTLE_SECONDS
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Rules
from statusflow.ingest.envelopes.decode import decode
from statusflow.model.times import format_time
from statusflow.model.wire import encode_json
from tests.support import release
from tests.support.objects import deployment
from tests.support.pipeline import Pipeline
from tests.support.programs import Process, environment, http_get, wait_for

RUNS = 3

RELEASE = f"release {release.LATEST}"

# This runs on the release, so it imports by that release's paths.
_REPLAY_ON_RELEASE = """
import json, sys, time
from statusflow.engine import local
from statusflow.engine.intake import Rules
from statusflow.engine.policy import Policy
from statusflow.envelopes.decode import decode

engine, now = local.for_replay(Policy(), Rules(), "default"), time.time()
changes = sum(len(engine.receive(decode(line), now).changes) for line in sys.stdin.buffer)
print(json.dumps([changes, {key: (record.status, record.health) for key, record in engine.current.items()}]))
"""
# Each defines `send`, which does all that the release's `collect` does to turn one event into a record.
_SEND = """
from statusflow.engine.route.intake import Rules
from statusflow.engine.route.trimming import content_of, trimmed
from statusflow.ingest.envelopes.decode import decode

def send(event, rules=Rules()):
    content_of(line := trimmed(event, rules))
    return line
"""
_SEND_ON_RELEASE = """
from statusflow.envelopes.decode import decode
from statusflow.envelopes.trim import trimmed as send
"""
_SEND_ALL = """
import sys, time

lines, began = sys.stdin.buffer.readlines(), time.process_time()
sent = [send(event) for line in lines for event in decode(line)]
sys.stdout.buffer.write(b"\\n".join([b"%f" % (time.process_time() - began), *sent]))
"""


def say(text: str) -> None:
    print(text, flush=True)


def spread(values: Sequence[float], digits: int = 0) -> str:
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def say_spreads(found: dict[str, list[float]], digits: int = 1) -> None:
    for name, runs in found.items():
        say(f"  {name:44} {spread(runs, digits)}")


def metric(process: Process, series: str) -> float:
    """The sum over all labels."""
    found = re.findall(rf"^statusflow_{series}\S* (\S+)$", http_get(f"{process.url}/metrics")[1], re.M)
    return sum(map(float, found))


def wait_for_metric(process: Process, series: str, least: float) -> None:
    """Seldom, since a scrape costs the process that is being measured."""
    while metric(process, series) < least:
        if not process.alive:
            raise RuntimeError(f"it stopped:\n{process.stderr}")
        time.sleep(0.5)


def peak_megabytes(process: Process) -> float:
    """Linux only."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.popen.pid}/status").read_text())[0]) * 1024 / 10**6


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float


class Backlog:
    is_stamped = False
    """Each event is sent with its cluster, time and epoch."""
    has_timers = False
    """Timers may add changes during a run, so their count does not show that a worker is done."""

    def __init__(self, events: Iterable[tuple[str, Json]], count: int | None = None) -> None:
        self.records = [(key, encode_json(event)) for key, event in itertools.islice(events, count)]
        # A run ends with its last change, so the last event must give one.
        self.records.append((self.records[-1][0], encode_json(deployment("the-end"))))
        self.replay()

    def __len__(self) -> int:
        return len(self.records)

    def replay(self) -> Cost:
        """The engine with no broker. Notes the changes and final statuses that any worker must reach."""
        engine, now = local.for_replay(Policy(), Rules(), "default"), time.time()
        cpu, wall = time.process_time(), time.perf_counter()
        self.changes = sum(len(engine.receive(decode(value), now).changes) for _, value in self.records)
        cost = Cost(time.process_time() - cpu, time.perf_counter() - wall)
        engine.advance(now + SETTLE_SECONDS)  # a status that goes back and forth is held for this long
        self.finals = {key: (record.status, record.health) for key, record in engine.current.items()}
        return cost

    def as_released(self) -> "Backlog":
        """Returns it with the changes and final statuses of the latest release, whose diagnosis differs from ours."""
        released = copy.copy(self)
        released.changes, finals = json.loads(self._through_release(_REPLAY_ON_RELEASE))
        released.finals = {key: tuple(final) for key, final in finals.items()}
        return released

    def as_collected(self) -> tuple["Backlog", float]:
        """Returns it trimmed, stamped and keyed as `collect` sends it, and the CPU seconds that trimming took."""
        cpu, *lines = self._through(_SEND + _SEND_ALL).split(b"\n")
        collected = copy.copy(self)
        collected.records, collected.is_stamped = [("default", line) for line in lines], True
        return collected, float(cpu)

    def as_collected_by_release(self) -> tuple["Backlog", float]:
        """Does the same with the latest release.

        That release keys by object. The keys stay those of the roots, which spread as well and give one right result.
        """
        cpu, *lines = self._through_release(_SEND_ON_RELEASE + _SEND_ALL).split(b"\n")
        collected = self.as_released()
        collected.records = [(key, line) for (key, _), line in zip(self.records, lines, strict=True)]
        collected.is_stamped = True
        return collected, float(cpu)

    def _through_release(self, program: str) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            return self._through(program, release.unpack(Path(folder), release.LATEST))

    def _through(self, program: str, variables: dict[str, str] | None = None) -> bytes:
        lines, command = b"\n".join(value for _, value in self.records), [sys.executable, "-c", program]
        env = environment(variables or {})
        return subprocess.run(command, input=lines, env=env, stdout=subprocess.PIPE, check=True).stdout

    def produce(self, pipeline: Pipeline, cluster: str | None = None) -> None:
        producer = confluent_kafka.Producer(pipeline.client | {"enable.idempotence": True, "linger.ms": 20})
        epoch = format_time(time.time()).encode()
        for number, (key, value) in enumerate(self.records):
            if self.is_stamped:
                stamps = b',"cluster":"default","time":"%s","epoch":"%s"}' % (format_time(time.time()).encode(), epoch)
                value = value[:-1] + stamps
            producer.produce(pipeline.topic("events"), value, key, headers={"cluster": cluster} if cluster else {})
            if number % 20_000 == 0:
                producer.flush()
        if producer.flush(120):
            raise RuntimeError("the backlog was not delivered")


@contextmanager
def fresh_pipeline(bootstrap_servers: str) -> Iterator[Pipeline]:
    with tempfile.TemporaryDirectory() as folder:
        pipeline = Pipeline(bootstrap_servers, Path(folder))
        pipeline.env["TMPDIR"] = folder
        try:
            pipeline.run("topics")
            yield pipeline
        finally:
            pipeline.close()
            pipeline.delete("events")


def start_statusflow(pipeline: Pipeline, env: dict[str, str] | None = None) -> Process:
    # The longer session only lets it be paused while its backlog is written.
    return pipeline.worker("--session-timeout", 120, env=env)


def start_release(pipeline: Pipeline) -> Process:
    pipeline.generation = 2
    return start_statusflow(pipeline, release.unpack(pipeline.folder, release.LATEST))


def start_peer(pipeline: Pipeline, module: str, *arguments: object) -> Process:
    return pipeline.start(f"benchmarks.peers.{module}", *arguments, command=[sys.executable, "-m"])


def cpu_seconds(workers: Sequence[Process]) -> float:
    """Of all threads, in user and kernel mode."""
    return sum(sum(psutil.Process(worker.popen.pid).cpu_times()[:2]) for worker in workers)


class ChangeCounter:
    """By end offsets, which cost the two shared cores next to nothing."""

    def __init__(self, pipeline: Pipeline, workers: Sequence[Process]) -> None:
        self._admin, self._workers = pipeline.admin, workers
        latest = confluent_kafka.admin.OffsetSpec.latest()
        self._ends = {confluent_kafka.TopicPartition(pipeline.topic("changes"), number): latest for number in range(8)}

    def wait_for(self, count: int) -> None:
        def reached() -> bool:
            for worker in self._workers:
                if not worker.alive:
                    raise RuntimeError(f"a worker stopped:\n{worker.stdout}{worker.stderr}")
            try:
                return sum(end.result().offset for end in self._admin.list_offsets(dict(self._ends)).values()) >= count
            except confluent_kafka.KafkaException as error:
                if error.args[0].code() != confluent_kafka.KafkaError.NOT_LEADER_FOR_PARTITION:
                    raise
                return False  # the topic has only just been made

        wait_for(reached, f"{count} changes", 1200)


def drain(pipeline: Pipeline, workers: Sequence[Process], backlog: Backlog) -> Cost:
    """From waking workers that are up and idle until the backlog's last change is in Kafka. Checks the result."""
    counter = ChangeCounter(pipeline, workers)
    pipeline.produce([deployment("warm-up")])
    counter.wait_for(1)

    for worker in workers:
        worker.popen.send_signal(signal.SIGSTOP)
    backlog.produce(pipeline)
    cpu, wall = cpu_seconds(workers), time.perf_counter()
    for worker in workers:
        worker.popen.send_signal(signal.SIGCONT)
    counter.wait_for(1 + backlog.changes)
    if backlog.has_timers:
        pipeline.drain()
    cost = Cost(cpu_seconds(workers) - cpu, time.perf_counter() - wall)

    def finals() -> dict[str, tuple[str, str]]:
        return {
            key: (record["status"], record["health"])
            for key, record in pipeline.current().items()
            if "warm-up" not in key
        }

    wait_for(lambda: finals() == backlog.finals, "the final statuses of a replay")
    return cost
