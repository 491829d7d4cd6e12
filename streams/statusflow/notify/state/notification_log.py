"""What one receiver has been told and has yet to be told, and which of those rows must still be stored."""

from collections import Counter
from collections.abc import Iterator, Mapping

from statusflow.incidents.groups import stable_id
from statusflow.notify.state import rows
from statusflow.notify.state.rows import Checkpoint, Notice, NoticeStep, Resolution, Started, TrackedAlert

_OPENINGS = (NoticeStep.OPENED, NoticeStep.SUMMARY)


class NotificationLog:
    def __init__(self, receiver: str, stored: Mapping[str, bytes]) -> None:
        self.alerts: dict[str, TrackedAlert] = {}
        """The open alerts, and the resolved ones that still have notices to deliver, by key."""
        self.checkpoints: dict[str, Checkpoint] = {}
        self.started: Started | None = None
        self.covered: Counter[str] = Counter()
        """For the key of each summary, how many open alerts it stands for."""
        self._alert_of: dict[str, str] = {}
        self._indexed: dict[str, tuple[list[str], str | None]] = {}
        self._waiting: dict[str, TrackedAlert] = {}
        self._prefix = f"{receiver}/"
        self._unsaved: dict[str, rows.Row | None] = {}
        for key, value in stored.items():
            if key.startswith(self._prefix):
                self._load(key.removeprefix(self._prefix).partition("/")[2], rows.decode(key, value))

    def _load(self, name: str, row: rows.Row) -> None:
        if isinstance(row, TrackedAlert):
            self._index(row)
        elif isinstance(row, Checkpoint):
            self.checkpoints[name] = row
        else:
            self.started = row

    def open_alerts(self) -> list[TrackedAlert]:
        return [tracked for tracked in self.alerts.values() if tracked.is_open]

    def find_open(self, key: str | None) -> TrackedAlert | None:
        return tracked if key and (tracked := self.alerts.get(key)) and tracked.is_open else None

    def alert_of(self, top: str) -> TrackedAlert | None:
        """Returns the open alert that has this top as a member."""
        tracked = self.find_open(self._alert_of.get(top))
        # A review removes members before it saves the alert, and the index follows only then.
        return tracked if tracked and top in tracked.members else None

    def waiting(self) -> Iterator[Notice]:
        """Yields the next undelivered notice of each incident."""
        return (tracked.outbox[0] for tracked in self._waiting.values())

    @property
    def backlog(self) -> int:
        """How many incidents have undelivered notices."""
        return len(self._waiting)

    def start(self, started: Started) -> None:
        self.started = started
        self._note("started", started)

    def save(self, tracked: TrackedAlert) -> None:
        """Call this after any change to an alert. It takes over the undelivered notices of one with the same key."""
        key = tracked.alert.key
        if (earlier := self.alerts.get(key)) and earlier is not tracked:
            tracked.outbox[:0] = earlier.outbox
        self._index(tracked)
        self._note(f"thread/{key}", self.alerts.get(key))

    def add_member(self, tracked: TrackedAlert, top: str, joined: float) -> None:
        """Does what adding the top and calling `save` would, at a cost that does not grow with the alert."""
        key = tracked.alert.key
        tracked.members[top] = joined
        self._indexed[key][0].append(top)
        self._alert_of[top] = key
        self._note(f"thread/{key}", tracked)

    def enqueue(
        self, tracked: TrackedAlert, step: NoticeStep, now: float, resolution: Resolution | None = None
    ) -> None:
        """Adds a notice, and drops those of the alert that it puts out of date.

        A resolution is sent even if its opening was dropped, because a delivery that seemed to fail may have arrived.
        """
        self.save(tracked)
        alert, outbox = tracked.alert, tracked.outbox
        # A failure is as true after its alert has expired as it was before.
        is_still_true = step is NoticeStep.UPDATED or resolution is Resolution.EXPIRED
        kept = [one for one in outbox if one.step in _OPENINGS and (is_still_true or one.alert.tells_of_failures)]
        is_unopened = bool(tracked.summary) or any(one.step in _OPENINGS and one not in kept for one in outbox)
        id = stable_id(self._prefix, alert.key, str(alert.opened_at), step, str(len(tracked.sent_states)))
        tracked.outbox = [*kept, Notice(id, step, now, alert, resolution, is_unopened and resolution is not None)]
        self.save(tracked)

    def delivered(self, notice: Notice) -> None:
        """The notice may have been dropped while it was in flight."""
        if tracked := self.alerts.get(notice.alert.key):
            tracked.outbox = [one for one in tracked.outbox if one.id != notice.id]
            self.save(tracked)

    def set_checkpoint(self, id: str, checkpoint: Checkpoint | None) -> None:
        if checkpoint:
            self.checkpoints[id] = checkpoint
        else:
            del self.checkpoints[id]
        self._note(f"memo/{id}", checkpoint)

    def take_unsaved(self) -> dict[str, bytes | None]:
        """Returns the changed rows in the order of their last change, so that any first part is a valid state."""
        taken, self._unsaved = self._unsaved, {}
        return {key: rows.encode(row) if row else None for key, row in taken.items()}

    def mark_all_unsaved(self) -> None:
        """Call this when the store has lost what it held."""
        for id, checkpoint in self.checkpoints.items():
            self._note(f"memo/{id}", checkpoint)
        for key, tracked in self.alerts.items():
            self._note(f"thread/{key}", tracked)
        self._note("started", self.started)

    def _index(self, tracked: TrackedAlert) -> None:
        key = tracked.alert.key
        members, summary = self._indexed.pop(key, ([], None))
        for id in members:
            if self._alert_of.get(id) == key:
                del self._alert_of[id]
        if summary:
            self.covered[summary] -= 1
        if tracked.is_open:
            self._indexed[key] = list(tracked.members), tracked.summary
            self._alert_of.update(dict.fromkeys(tracked.members, key))
            self.covered.update(filter(None, [tracked.summary]))
        for table, is_held in ((self.alerts, tracked.is_open or tracked.outbox), (self._waiting, tracked.outbox)):
            if is_held:
                table[key] = tracked
            else:
                table.pop(key, None)

    def _note(self, name: str, row: rows.Row | None) -> None:
        self._unsaved.pop(self._prefix + name, None)
        self._unsaved[self._prefix + name] = row
