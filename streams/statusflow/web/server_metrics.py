"""How old the server's data is, for Prometheus."""

import time
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from statusflow.history.ingest.recorder import Recorder
from statusflow.records.read_model import ReadModel


class ServerMetrics(Collector):
    def __init__(self, model: ReadModel, recorder: Recorder, stale_after: float) -> None:
        self._model, self._recorder, self._stale_after = model, recorder, stale_after

    def collect(self) -> Iterator[Metric]:
        model, recorder = self._model, self._recorder
        following = model.caught_up and not model.stale
        yield GaugeMetricFamily(
            "statusflow_serve_following", "1 while serve is caught up and hears its source.", following
        )
        stale = sum(bool(age.warning) for age in model.freshness.ages(model.roots(), time.time(), self._stale_after))
        yield GaugeMetricFamily("statusflow_serve_stale_clusters", "Clusters whose data may be out of date.", stale)
        if not recorder.database.is_in_memory:
            text = "1 while the history is being written."
            yield GaugeMetricFamily("statusflow_serve_history_writing", text, recorder.trouble is None)
