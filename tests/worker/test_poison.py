"""No record may stop or swell a worker."""

import json
import re
import sys
from pathlib import Path

import confluent_kafka
import pytest

from statusflow.ingest.envelopes.decode import decode
from tests.support import poison
from tests.support.objects import deployment, pod

BUGGY = """
from statusflow.cli.main import main
from statusflow.engine.route.router import Router

route = Router.route
Router.route = lambda self, event, *more: {}[0] if event.group_kind[1] == "Pod" else route(self, event, *more)
main()
"""


def names(pipeline):
    return {record["resource"]["name"] for record in pipeline.current().values()}


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.popen.pid}/status").read_text())[1]) / 1024


def produce_packed(pipeline, values, codec, batch_bytes):
    sizes = {"batch.size": batch_bytes, "message.max.bytes": 10**9, "queue.buffering.max.kbytes": 2**21}
    producer = confluent_kafka.Producer(pipeline.client | sizes | {"compression.type": codec, "linger.ms": 50})
    failures = []
    for number, value in enumerate(values):
        where = {"partition": number % 2, "on_delivery": lambda error, _: failures.append(error)}
        producer.produce(pipeline.topic("events"), value, **where)
    assert (producer.flush(120), any(failures)) == (0, False), failures


@pytest.fixture
def worker(pipeline):
    return pipeline.worker("--partitions", 2)


def test_a_header_whose_name_is_no_utf8_costs_nothing(pipeline, worker):
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        lines = b"\n".join(json.dumps(deployment(f"{codec}-{n}")).encode() for n in range(3))
        poison.with_unreadable_header(pipeline, lines, "-p", "0", "-z", codec)
    pipeline.drain()

    assert (len(names(pipeline)), pipeline.messages("dead-letters")) == (15, [])


def test_lists_of_nothing_give_few_dead_letters_and_take_little_memory(pipeline, worker):
    before, a_list = peak_megabytes(worker), b'{"apiVersion": "v1", "kind": "PodList", "items": %s}'
    mixed = json.dumps([*range(500), deployment()]).encode()
    empty_objects = poison.numbers(4_000_000).replace(b"0", b"{}")
    pipeline.produce([poison.numbers(7_000_000), a_list % empty_objects, mixed], partition=0)
    pipeline.drain()

    first, second, *of_mixed = (letter["message"] for letter in pipeline.messages("dead-letters"))
    assert ("7,000,000 entries" in first, "4,000,000 entries" in second) == (True, True)
    assert (len(of_mixed), "490 more entries" in of_mixed[-1], names(pipeline)) == (11, True, {"web"})
    assert peak_megabytes(worker) - before < 250


def test_a_compressed_backlog_is_unpacked_a_little_at_a_time(pipeline):
    pipeline.run("topics", "--partitions", 2)
    padded = json.dumps(deployment() | {"padding": "x" * 100_000}).encode()
    produce_packed(pipeline, [padded] * 4000, "zstd", batch_bytes=10**6)
    worker = pipeline.worker()
    pipeline.drain()

    assert (names(pipeline), peak_megabytes(worker) < 200) == ({"web"}, True), peak_megabytes(worker)


def test_a_batch_that_unpacks_without_end_is_one_dead_letter(pipeline, worker):
    produce_packed(pipeline, [b" " * 140 * 2**20], "zstd", batch_bytes=10**9)
    pipeline.produce([deployment()], partition=0)
    pipeline.drain()

    [letter] = pipeline.messages("dead-letters")
    assert (letter["reason"], letter["offset"], names(pipeline)) == ("TooLarge", 0, {"web"})


def test_a_release_with_a_bug_stops_and_leaves_the_input(pipeline):
    buggy = pipeline.worker("--partitions", 1, "--max-internal-errors", 5, command=[sys.executable, "-c", BUGGY])
    pipeline.produce([pod("odd", of=None)] * 20)
    pipeline.drain()
    assert buggy.alive

    pipeline.produce([[pod(f"pod-{n}", of=None) for n in range(10)]])
    assert buggy.popen.wait(90) == 1
    assert "--max-internal-errors" in buggy.stderr.splitlines()[-1]
    pipeline.worker()
    pipeline.drain()
    assert len(names(pipeline)) == 10


def test_lists_within_an_array_share_its_allowance():
    of_lists = json.dumps([{"kind": "List", "apiVersion": "v1", "items": [0] * 990}] * 500).encode()
    with_an_array = json.dumps([[], *[{"a": 0}] * 30_000]).encode()

    assert [len(decode(record)) for record in (of_lists, with_an_array)] == [500, 1]
