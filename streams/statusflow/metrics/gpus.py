"""Counts the GPUs that workloads hold, by team."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from statusflow.metrics import catalogue
from statusflow.metrics.labels import Labels, bounded_gauge, cause_and_fault
from statusflow.model.health import UNWELL
from statusflow.records.entries import Entry
from statusflow.records.gpus import GpuHolder, gpus_of_tops, holds_gpus
from statusflow.records.read_model import ReadModel


class _Labelled(NamedTuple):
    holder: GpuHolder
    held: Labels
    unwell: Labels | None


class GpuMetrics(Collector):
    def __init__(self, model: ReadModel, team_label: str) -> None:
        self._model, self._team_label = model, team_label
        self._holders: dict[str, _Labelled] = {}
        """By id. They are kept so that a scrape decodes only the records that have changed."""

    def collect(self) -> Iterator[Metric]:
        if not self._model.caught_up:
            return
        self._holders = {entry.id: self._labelled(entry) for entry in self._model.roots() if holds_gpus(entry)}
        held: Counter[Labels] = Counter()
        unwell: Counter[Labels] = Counter()
        for id, gpus in gpus_of_tops([one.holder for one in self._holders.values()]).items():
            top = self._holders[id]
            held[top.held] += gpus
            if top.unwell:
                unwell[top.unwell] += gpus
        yield bounded_gauge(catalogue.GPUS_HELD, held)
        yield bounded_gauge(catalogue.GPUS_HELD_UNWELL, unwell)

    def _labelled(self, entry: Entry) -> _Labelled:
        if (known := self._holders.get(entry.id)) and known.holder.entry is entry:
            return known
        record = entry.snapshot()
        whose = entry.cluster, record.resource.labels.get(self._team_label, "")
        is_unwell = entry.health in UNWELL or entry.stuck
        return _Labelled(
            GpuHolder.of(entry),
            held=(*whose, entry.health),
            unwell=(*whose, *cause_and_fault(next(iter(record.causes), None), entry)) if is_unwell else None,
        )
