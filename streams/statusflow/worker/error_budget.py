"""Stops a worker whose own bug would turn all of its input into dead letters."""

from statusflow.errors import StatusflowError
from statusflow.ingest.events import Rejected, WatchEvent

WINDOW_SECONDS = 600


class ErrorBudget:
    """Counts failing objects instead of events, so that one odd object cannot stop a worker by changing often."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._failed_at: dict[tuple[object, ...], float] = {}

    def note(self, event: WatchEvent, rejected: Rejected, now: float) -> None:
        """Counts a failure, and raises once too many objects have failed."""
        if not self._limit:
            return
        self._failed_at = {key: time for key, time in self._failed_at.items() if now - time < WINDOW_SECONDS}
        self._failed_at[event.cluster, event.group_kind, event.metadata.namespace, event.metadata.name] = now
        if len(self._failed_at) > self._limit:
            raise StatusflowError(
                f"statusflow itself failed on over {self._limit} objects within {WINDOW_SECONDS // 60} minutes, last "
                f"on a {event.group_kind[1]}: {rejected.message}. It stops, so that the input stays in Kafka. Run the "
                "previous release, or pass --max-internal-errors 0 to skip those events"
            )
