"""The largest cluster that Kubernetes supports: a worker, and those who read what it writes."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import confluent_kafka

from benchmarks import full_cluster, harness, latency, workload
from benchmarks.harness import Backlog, say
from benchmarks.workload import Json, Shape
from statusflow.model.times import format_time
from statusflow.model.wire import encode_json
from tests.support.pipeline import Pipeline
from tests.support.programs import Process, http_get, wait_for

ROOTS, NODES, WARNED = 30_000, 5000, 0.2
SERVICES = 10_000
"""The most that Kubernetes is tested with."""
ON_THE_LOST_NODE = 100
_LOST = "node-0"

Figures = Iterator[tuple[str, float]]


class _Cluster:
    """A hundred Deployments have a Pod each on one Node, which has no other."""

    def __init__(self, namespaces: int) -> None:
        self._pods: dict[str, Json] = {}
        self._deployments: dict[str, Json] = {}
        listed = workload.listing(ROOTS, shape=Shape(namespaces=namespaces))
        placed = map(self._placed, full_cluster.furnished(listed, NODES, SERVICES))
        self.backlog = Backlog(full_cluster.with_gpus(workload.cluster(placed, NODES, WARNED)))
        self.one = next(iter(self._deployments))

    def _placed(self, keyed: tuple[str, Json]) -> tuple[str, Json]:
        root, found = keyed[0], keyed[1]["object"]
        if found["kind"] == "Deployment" and len(self._deployments) < ON_THE_LOST_NODE:
            self._deployments[root] = found
        elif found["kind"] == "Pod" and root in self._deployments and root not in self._pods:
            self._pods[root], found["spec"]["nodeName"] = found, _LOST
        elif found["kind"] == "Pod" and found["spec"]["nodeName"] == _LOST:
            found["spec"]["nodeName"] = "node-1"
        return keyed

    def loss(self) -> list[Json]:
        """What the controllers write once they give the Node up."""
        now = format_time(int(time.time()))

        def changed(found: Json, **status: object) -> Json:
            metadata = found["metadata"] | {"resourceVersion": "1000000"}
            return {"type": "MODIFIED", "object": found | {"metadata": metadata, "status": found["status"] | status}}

        unready = [{"type": "Ready", "status": "False", "lastTransitionTime": now}]
        return [
            workload.node(_LOST, ready=False, version=2, since=now),
            *(changed(pod, conditions=unready) for pod in self._pods.values()),
            *(changed(one, readyReplicas=4, availableReplicas=4) for one in self._deployments.values()),
        ]


def measure(brokers: str, namespaces: int = 40) -> None:
    cluster = _Cluster(namespaces)
    say(
        f"150,000 Pods, {NODES:,} Nodes, {SERVICES:,} Services with their EndpointSlices, {ROOTS:,} ConfigMaps "
        f"and 30,000 Events in {namespaces} namespace(s): {len(cluster.backlog):,} events"
    )
    found: defaultdict[str, list[float]] = defaultdict(list)
    for _ in range(harness.RUNS):
        with harness.fresh_pipeline(brokers) as pipeline:
            for name, figure in _run(pipeline, cluster):
                found[name].append(figure)
    harness.say_spreads(found, 2)


def in_one_namespace(brokers: str) -> None:
    measure(brokers, namespaces=1)


def _run(pipeline: Pipeline, cluster: _Cluster) -> Figures:
    worker = harness.start_statusflow(pipeline)
    yield "worker: first load, s", harness.drain(pipeline, [worker], cluster.backlog).wall
    yield "worker: peak memory, MB", harness.peak_megabytes(worker)
    yield "worker: slowest of 20 scrapes, s", _slowest(lambda: http_get(f"{worker.url}/metrics"), 20)
    pipeline.drain()
    rows = harness.metric(worker, "table_rows")
    worker.stop()
    began, worker = time.perf_counter(), pipeline.worker()
    yield "worker: restart until ready, s", time.perf_counter() - began
    yield "worker: of that, recovery, s", harness.metric(worker, "recovery_duration_seconds")
    yield "worker: peak memory after a restart, MB", harness.peak_megabytes(worker)
    # Each root has a ConfigMap, and one that was never edited needs no row.
    if harness.metric(worker, "table_rows") != rows or rows < len(cluster.backlog) - ROOTS:
        raise RuntimeError("the table was not recovered whole")
    _wait_until_idle(worker)

    for question in (f"deployment/{cluster.one}", f"node/{_LOST}"):
        yield f"why {question}, s", _median(lambda question=question: pipeline.run("why", question))
    yield "get, s", _median(lambda: pipeline.run("get"))
    with _alertmanager() as (url, alerted):
        serve = yield from _started("serve", pipeline)
        notify = yield from _started("notify", pipeline, "--alertmanager", url, "--hold", 0)
        yield "a lost Node: until all are announced, s", _announced(pipeline, cluster.loss())
        began = time.perf_counter()
        wait_for(alerted.is_set, "an alert")
        yield "a lost Node: from then to the first alert, s", time.perf_counter() - began
        for route in ("roots", "roots?q=workload-777", "summary", "incidents", "freshness"):
            yield f"serve: /api/v1/{route}, s", _median(lambda route=route: _get(f"{serve.url}/api/v1/{route}"))
        yield from _under_load(pipeline, {"serve": serve, "notify": notify})


def _started(command: str, pipeline: Pipeline, *flags: object) -> Generator[tuple[str, float], None, Process]:
    began, process = time.perf_counter(), pipeline.start(command, "--port", 0, *flags).wait_until_ready()
    yield f"{command}: until ready, s", time.perf_counter() - began
    _wait_until_idle(process)
    yield f"{command}: CPU until idle, s", harness.cpu_seconds([process])
    return process


def _under_load(pipeline: Pipeline, readers: dict[str, Process]) -> Figures:
    """Rollouts and crashes of 200 more workloads."""
    events = workload.events(200, seed=2, shape=Shape(namespaces=1))
    records = [(key, encode_json(event).replace(b"team-0", b"busy")) for key, event in islice(events, 4000)]
    before, began = {name: harness.cpu_seconds([one]) for name, one in readers.items()}, time.perf_counter()
    latency.send_steadily(pipeline, records, 200)
    seconds = time.perf_counter() - began
    for name, process in readers.items():
        yield f"{name}: cores at 200 events/s", (harness.cpu_seconds([process]) - before[name]) / seconds
        yield f"{name}: peak memory, MB", harness.peak_megabytes(process)


def _announced(pipeline: Pipeline, loss: list[Json]) -> float:
    """From handing the first event to a producer until a consumer has a change of each workload that names the Node."""
    consumer = confluent_kafka.Consumer(pipeline.client | {"group.id": "loss", "enable.auto.commit": False})
    ends = enumerate(end for _, end in pipeline.offsets("changes"))
    consumer.assign([confluent_kafka.TopicPartition(pipeline.topic("changes"), *end) for end in ends])
    producer = confluent_kafka.Producer(pipeline.client)
    producer.list_topics(pipeline.topic("events"))
    began, degraded = time.perf_counter(), set()
    for event in loss:
        producer.produce(pipeline.topic("events"), encode_json(event), event["object"]["metadata"]["name"])
    while len(degraded) < ON_THE_LOST_NODE:
        data = json.loads(consumer.poll(60).value())["data"]
        if data["health"] == "Degraded" and any(cause["reason"] == "NodeNotReady" for cause in data["causes"]):
            degraded.add(data["resource"]["uid"])
    seconds = time.perf_counter() - began
    consumer.close()
    return seconds


@contextmanager
def _alertmanager() -> Iterator[tuple[str, threading.Event]]:
    """Takes any alert at once, so that the figure is statusflow's alone."""
    alerted = threading.Event()

    class Taking(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            if _LOST.encode() in self.rfile.read(int(self.headers["Content-Length"])):
                alerted.set()
            self.send_response_only(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Taking) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", alerted
        finally:
            server.shutdown()


def _wait_until_idle(process: Process) -> None:
    """It has used under a tenth of a core for two seconds."""

    def is_idle() -> bool:
        before = harness.cpu_seconds([process])
        time.sleep(2)
        return harness.cpu_seconds([process]) - before < 0.2

    wait_for(is_idle, "a quiet spell", 300)


def _get(url: str) -> None:
    if (status := http_get(url)[0]) != 200:
        raise RuntimeError(f"{url} answered {status}")


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _slowest(work: Callable[[], object], times: int) -> float:
    return max(_seconds(work) for _ in range(times))


def _median(work: Callable[[], object]) -> float:
    return sorted(_seconds(work) for _ in range(3))[1]
