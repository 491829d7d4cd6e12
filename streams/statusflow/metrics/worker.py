"""The worker's Prometheus metrics. It exports only the partitions that it owns, so dashboards sum over workers."""

import logging
import time
from collections import Counter as Counts
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from statusflow.engine.evaluate.effects import Transition
from statusflow.engine.partition import Outcome
from statusflow.engine.state.versions import went_back_warning
from statusflow.metrics import lost_nodes
from statusflow.metrics.labels import OTHER, Labeller, Labels
from statusflow.metrics.root_counts import RootCounts
from statusflow.model.health import Health
from statusflow.release import VERSION

MAX_NAMESPACES = 1000
WARN_EVERY_SECONDS = 300

_REJECTIONS = ("Malformed", "UnknownForm", "MissingField", "InvalidField", "NoStatus", "TooLarge", "TooDeep")
_KIND = ("cluster", "group", "kind")
_DURATIONS = (5, 15, 30, 60, 120, 300, 600, 1800, 3600, 6 * 3600, 24 * 3600)
_LATENCIES = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkerState:
    """What the worker holds at the moment of a scrape."""

    partitions: int
    roots: Mapping[int, RootCounts]
    """By owned partition. Empty during a rebalance."""
    rows: Mapping[int, int]
    lag: Mapping[str, int]
    """Records still to be handled in the owned partitions, by topic."""


class WorkerMetrics:
    def __init__(self, labeller: Labeller, state_of: Callable[[], WorkerState]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = self.registry = CollectorRegistry()
        self._labeller = labeller
        ProcessCollector(registry=registry)
        self._foreseen: set[Labels] = set()
        # First, so that the series which it foresees are in the same scrape.
        registry.register(_StateCollector(labeller, state_of, self._foresee))
        Gauge("statusflow_build_info", "The release.", ["version"], registry=registry).labels(VERSION).set(1)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"statusflow_{name}_total", text, labels, registry=registry)

        def histogram(name: str, text: str, *labels: str, buckets: tuple[float, ...] = _DURATIONS) -> Histogram:
            return Histogram(f"statusflow_{name}_seconds", text, labels, buckets=buckets, registry=registry)

        self._events = counter("events", "Input events: routed, skipped or rejected.", "outcome")
        self._dead_letters = counter("dead_letters", "Rejected input events.", "reason")
        self._facts = counter("facts", "Facts and ticks: applied, dropped as not newer, or replayed.", "outcome")
        self._went_back = counter("versions_went_back", "Events dropped for a lower version than before.", "cluster")
        self._expired = counter("expired_records", "Records that Kafka removed before they were read.", "topic")
        self._warned: dict[str, float] = {}
        self._repairs = counter("repairs", "Records written again after another worker's stale write.", "topic")
        self._transitions = counter("top_transitions", "Announced changes of tops.", *_KIND, "from", "to")
        self._to_ready = histogram("time_to_ready", "From creation to first Healthy or Succeeded.", *_KIND)
        self._in_state = histogram("time_in_state", "How long a status and health lasted.", *_KIND, "health")
        self._to_recover = histogram("time_to_recover", "From Degraded to Healthy or Succeeded.", *_KIND)
        self._latency = histogram(
            "change_latency", "From receiving an event to its change's delivery.", buckets=_LATENCIES
        )
        self._recovery = Gauge("statusflow_recovery_duration_seconds", "The last table recovery.", registry=registry)
        self._last_heard = Gauge(
            "statusflow_cluster_last_heard_timestamp_seconds",
            "A cluster's newest event.",
            ["cluster"],
            registry=registry,
        )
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
            if transition.initial:
                continue
            kind = self._labeller.kind(transition.record)
            if not transition.record.resource.part_of:
                _series(self._transitions, (*kind, transition.previous or "None", transition.record.health)).inc()
            if transition.seconds_in_previous is not None:
                _series(self._in_state, (*kind, transition.previous)).observe(transition.seconds_in_previous)
            if transition.seconds_to_ready is not None:
                _series(self._to_ready, kind).observe(transition.seconds_to_ready)
            if transition.seconds_to_recover is not None:
                _series(self._to_recover, kind).observe(transition.seconds_to_recover)

    def recovered(self, seconds: float) -> None:
        self._recovery.set(seconds)

    def expired(self, topic: str, count: int) -> None:
        self._expired.labels(topic).inc(count)

    def repaired(self, topic: str, count: int) -> None:
        self._repairs.labels(topic).inc(count)

    def _foresee(self, kind: Labels, health: str) -> None:
        """Creates the counters that a root in this state can lead to, at 0.

        Otherwise rate() would miss the first change.
        """
        if (*kind, health) not in self._foreseen:
            self._foreseen.add((*kind, health))
            for to in Health:
                self._transitions.labels(*kind, health, to)
            self._transitions.labels(*kind, "None", health)
            self._in_state.labels(*kind, health)
            self._to_ready.labels(*kind)
            self._to_recover.labels(*kind)


