"""How old the server's data is, for Prometheus."""

import time
from collections.abc import Iterator

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from statusflow.history.ingest.recorder import Recorder
from statusflow.metrics import catalogue
from statusflow.records.read_model import ReadModel


class ServerMetrics(Collector):
    def __init__(self, model: ReadModel, recorder: Recorder, stale_after: float) -> None:
        self._model, self._recorder, self._stale_after = model, recorder, stale_after

    def collect(self) -> Iterator[Metric]:
        model, recorder = self._model, self._recorder
        following = model.caught_up and not model.stale
        yield catalogue.SERVE_FOLLOWING.single(following)
        stale = sum(bool(age.warning) for age in model.freshness.ages(model.roots(), time.time(), self._stale_after))
        yield catalogue.SERVE_STALE_CLUSTERS.single(stale)
        if not recorder.database.is_in_memory:
            yield catalogue.SERVE_HISTORY_WRITING.single(recorder.trouble is None)
