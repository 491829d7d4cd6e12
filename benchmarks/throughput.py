"""statusflow beside its latest release, plain Faust and Quix Streams, which run its two stages, and Kafka Streams."""

import statistics
from collections import defaultdict
from collections.abc import Callable

from benchmarks import harness, kafka_streams, workload
from benchmarks.harness import Backlog, Cost, say, spread
from tests.support import release
from tests.support.pipeline import Pipeline
from tests.support.programs import Process

EVENTS = 30_000
ROOTS = 1000

CONTENDERS: dict[str, Callable[[Pipeline], Process]] = {
    "statusflow": harness.start_statusflow,
    **({harness.RELEASE: harness.start_release} if release.is_in_history(release.LATEST) else {}),
    "faust": lambda pipeline: harness.start_peer(pipeline, "plain_faust", "worker"),
    "quix": lambda pipeline: harness.start_peer(pipeline, "quix"),
}
_OUR_OWN = ("statusflow", harness.RELEASE)


def _bare(pipeline: Pipeline, backlog: Backlog) -> Cost:
    backlog.produce(pipeline)
    reader = harness.start_peer(pipeline, "bare", len(backlog))
    reader.popen.wait()
    return Cost(*map(float, reader.stdout.split()))


def measure(brokers: str, *, with_peers: bool = True) -> dict[str, list[float]]:
    """Events per CPU second, for each run. Without the peers it compares statusflow with its latest release only."""
    contenders = {name: start for name, start in CONTENDERS.items() if with_peers or name in _OUR_OWN}
    backlog = Backlog(workload.events(ROOTS), EVENTS)
    size = statistics.median(len(value) for _, value in backlog.records)
    say(f"{len(backlog):,} events (median {size:,.0f} bytes) of {ROOTS:,} roots give {backlog.changes:,} changes")
    costs: defaultdict[str, list[Cost]] = defaultdict(list)
    released = backlog.as_released() if harness.RELEASE in contenders else backlog
    for _ in range(harness.RUNS):
        for name, start in contenders.items():
            with harness.fresh_pipeline(brokers) as pipeline:
                expected = released if start is harness.start_release else backlog
                costs[name].append(harness.drain(pipeline, [start(pipeline)], expected))
        if not with_peers:
            continue
        if kafka_streams.can_be_built():
            with harness.fresh_pipeline(brokers) as pipeline:
                costs["kafka streams"].append(kafka_streams.cost(pipeline, backlog))
        with harness.fresh_pipeline(brokers) as pipeline:
            costs["consuming alone"].append(_bare(pipeline, backlog))
        costs["engine alone"].append(backlog.replay())

    rates = {name: [len(backlog) / cost.cpu for cost in runs] for name, runs in costs.items()}
    for name, runs in costs.items():
        by_wall = [len(backlog) / cost.wall for cost in runs]
        say(f"  {name:16} {spread(rates[name]):>28} per CPU second {spread(by_wall):>28} per second")
    medians = {name: statistics.median(runs) for name, runs in rates.items()}
    if with_peers and "kafka streams" not in costs:
        say("  Kafka Streams is left out: it needs Maven and a JDK")
    for peer in [name for name in costs if name != "statusflow" and not name.endswith("alone")]:
        say(f"  statusflow is {medians['statusflow'] / medians[peer]:.2f} times {peer}")
    return rates
