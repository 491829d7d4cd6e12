"""The types with which `catalogue` declares a metric, and which make the Prometheus client's objects from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric


@dataclass(frozen=True)
class Declaration:
    metric_type: ClassVar[str]
    name: str
    labels: tuple[str, ...]
    meaning: str


class _Collected(Declaration):
    """A metric whose values a collector can read at the time of a scrape."""

    _family: ClassVar[type[GaugeMetricFamily | CounterMetricFamily]]

    def family(self, values: Mapping[Any, float]) -> Metric:
        """Each key is a tuple with the values of the labels, in their declared order."""
        family = self._family(self.name, self.meaning, labels=self.labels)
        for labels, value in values.items():
            family.add_metric([str(label) for label in labels], value)
        return family

    def single(self, value: float) -> Metric:
        """Gives the one series of a metric that has no labels."""
        return self.family({(): value})


class GaugeDeclaration(_Collected):
    metric_type = "gauge"
    _family = GaugeMetricFamily

    def create(self, registry: CollectorRegistry) -> Gauge:
        return Gauge(self.name, self.meaning, self.labels, registry=registry)

    def with_label(self, label: str, *, after: str) -> Self:
        place = self.labels.index(after) + 1
        return replace(self, labels=(*self.labels[:place], label, *self.labels[place:]))


class CounterDeclaration(_Collected):
    metric_type = "counter"
    _family = CounterMetricFamily

    def create(self, registry: CollectorRegistry | None = None) -> Counter:
        return Counter(self.name, self.meaning, self.labels, registry=registry)


class HistogramDeclaration(Declaration):
    metric_type = "histogram"

    def create(self, buckets: Sequence[float], registry: CollectorRegistry | None = None) -> Histogram:
        return Histogram(self.name, self.meaning, self.labels, buckets=buckets, registry=registry)


_D = TypeVar("_D", bound=Declaration)


@dataclass(frozen=True)
class Group:
    """Metrics that the same commands expose. Each group is a section of the manual's page."""

    title: str
    commands: tuple[str, ...]
    metrics: list[Declaration] = field(default_factory=list)

    def gauge(self, name: str, labels: tuple[str, ...], meaning: str) -> GaugeDeclaration:
        return self._add(GaugeDeclaration(name, labels, meaning))

    def counter(self, name: str, labels: tuple[str, ...], meaning: str) -> CounterDeclaration:
        return self._add(CounterDeclaration(name, labels, meaning))

    def histogram(self, name: str, labels: tuple[str, ...], meaning: str) -> HistogramDeclaration:
        return self._add(HistogramDeclaration(name, labels, meaning))

    def _add(self, metric: _D) -> _D:
        self.metrics.append(metric)
        return metric
