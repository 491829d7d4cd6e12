"""At a steady rate: a worker's CPU, and the time from when an event is due until a consumer has its change."""

import json
import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

import confluent_kafka

from benchmarks import harness, workload
from benchmarks.harness import say, spread
from statusflow.model.times import format_time, parse_time
from tests.support import release
from tests.support.pipeline import Pipeline
from tests.support.programs import Process

SECONDS = 20
Start = Callable[[Pipeline], Process]
SETUPS: list[tuple[str, int, Start]] = [
    ("2 events/s, each alone", 2, Pipeline.worker),
    ("200 events/s", 200, Pipeline.worker),
    ("1,000 events/s", 1000, Pipeline.worker),
    ("1,000 events/s, --turn-interval 0", 1000, lambda pipeline: pipeline.worker("--turn-interval", 0)),
]
if release.is_in_history(release.LATEST):
    SETUPS += [(f"{rate:,} events/s, {harness.RELEASE}", rate, harness.start_release) for rate in (200, 1000)]


def send_steadily(pipeline: Pipeline, records: list[tuple[str, bytes]], rate: int) -> None:
    """Each event carries the time at which it was due, so a stalled sender counts against the result too."""
    producer = confluent_kafka.Producer(pipeline.client | {"enable.idempotence": True})
    # The sender's own start, half a second of asking for a producer id, is no part of the measure.
    producer.produce(pipeline.topic("events"), b'{"type": "BOOKMARK"}')
    producer.flush(60)
    began = time.time()
    for number, (key, value) in enumerate(records):
        due = began + number / rate
        time.sleep(max(0, due - time.time()))
        producer.produce(pipeline.topic("events"), b'{"time":"%s",%s' % (format_time(due).encode(), value[1:]), key)
    producer.flush(60)


def _delays(pipeline: Pipeline, count: int) -> Iterator[float]:
    consumer = confluent_kafka.Consumer(pipeline.client | {"group.id": "latency", "enable.auto.commit": False})
    consumer.assign([confluent_kafka.TopicPartition(pipeline.topic("changes"), number, 0) for number in range(8)])
    for _ in range(count):
        record = consumer.poll(60)
        yield time.time() - parse_time(json.loads(record.value())["time"])
    consumer.close()


def _run(pipeline: Pipeline, backlog: harness.Backlog, rate: int, start: Start) -> tuple[float, ...]:
    worker = start(pipeline)
    sender = threading.Thread(target=send_steadily, args=(pipeline, backlog.records, rate))
    sender.start()
    delays = _delays(pipeline, backlog.changes)
    # From the first change to the last, so that neither start-up nor idle time waters the CPU figure down.
    first = next(delays)
    cpu, began = harness.cpu_seconds([worker]), time.perf_counter()
    percentiles = statistics.quantiles([first, *delays], n=100, method="inclusive")
    cores = (harness.cpu_seconds([worker]) - cpu) / (time.perf_counter() - began)
    sender.join()
    return 1000 * percentiles[49], 1000 * percentiles[98], cores


def measure(brokers: str) -> None:
    # Each has as many roots as make the same share of its events a change.
    backlogs = {name: harness.Backlog(workload.events(rate), rate * SECONDS) for name, rate, _ in SETUPS}
    backlogs |= {name: backlogs[name].as_released() for name, _, start in SETUPS if start is harness.start_release}
    runs: defaultdict[str, list[tuple[float, ...]]] = defaultdict(list)
    # They take turns, so that a slow spell of the machine does not fall on one of them alone.
    for _ in range(harness.RUNS):
        for name, rate, start in SETUPS:
            with harness.fresh_pipeline(brokers) as pipeline:
                runs[name].append(_run(pipeline, backlogs[name], rate, start))
    for name, figures in runs.items():
        p50, p99, cores = zip(*figures, strict=True)
        say(f"{name:34} p50 {spread(p50)} ms, p99 {spread(p99)} ms, {spread(cores, 3)} of a core")
