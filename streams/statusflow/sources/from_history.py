"""The history as a source: the records as they were at one moment."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from statusflow.incidents.policy import IncidentPolicy
from statusflow.model import wire
from statusflow.model.queues import Queue
from statusflow.records.filters import Filter
from statusflow.settings import Settings
from statusflow.sources.interface import DataAge, Query, Reading

if TYPE_CHECKING:
    from statusflow.history.reader import HistoryReader


@contextmanager
def open_past(settings: Settings, history: str | None) -> Iterator["HistoryReader"]:
    """Opens the database that the flag `history` names. Without the flag, it asks a running `serve`.

    The setting `history` is meant for `serve` itself, so it is used only if the settings name no `server`.
    """
    if not history and settings.history and not settings.server:
        history = settings.history.get_secret_value()
    if not history:
        from statusflow.history.remote import RemoteHistory

        yield RemoteHistory(settings)
        return
    from statusflow.history.reader import StoredHistory
    from statusflow.history.storage.database import Database

    with closing(Database.open(history)) as database:
        yield StoredHistory(database, IncidentPolicy.of(settings))


class HistorySource:
    """A `RecordSource` and a `QueueSource`. Without `at`, it gives the latest records that the history has.

    It opens the history for each question, so that nobody has to close it.
    """

    def __init__(self, settings: Settings, history: str | None, at: float | None) -> None:
        self._settings, self._history, self._at = settings, history, at

    @property
    def now(self) -> float:
        return time.time() if self._at is None else self._at

    def read(self, query: Query) -> Reading:
        with open_past(self._settings, self._history) as past:
            return query.read_by_filters(lambda wanted: past.model_at(self.now, wanted))

    def queue_of(self, root: wire.Snapshot) -> Queue | None:
        with open_past(self._settings, self._history) as past:
            return past.queue_at(self.now, root)

    def age_of(self, reading: Reading, clusters: Sequence[str]) -> DataAge:
        with open_past(self._settings, self._history) as past:
            return DataAge(coverage=past.coverage_at(self.now, Filter(cluster=list(clusters))))
