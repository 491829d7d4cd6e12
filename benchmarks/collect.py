"""`collect` on a real API server that holds the largest cluster. No controller runs, so no object changes."""

import base64
import http.client
import itertools
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks import harness, largest, workload
from benchmarks.harness import say
from benchmarks.workload import Json, Plot
from statusflow.model.wire import encode_json
from tests.support.cluster.control_plane import ControlPlane
from tests.support.pipeline import Pipeline

_FOLDERS = {"Pod": "pods", "Deployment": "deployments", "Event": "events", "Node": "minions"}
_AT_ONCE = 100
_EDITS, _EDITS_A_SECOND = 1000, 50


def measure(brokers: str) -> None:
    with tempfile.TemporaryDirectory(prefix="statusflow-bench-") as folder:
        plane = ControlPlane(Path(folder))
        try:
            plane.start().kill("kube-scheduler", "kube-controller-manager", "kube-apiserver")
            objects, pods = _fill(plane)
            plane.start_api_server(seconds=900)  # it first reads every object
            for namespace in {pod["namespace"] for pod in pods}:  # it lets nothing be edited outside one
                plane.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
            say(f"collect, of {objects:,} objects: 150,000 Pods, 30,000 Deployments, 5,000 Nodes and 30,000 Events")
            found: defaultdict[str, list[float]] = defaultdict(list)
            for _ in range(harness.RUNS):
                with harness.fresh_pipeline(brokers) as pipeline:
                    for name, figure in _run(pipeline, plane, objects, pods):
                        found[name].append(figure)
            harness.say_spreads(found, 2)
        finally:
            plane.kill()


def _fill(plane: ControlPlane) -> tuple[int, list[Json]]:
    """Straight into etcd, where the server reads JSON too. Through its API it would take half an hour."""
    listed = workload.listing(largest.ROOTS, lives=[Plot.deployment])
    objects = (event["object"] for _, event in workload.cluster(listed, largest.NODES, largest.WARNED))
    etcd, count, pods = http.client.HTTPConnection(plane.etcd_address), 0, []
    while batch := list(itertools.islice(objects, _AT_ONCE)):
        etcd.request("POST", "/v3/kv/txn", json.dumps({"success": [{"requestPut": _stored(one)} for one in batch]}))
        if not json.load(etcd.getresponse()).get("succeeded"):
            raise RuntimeError("etcd refused a batch")
        count += len(batch)
        pods += [one["metadata"] for one in batch if one["kind"] == "Pod" and len(pods) < _EDITS]
    return count, pods[:_EDITS]


def _stored(found: Json) -> dict[str, str]:
    metadata = found["metadata"]
    key = "/".join(filter(None, ("/registry", _FOLDERS[found["kind"]], metadata.get("namespace"), metadata["name"])))
    return {"key": base64.b64encode(key.encode()).decode(), "value": base64.b64encode(encode_json(found)).decode()}


def _run(pipeline: Pipeline, plane: ControlPlane, objects: int, pods: list[Json]) -> largest.Figures:
    for start in ("first start", "restart"):
        began, collect = time.perf_counter(), pipeline.start("collect", "--port", 0, "--kubeconfig", plane.kubeconfig)
        harness.wait_for_metric(collect, "collector_published_events_total", objects)
        yield f"{start}: until all is in Kafka, s", time.perf_counter() - began
        yield f"{start}: CPU, s", harness.cpu_seconds([collect])
        yield f"{start}: peak memory, MB", harness.peak_megabytes(collect)
        if start == "first start":
            collect.stop()

    published = harness.metric(collect.wait_until_ready(), "collector_published_events_total")
    cpu, began = harness.cpu_seconds([collect]), time.perf_counter()
    for path in _paced(f"/api/v1/namespaces/{pod['namespace']}/pods/{pod['name']}/status" for pod in pods):
        plane.patch(path, {"status": {"message": str(time.time())}})
    harness.wait_for_metric(collect, "collector_published_events_total", published + len(pods))
    yield f"cores at {_EDITS_A_SECOND} events/s", (harness.cpu_seconds([collect]) - cpu) / (time.perf_counter() - began)


def _paced(items: Iterator[str]) -> Iterator[str]:
    began = time.monotonic()
    for number, item in enumerate(items):
        time.sleep(max(0, began + number / _EDITS_A_SECOND - time.monotonic()))
        yield item
