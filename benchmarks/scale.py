"""How cost follows size: more roots, Pods under one root, Events, Nodes or Services; an upgrade; a second worker."""

import resource
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator

import psutil

from benchmarks import full_cluster, harness, latency, workload
from benchmarks.harness import Backlog, say, spread
from benchmarks.workload import Shape
from tests.support.objects import deployment, pod
from tests.support.programs import STATUSFLOW, wait_for


def conversion(brokers: str) -> None:
    backlog = Backlog(workload.listing(30_000, shape=Shape(namespaces=40))).as_released()
    say(f"150,000 Pods and {len(backlog.finals):,} roots, loaded by {harness.RELEASE}")
    found: defaultdict[str, list[float]] = defaultdict(list)
    for _ in range(harness.RUNS):
        with harness.fresh_pipeline(brokers) as pipeline:
            old = harness.start_release(pipeline)
            found["first load by the release, s"].append(harness.drain(pipeline, [old], backlog).wall)
            pipeline.drain()
            old.stop()

            began, new = time.perf_counter(), pipeline.start("run", "--port", 0)
            wait_for(lambda new=new: "Ready: partitions" in new.stderr, "the takeover", 600)
            found["upgrade, until it works, s"].append(time.perf_counter() - began)
            found["its peak memory, MB"].append(harness.peak_megabytes(new))
            new.stop()

            began = time.perf_counter()
            pipeline.run("repartition", "--partitions", 12)
            found["repartition, 8 to 12, s"].append(time.perf_counter() - began)
    harness.say_spreads(found)


def bytes_written(brokers: str) -> None:
    """Keys and values in every topic but the input, for one event that comes alone."""
    message = "0/5000 nodes are available: 5000 Insufficient nvidia.com/gpu. preemption: No preemption victims found."
    failing = [pod(f"web-{n:04}", waiting="ErrImagePull", message=message) for n in range(5000)]
    events = {
        "one of them recovers": pod("web-4000"),
        "one that the record names recovers": pod("web-0000"),
        "one fails in a new way, which is announced": pod("web-0001", waiting="InvalidImageName", message=message),
    }
    say("Bytes written for one event under a root of 5,000 failing Pods")
    with harness.fresh_pipeline(brokers) as pipeline:
        pipeline.worker()

        def total_after(sent: list[workload.Json]) -> int:
            pipeline.produce(sent)
            pipeline.drain()
            topics = ("facts", "changelog", "changes", "current")
            return sum(len(r.key() or b"") + len(r.value() or b"") for name in topics for r in pipeline.records(name))

        before = total_after([deployment(), *failing])
        for name, event in events.items():
            before, written = (total := total_after([event])), total - before
            say(f"  {name:44} {written:7,}")


def _replay_cpu(records: list[tuple[str, bytes]]) -> float:
    with tempfile.NamedTemporaryFile() as file:
        file.writelines(value + b"\n" for _, value in records)
        file.flush()
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        errors = None if records else subprocess.DEVNULL  # it would say that the input is empty
        command = [*STATUSFLOW, "replay", file.name, "-o", "changes"]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=errors, check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _microseconds(brokers: str, backlog: Backlog, steady: bool) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {"replay": [], "Kafka": []}
    for _ in range(harness.RUNS):
        found["replay"].append(1e6 * (_replay_cpu(backlog.records) - _replay_cpu([])) / len(backlog))
        with harness.fresh_pipeline(brokers) as pipeline:
            worker = harness.start_statusflow(pipeline)
            found["Kafka"].append(1e6 * harness.drain(pipeline, [worker], backlog).cpu / len(backlog))
            if steady:
                pipeline.drain()
                more = [
                    (key, value.replace(b'"resourceVersion":"', b'"resourceVersion":"999'))
                    for key, value in backlog.records[-5000:]
                ]
                cpu = harness.cpu_seconds([worker])
                latency.send_steadily(pipeline, more, 1000)
                found.setdefault("Kafka at 1,000/s", []).append(1e6 * (harness.cpu_seconds([worker]) - cpu) / len(more))
    return found


def growth(brokers: str) -> None:
    def among(nodes: int = 500, warned: float = 0.02) -> tuple[Iterator[tuple[str, workload.Json]], int]:
        return workload.cluster(workload.events(1000, shape=Shape(nodes=nodes)), nodes, warned), 30_000 + nodes

    def with_services(count: int) -> tuple[Iterator[tuple[str, workload.Json]], None]:
        return full_cluster.furnished(workload.listing(3000), 500, count), None

    pairs = {
        "1,000 and 10,000 roots": [(workload.events(roots), 15 * roots) for roots in (1000, 10_000)],
        "500 and 5,000 Pods under one root": [(workload.events(1, shape=Shape(pods=n)), 30_000) for n in (500, 5000)],
        "about 500 and 5,000 Events": [among(warned=share) for share in (0.022, 0.25)],
        "500 and 5,000 Nodes": [among(nodes=count) for count in (500, 5000)],
        "200 and 2,000 Services, in a first list": [with_services(count) for count in (200, 2000)],
    }
    for name, workloads in pairs.items():
        small, large = (_microseconds(brokers, Backlog(*arguments), steady="Pods" in name) for arguments in workloads)
        say(f"CPU microseconds per event, with {name}")
        for way in small:
            ratio = statistics.median(large[way]) / statistics.median(small[way])
            say(f"  {way:17} {spread(small[way]):>20} {spread(large[way]):>20}   {ratio:.2f} times")


def churn(brokers: str) -> None:
    """Endless rollouts, and jobs that come and go, with a retention short enough to watch."""
    events, sizes = workload.events(1000, shape=Shape(padded=False)), []
    with harness.fresh_pipeline(brokers) as pipeline:
        worker = pipeline.worker("--retention", 2, "--tick-interval", 0.5)
        for _ in range(8):
            Backlog(events, 40_000).produce(pipeline)
            pipeline.drain()
            sizes.append(psutil.Process(worker.popen.pid).memory_info().rss / 10**6)
    say(f"Resident MB after each 40,000 events of Pod churn: {', '.join(f'{size:.0f}' for size in sizes)}")


def second_worker(brokers: str) -> None:
    backlog = Backlog(workload.events(2000), 60_000)
    costs: dict[int, list[float]] = {1: [], 2: []}
    shares, routing = [], []
    for _ in range(harness.RUNS):
        for count, runs in costs.items():
            with harness.fresh_pipeline(brokers) as pipeline:
                workers = [harness.start_statusflow(pipeline) for _ in range(count)]
                wait_for(lambda workers=workers: all(harness.metric(w, "partition_owned") for w in workers))
                before = [harness.cpu_seconds([worker]) for worker in workers]
                runs.append(1e6 * harness.drain(pipeline, workers, backlog).cpu / len(backlog))
                if count == 2:
                    facts = [harness.metric(worker, "facts_total") for worker in workers]
                    shares.append(100 * max(facts) / sum(facts))
                    # Both judge about half, so what one spends beyond the other is the routing.
                    used = [
                        harness.cpu_seconds([worker]) - start for worker, start in zip(workers, before, strict=True)
                    ]
                    routing.append(len(backlog) / (max(used) - min(used)))
    ratio = statistics.median(costs[2]) / statistics.median(costs[1])
    say(f"CPU microseconds per event: one worker {spread(costs[1])}, two {spread(costs[2])}: {ratio:.2f} times")
    say(f"  the busier of the two applies {spread(shares, 1)} % of the facts")
    say(f"  the one that has the input routes {spread(routing)} events per CPU second")
