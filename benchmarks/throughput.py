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
COPIES_OF_RECORDINGS = 6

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
    size = _size(backlog)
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

    if with_peers and "kafka streams" not in costs:
        say("  Kafka Streams is left out: it needs Maven and a JDK")
    return _report(len(backlog), costs)


def through_collect(brokers: str) -> None:
    """A worker on the same objects, as the `collect` of each release sends them. Each event changes a sent field."""
    whole = Backlog(workload.events(ROOTS), EVENTS)
    sent = {"statusflow": whole.as_collected()}
    if harness.RELEASE in CONTENDERS:
        sent[harness.RELEASE] = whole.as_collected_by_release()
    for name, (backlog, cpu) in sent.items():
        say(f"{name} trims an event to a median of {_size(backlog):,.0f} bytes, in {1e6 * cpu / len(backlog):.0f} µs")
    _compare(brokers, {name: backlog for name, (backlog, _) in sent.items()})


def of_recordings(brokers: str) -> None:
    backlog = Backlog(workload.recorded(COPIES_OF_RECORDINGS))
    backlog.has_timers = True
    say(f"{len(backlog):,} recorded events (median {_size(backlog):,.0f} bytes) give {backlog.changes:,} changes")
    backlogs = {"statusflow": backlog}
    if harness.RELEASE in CONTENDERS:
        backlogs[harness.RELEASE] = backlog.as_released()
    _compare(brokers, backlogs)


def _compare(brokers: str, backlogs: dict[str, Backlog]) -> None:
    costs: defaultdict[str, list[Cost]] = defaultdict(list)
    for _ in range(harness.RUNS):
        for name, backlog in backlogs.items():
            with harness.fresh_pipeline(brokers) as pipeline:
                costs[name].append(harness.drain(pipeline, [CONTENDERS[name](pipeline)], backlog))
    _report(len(backlogs["statusflow"]), costs)


def _size(backlog: Backlog) -> float:
    return statistics.median(len(value) for _, value in backlog.records)


def _report(events: int, costs: dict[str, list[Cost]]) -> dict[str, list[float]]:
    rates = {name: [events / cost.cpu for cost in runs] for name, runs in costs.items()}
    for name, runs in costs.items():
        by_wall = [events / cost.wall for cost in runs]
        say(f"  {name:16} {spread(rates[name]):>28} per CPU second {spread(by_wall):>28} per second")
    medians = {name: statistics.median(runs) for name, runs in rates.items()}
    for peer in [name for name in costs if name != "statusflow" and not name.endswith("alone")]:
        say(f"  statusflow is {medians['statusflow'] / medians[peer]:.2f} times {peer}")
    return rates
