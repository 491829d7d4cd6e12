"""What `serve --direct` exports in place of workers and a collector."""

import secrets
from collections.abc import Iterable, Iterator

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from statusflow.engine.evaluate.effects import Transition
from statusflow.metrics import catalogue
from statusflow.metrics.collector import LookupCounts, WatchMetrics, WatchStatistics
from statusflow.metrics.fleet import FleetMetrics
from statusflow.metrics.labels import Labeller
from statusflow.metrics.root_counts import RootCounts
from statusflow.model.wire import Record
from statusflow.settings import Settings


class DirectMetrics(Collector):
    """Workers each hold a share of the fleet, so their series add up. Each replica of this holds all of it.

    So the fleet's series get the label `direct_id` here. A query sums by it, and takes the largest of the sums. That
    is right for workers too, because they have no such label and so make one sum.
    """

    def __init__(self, settings: Settings) -> None:
        labeller = Labeller.of(settings)
        self._watches: WatchMetrics | None = None
        self._counts = RootCounts(labeller)
        self._counted: dict[str, Record] = {}
        self._fleet = FleetMetrics(labeller, lambda: [self._counts])
        self._own_label = {"direct_id": secrets.token_hex(4)}

    def add_watches(self, watches: WatchStatistics, lookups: LookupCounts) -> None:
        self._watches = WatchMetrics(watches, lookups)

    def count(self, key: str, record: Record | None) -> None:
        """Takes the latest record of a key, or None once it has expired."""
        self._counts.replace(self._counted.pop(key, None), record)
        if record:
            self._counted[key] = record

    def announced(self, transitions: Iterable[Transition]) -> None:
        for transition in transitions:
            self._fleet.announced(transition)

    def collect(self) -> Iterator[Metric]:
        yield catalogue.SERVE_DIRECT.single(1)
        for family in self._fleet.collect():
            family.samples = [sample._replace(labels=sample.labels | self._own_label) for sample in family.samples]
            yield family
        if self._watches:
            yield from self._watches.collect()
