"""From handing an event to a producer until a consumer has its change, at a steady rate and on default settings."""

import itertools
import json
import statistics
import threading
import time
from collections.abc import Iterator

import confluent_kafka

from benchmarks import harness, workload
from benchmarks.harness import say, spread
from statusflow.model.times import format_time, parse_time
from tests.support.pipeline import Pipeline

RATE = 1000
SECONDS = 15


def send_steadily(pipeline: Pipeline, records: list[tuple[str, bytes]]) -> None:
    """Each event carries the time at which it was due, so a stalled sender counts against the result too."""
    producer = confluent_kafka.Producer(pipeline.client | {"enable.idempotence": True})
    # The sender's own start, half a second of asking for a producer id, is no part of the measure.
    producer.produce(pipeline.topic("events"), b'{"type": "BOOKMARK"}')
    producer.flush(60)
    began = time.time()
    for number, (key, value) in enumerate(records):
        due = began + number / RATE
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


def measure(brokers: str) -> None:
    events = itertools.islice(workload.events(1000), RATE * SECONDS)
    backlog = harness.Backlog(events)
    p50, p99, load = [], [], []
    for _ in range(harness.RUNS):
        with harness.fresh_pipeline(brokers) as pipeline:
            worker = pipeline.worker()
            sender = threading.Thread(target=send_steadily, args=(pipeline, backlog.records))
            cpu = harness.cpu_seconds([worker])
            sender.start()
            percentiles = statistics.quantiles(_delays(pipeline, backlog.changes), n=100)
            sender.join()
            p50.append(1000 * percentiles[49])
            p99.append(1000 * percentiles[98])
            load.append(100 * (harness.cpu_seconds([worker]) - cpu) / SECONDS)
    say(f"Latency at {RATE:,} events/s: p50 {spread(p50)} ms, p99 {spread(p99)} ms, with {spread(load)} % of a core")
