"""The worker's Prometheus metrics. It exports only the partitions that it owns, so dashboards sum over workers."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from statusflow.engine.evaluate.effects import Transition
from statusflow.engine.partition import Outcome
from statusflow.engine.state.versions import went_back_warning
from statusflow.metrics import catalogue
from statusflow.metrics.fleet import FleetMetrics
from statusflow.metrics.labels import Labeller
from statusflow.metrics.root_counts import RootCounts
from statusflow.release import VERSION

WARN_EVERY_SECONDS = 300

_REJECTIONS = ("Malformed", "UnknownForm", "MissingField", "InvalidField", "NoStatus", "TooLarge", "TooDeep")
_LATENCIES = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkerState:
    """What the worker holds at the moment of a scrape."""

    partitions: int
    roots: Mapping[int, RootCounts]
    """The counts of each owned partition. There are none during a rebalance."""
    rows: Mapping[int, int]
    lag: Mapping[str, int]
    """Records still to be handled in the owned partitions, by topic."""


class WorkerMetrics:
    def __init__(self, labeller: Labeller, state_of: Callable[[], WorkerState]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = self.registry = CollectorRegistry()
        self._labeller = labeller
        ProcessCollector(registry=registry)
        self._fleet = FleetMetrics(labeller, lambda: state_of().roots.values())
        registry.register(self._fleet)
        registry.register(_StateCollector(state_of))
        catalogue.BUILD_INFO.create(registry).labels(VERSION).set(1)
        self._events = catalogue.EVENTS.create(registry)
        self._dead_letters = catalogue.DEAD_LETTERS.create(registry)
        self._facts = catalogue.FACTS.create(registry)
        self._went_back = catalogue.VERSIONS_WENT_BACK.create(registry)
        self._expired = catalogue.EXPIRED_RECORDS.create(registry)
        self._repairs = catalogue.REPAIRS.create(registry)
        self._latency = catalogue.CHANGE_LATENCY.create(_LATENCIES, registry)
        self._recovery = catalogue.RECOVERY_DURATION.create(registry)
        self._last_heard = catalogue.CLUSTER_LAST_HEARD.create(registry)
        self._warned: dict[str, float] = {}
        self._heard: dict[str, float] = {}
        # A series that starts at 0 lets rate() see its first increase.
        self.routed(dict.fromkeys(("routed", "skipped", "rejected"), 0), dict.fromkeys(_REJECTIONS, 0), {})
        self.resolved(dict.fromkeys(Outcome, 0), {})

    def routed(self, outcomes: Mapping[str, int], rejections: Mapping[str, int], heard: Mapping[str, float]) -> None:
        for outcome, count in outcomes.items():
            self._events.labels(outcome).inc(count)
        for reason, count in rejections.items():
            self._dead_letters.labels(reason).inc(count)
        for name, received in heard.items():
            cluster = self._labeller.cluster(name)
            self._went_back.labels(cluster)
            self._heard[cluster] = max(received, self._heard.get(cluster, 0))
            self._last_heard.labels(cluster).set(self._heard[cluster])

    def resolved(self, outcomes: Mapping[Outcome, int], went_back: Mapping[str, int]) -> None:
        for outcome, count in outcomes.items():
            self._facts.labels(Outcome.DROPPED if outcome is Outcome.WENT_BACK else outcome).inc(count)
        for name, count in went_back.items():
            self._went_back.labels(cluster := self._labeller.cluster(name)).inc(count)
            if cluster not in self._warned or time.monotonic() - self._warned[cluster] > WARN_EVERY_SECONDS:
                self._warned[cluster] = time.monotonic()
                log.warning("%s", went_back_warning(name))

    def announced(self, transitions: Iterable[Transition], now: float) -> None:
        """Counts the changes that were just computed and delivered. An outbox that is sent again adds none."""
        for transition in transitions:
            self._latency.observe(max(0, now - transition.received))
            self._fleet.announced(transition)

    def recovered(self, seconds: float) -> None:
        self._recovery.set(seconds)

    def expired(self, topic: str, count: int) -> None:
        self._expired.labels(topic).inc(count)

    def repaired(self, topic: str, count: int) -> None:
        self._repairs.labels(topic).inc(count)


class _StateCollector(Collector):
    def __init__(self, state_of: Callable[[], WorkerState]) -> None:
        self._state_of = state_of

    def collect(self) -> Iterator[Metric]:
        state = self._state_of()
        yield catalogue.PARTITION_OWNED.family({(number,): 1 for number in state.roots})
        yield catalogue.PARTITIONS.single(state.partitions)
        yield catalogue.TABLE_ROWS.single(sum(state.rows.values()))
        yield catalogue.PARTITION_ROWS.family({(number,): count for number, count in state.rows.items()})
        yield catalogue.LAG_RECORDS.family({(topic,): records for topic, records in state.lag.items()})
