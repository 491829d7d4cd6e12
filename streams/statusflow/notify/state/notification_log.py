"""What one receiver has been told and has yet to be told, and which of those rows must still be stored."""

from collections.abc import Iterator, Mapping

from statusflow.incidents.grouping import id_of
from statusflow.notify.state import rows
from statusflow.notify.state.rows import Checkpoint, Notice, NoticeStep, Resolution, Started, TrackedAlert

MAX_OUTBOX = 8
"""How many undelivered notices one incident keeps. Past this, it keeps the first and the latest ones."""


class NotificationLog:
    def __init__(self, receiver: str, stored: Mapping[str, bytes]) -> None:
        self.alerts: dict[str, TrackedAlert] = {}
        """The open alerts, and the resolved ones that still have notices to deliver, by key."""
        self.checkpoints: dict[str, Checkpoint] = {}
        self.started_under: str | None = None
        """The digest of the routes under which the receiver started. It is None before the first start."""
        self._prefix = f"{receiver}/"
        self._unsaved: dict[str, rows.StoredRow | None] = {}
        for key, value in stored.items():
            if key.startswith(self._prefix):
                self._load(key.removeprefix(self._prefix).partition("/")[2], rows.decode(key, value))

    def _load(self, name: str, row: TrackedAlert | Checkpoint | Started) -> None:
        if isinstance(row, TrackedAlert):
            self.alerts[name] = row
        elif isinstance(row, Checkpoint):
            self.checkpoints[name] = row
        else:
            self.started_under = row.routes

    def open_alerts(self) -> list[TrackedAlert]:
        return [tracked for tracked in self.alerts.values() if tracked.is_open]

    def waiting(self) -> Iterator[Notice]:
        """Yields the next undelivered notice of each incident."""
        return (tracked.outbox[0] for tracked in self.alerts.values() if tracked.outbox)

    def start(self, routes: str) -> None:
        self.started_under = routes
        self._note("started", Started(routes))

    def save(self, tracked: TrackedAlert) -> None:
        """Call this after any change to an alert.

        A new alert takes over the undelivered notices of one with the same key.
        """
        key = tracked.alert.key
        if (earlier := self.alerts.get(key)) and earlier is not tracked:
            tracked.outbox[:0] = earlier.outbox
        if tracked.is_open or tracked.outbox:
            self.alerts[key] = tracked
        else:
            self.alerts.pop(key, None)
        self._note(f"thread/{key}", self.alerts.get(key))

    def enqueue(
        self, tracked: TrackedAlert, step: NoticeStep, now: float, resolution: Resolution | None = None
    ) -> None:
        alert = tracked.alert
        id = id_of(self._prefix, alert.key, str(alert.opened_at), step, str(len(tracked.sent_states)))
        tracked.outbox.append(Notice(id, step, now, alert, resolution))
        self.save(tracked)
        del tracked.outbox[1 : max(1, len(tracked.outbox) - MAX_OUTBOX + 1)]

    def delivered(self, notice: Notice) -> None:
        tracked = self.alerts[notice.alert.key]
        tracked.outbox.remove(notice)
        self.save(tracked)

    def set_checkpoint(self, id: str, checkpoint: Checkpoint | None) -> None:
        if checkpoint:
            self.checkpoints[id] = checkpoint
        else:
            del self.checkpoints[id]
        self._note(f"memo/{id}", checkpoint)

    def take_unsaved(self) -> dict[str, bytes | None]:
        """Returns the changed rows in the order of their last change, so a crash while storing them leaves a valid
        state.
        """
        taken, self._unsaved = self._unsaved, {}
        return {key: rows.encode(row) if row else None for key, row in taken.items()}

    def _note(self, name: str, row: rows.StoredRow | None) -> None:
        self._unsaved.pop(self._prefix + name, None)
        self._unsaved[self._prefix + name] = row
