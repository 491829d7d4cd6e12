"""The metrics of what is being watched. They come from where an engine runs: each worker, or `serve --direct`."""

import time
from collections import Counter as Counts
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from prometheus_client import Counter, Histogram, disable_created_metrics
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from statusflow.engine.evaluate.effects import Transition
from statusflow.metrics import catalogue, lost_nodes
from statusflow.metrics.declaration import GaugeDeclaration
from statusflow.metrics.labels import OTHER, Labeller, Labels
from statusflow.metrics.root_counts import RootCounts
from statusflow.model.health import Health
from statusflow.records.overview import is_plumbing

MAX_NAMESPACES = 1000

_DURATIONS = (5, 15, 30, 60, 120, 300, 600, 1800, 3600, 6 * 3600, 24 * 3600)


class FleetMetrics(Collector):
    def __init__(self, labeller: Labeller, counts: Callable[[], Iterable[RootCounts]]) -> None:
        """`counts` gives those of each partition that this process holds at the moment of a scrape."""
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._labeller, self._counts = labeller, counts
        self._started: set[Labels] = set()

        self._transitions = catalogue.TOP_TRANSITIONS.create()
        self._to_ready = catalogue.TIME_TO_READY.create(_DURATIONS)
        self._in_state = catalogue.TIME_IN_STATE.create(_DURATIONS)
        self._to_recover = catalogue.TIME_TO_RECOVER.create(_DURATIONS)

    def announced(self, transition: Transition) -> None:
        if transition.initial:
            return
        kind = self._labeller.kind(transition.record)
        if not transition.record.resource.part_of:
            _series(self._transitions, (*kind, transition.previous or "None", transition.record.health)).inc()
        if transition.seconds_in_previous is not None:
            _series(self._in_state, (*kind, transition.previous)).observe(transition.seconds_in_previous)
        if transition.seconds_to_ready is not None:
            _series(self._to_ready, kind).observe(transition.seconds_to_ready)
        if transition.seconds_to_recover is not None:
            _series(self._to_recover, kind).observe(transition.seconds_to_recover)

    def collect(self) -> Iterator[Metric]:
        # The gauges come first, so that the counters which they start at zero are in the same scrape.
        yield from self._gauges(list(self._counts()))
        for metric in (self._transitions, self._to_ready, self._in_state, self._to_recover):
            yield from metric.collect()

    def _gauges(self, roots: list[RootCounts]) -> Iterator[Metric]:
        tops = [partition.tops for partition in roots]
        sizes: Counts[str] = Counts()
        for partition in roots:
            for (cluster, group, kind, namespace, health, _), count in partition.live.items():
                self._start_at_zero((cluster, group, kind), health)
                sizes[namespace] += count
        # The namespaces are chosen again for each scrape, so that deleted ones do not count towards the limit.
        named = set(sorted(sizes, key=lambda namespace: (-sizes[namespace], namespace))[:MAX_NAMESPACES])
        by_namespace = self._labeller.namespaces

        def summed(gauge: GaugeDeclaration, counters: Iterable[Counts[Labels]]) -> Metric:
            total: Counts[Labels] = Counts()
            for counter in counters:
                for key, count in counter.items():
                    namespace = (key[3] if key[3] in named else OTHER,) if by_namespace else ()
                    total[*key[:3], *namespace, *key[4:]] += count
            return (gauge.with_label("namespace", after="kind") if by_namespace else gauge).family(total)

        yield summed(catalogue.ROOTS, (r.live for r in roots))
        yield summed(catalogue.ROOTS_TRUNCATED, (r.truncated for r in roots))
        yield summed(catalogue.TOPS, (t.live for t in tops))
        yield summed(catalogue.WORKLOADS, (_without_plumbing(t.live) for t in tops))
        yield summed(catalogue.TOPS_STUCK, (t.stuck for t in tops))
        yield summed(catalogue.TOPS_FLAPPING, (t.flapping for t in tops))
        yield summed(catalogue.TOPS_UNAVAILABLE, (t.unavailable for t in tops))
        yield summed(catalogue.TOP_CAUSES, (t.causes for t in tops))
        if self._labeller.unhealthy_roots:
            yield catalogue.TOP_UNHEALTHY.family({key: 1 for t in tops for key in t.unhealthy})
        yield catalogue.TOPS_ON_LOST_NODE.family(lost_nodes.tops_by_node((t.losses for t in tops), time.time()))

    def _start_at_zero(self, kind: Labels, health: str) -> None:
        """Creates the counters that a root in this state can lead to, at 0.

        Otherwise rate() would miss the first change.
        """
        if (*kind, health) not in self._started:
            self._started.add((*kind, health))
            for to in Health:
                self._transitions.labels(*kind, health, to)
            self._transitions.labels(*kind, "None", health)
            self._in_state.labels(*kind, health)
            self._to_ready.labels(*kind)
            self._to_recover.labels(*kind)


def _without_plumbing(counts: Counts[Labels]) -> Counts[Labels]:
    return Counts({key: count for key, count in counts.items() if not is_plumbing(key[1], key[2])})


@lru_cache(maxsize=4096)
def _series(metric: Counter | Histogram, labels: tuple[str | None, ...]) -> Any:
    """The client checks and converts the labels each time, which costs more than counting."""
    return metric.labels(*labels)
