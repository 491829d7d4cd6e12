"""The metrics of `serve` as somebody without its token sees them: the same counts, without names."""

from collections import defaultdict
from collections.abc import Iterator

from prometheus_client.core import Metric
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample

from statusflow.metrics import catalogue

HIDDEN = "Hidden"

_NAMES = frozenset({"team", "namespace", "name", "node"})
"""The labels that hold a name from a cluster."""
_LEFT_OUT = frozenset({catalogue.TEAM_INCIDENTS.name})
"""A sum over its teams would count a shared incident several times."""


class WithoutNames(Collector):
    def __init__(self, metrics: Collector) -> None:
        self._metrics = metrics
        self._aliases: dict[str, str] = {}

    def collect(self) -> Iterator[Metric]:
        for family in self._metrics.collect():
            if family.name in _LEFT_OUT:
                continue
            if any(not _NAMES.isdisjoint(sample.labels) for sample in family.samples):
                family.samples = _merged(family.samples)
            family.samples = self._with_aliases(family.samples)
            yield family

    def _with_aliases(self, samples: list[Sample]) -> list[Sample]:
        """Clusters are numbered and not added up, because alerts compare them, and a sum of times means nothing."""
        for cluster in sorted({sample.labels.get("cluster", "") for sample in samples} - {""}):
            self._aliases.setdefault(cluster, f"{HIDDEN}-{len(self._aliases) + 1}")
        return [
            sample._replace(labels={**sample.labels, "cluster": alias})
            if (alias := self._aliases.get(sample.labels.get("cluster", "")))
            else sample
            for sample in samples
        ]


def _merged(samples: list[Sample]) -> list[Sample]:
    """Adds up the series that differ only in names."""
    sums: defaultdict[tuple[str, tuple[tuple[str, str], ...]], float] = defaultdict(float)
    for sample in samples:
        labels = tuple((label, HIDDEN if label in _NAMES else value) for label, value in sample.labels.items())
        sums[sample.name, labels] += sample.value
    return [Sample(name, dict(labels), value) for (name, labels), value in sorted(sums.items())]