@lru_cache(maxsize=4096)
def _series(metric: Counter | Histogram, labels: tuple[str | None, ...]) -> Any:
    """The client checks and converts the labels each time, which costs more than counting."""
    return metric.labels(*labels)


class _StateCollector(Collector):
    def __init__(
        self, labeller: Labeller, state_of: Callable[[], WorkerState], foresee: Callable[[Labels, str], None]
    ) -> None:
        self._labeller = labeller
        self._state_of = state_of
        self._foresee = foresee

    def collect(self) -> Iterator[GaugeMetricFamily]:
        state = self._state_of()
        yield from self._fleet(list(state.roots.values()))
        owned: dict[Labels, int] = {(str(number),): 1 for number in state.roots}
        yield _gauge("partition_owned", "1 for each table partition that this worker serves.", ("partition",), owned)
        yield _gauge("partitions", "Partitions of the table.", (), {(): state.partitions})
        yield _gauge("table_rows", "Rows held.", (), {(): sum(state.rows.values())})
        rows: dict[Labels, int] = {(str(number),): count for number, count in state.rows.items()}
        yield _gauge("partition_rows", "Rows held in each partition.", ("partition",), rows)
        lag: dict[Labels, int] = {(topic,): records for topic, records in state.lag.items()}
        yield _gauge("lag_records", "Records still to be handled.", ("topic",), lag)

    def _fleet(self, roots: list[RootCounts]) -> Iterator[GaugeMetricFamily]:
        tops = [partition.tops for partition in roots]
        sizes: Counts[str] = Counts()
        for partition in roots:
            for (cluster, group, kind, namespace, health, _), count in partition.live.items():
                self._foresee((cluster, group, kind), health)
                sizes[namespace] += count
        # Chosen anew for each scrape: namespaces come and go, and dead ones must not use up the places.
        named = set(sorted(sizes, key=lambda namespace: (-sizes[namespace], namespace))[:MAX_NAMESPACES])
        by_namespace = self._labeller.namespaces

        def summed(name: str, text: str, more: Labels, counters: Iterable[Counts[Labels]]) -> GaugeMetricFamily:
            total: Counts[Labels] = Counts()
            for counter in counters:
                for key, count in counter.items():
                    namespace = (key[3] if key[3] in named else OTHER,) if by_namespace else ()
                    total[*key[:3], *namespace, *key[4:]] += count
            return _gauge(name, text, (*_KIND, *(("namespace",) if by_namespace else ()), *more), total)

        state = ("health", "status")
        yield summed("roots", "Live roots: tops and their parts.", state, (r.live for r in roots))
        yield summed("roots_truncated", "Roots whose record a limit has cut short.", (), (r.truncated for r in roots))
        yield summed("tops", "Live tops.", state, (t.live for t in tops))
        yield summed("tops_stuck", "Tops that are stuck.", state, (t.stuck for t in tops))
        yield summed("tops_flapping", "Tops that are flapping.", state, (t.flapping for t in tops))
        yield summed("tops_unavailable", "Tops that cannot serve.", state, (t.unavailable for t in tops))
        yield summed("top_causes", "Tops that list a cause with this reason.", ("reason",), (t.causes for t in tops))
        if self._labeller.unhealthy_roots:
            labels = (*_KIND, "namespace", "name", "health", "reason")
            unhealthy = {key: 1 for t in tops for key in t.unhealthy}
            yield _gauge("top_unhealthy", "1 for each unhealthy top.", labels, unhealthy)
        by_node = lost_nodes.tops_by_node((t.losses for t in tops), time.time())
        yield _gauge("tops_on_lost_node", "Tops that a lost Node took down.", ("cluster", "node"), by_node)


def _gauge(name: str, text: str, labels: Labels, samples: Mapping[Labels, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"statusflow_{name}", text, labels=labels)
    for values, count in samples.items():
        family.add_metric([str(value) for value in values], count)
    return family
