"""A running `serve` as a source of the present. It shows what its token may see, and needs no access to Kafka."""

import time
from collections.abc import Sequence

from statusflow.history.remote import RemoteHistory
from statusflow.model import wire
from statusflow.model.queues import Queue
from statusflow.records.patterns import Values
from statusflow.settings import Settings
from statusflow.sources.interface import DataAge, Query, Reading


class ServerSource:
    """A `RecordSource` and a `QueueSource`."""

    def __init__(self, settings: Settings) -> None:
        self._server = RemoteHistory(settings)

    @property
    def now(self) -> float:
        return time.time()

    def read(self, query: Query) -> Reading:
        return query.read_by_filters(lambda wanted: self._server.model_at(None, wanted))

    def queue_of(self, root: wire.Snapshot) -> Queue | None:
        return self._server.queue_at(None, root)

    def age_of(self, reading: Reading, clusters: Sequence[str]) -> DataAge:
        return DataAge([age for age in self._server.ages() if Values.of(clusters).allow(age.cluster)])
