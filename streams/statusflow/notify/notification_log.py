"""One receiver's rows, and which of them are yet to be stored."""

from collections.abc import Iterator, Mapping

from statusflow.incidents.grouping import id_of
from statusflow.notify import rows
from statusflow.notify.rows import Memo, Notice, Resolution, Started, Step, Thread

MAX_OUTBOX = 8
"""Of one incident. Past it the middle is dropped: the receiver has been away for several of its comings and goings."""


class NotificationLog:
    def __init__(self, receiver: str, stored: Mapping[str, bytes]) -> None:
        self.threads: dict[str, Thread] = {}
        """Open ones, and closed ones until their outbox is empty."""
        self.memos: dict[str, Memo] = {}
        self.started_under: str | None = None
        """The digest of the routes; None before its first start."""
        self._prefix = f"{receiver}/"
        self._unsaved: dict[str, rows.Row | None] = {}
        for key, value in stored.items():
            if key.startswith(self._prefix):
                self._load(key.removeprefix(self._prefix).partition("/")[2], rows.decode(key, value))

    def _load(self, name: str, row: Thread | Memo | Started) -> None:
        if isinstance(row, Thread):
            self.threads[name] = row
        elif isinstance(row, Memo):
            self.memos[name] = row
        else:
            self.started_under = row.routes

    def open_threads(self) -> list[Thread]:
        return [thread for thread in self.threads.values() if thread.is_open]

    def waiting(self) -> Iterator[Notice]:
        """The next notice of each incident."""
        return (thread.outbox[0] for thread in self.threads.values() if thread.outbox)

    def start(self, routes: str) -> None:
        self.started_under = routes
        self._note("started", Started(routes))

    def keep(self, thread: Thread) -> None:
        """After any change. A new thread takes over what its predecessor has yet to deliver."""
        key = thread.alert.key
        if (earlier := self.threads.get(key)) and earlier is not thread:
            thread.outbox[:0] = earlier.outbox
        if thread.is_open or thread.outbox:
            self.threads[key] = thread
        else:
            self.threads.pop(key, None)
        self._note(f"thread/{key}", self.threads.get(key))

    def tell(self, thread: Thread, step: Step, now: float, resolution: Resolution | None = None) -> None:
        alert = thread.alert
        id = id_of(self._prefix, alert.key, str(alert.opened_at), step, str(len(thread.said)))
        thread.outbox.append(Notice(id, step, now, alert, resolution))
        self.keep(thread)
        del thread.outbox[1 : max(1, len(thread.outbox) - MAX_OUTBOX + 1)]

    def delivered(self, notice: Notice) -> None:
        thread = self.threads[notice.alert.key]
        thread.outbox.remove(notice)
        self.keep(thread)

    def remember(self, id: str, memo: Memo | None) -> None:
        if memo:
            self.memos[id] = memo
        else:
            del self.memos[id]
        self._note(f"memo/{id}", memo)

    def take_unsaved(self) -> dict[str, bytes | None]:
        """In the order of their last change, so that any first part of them is a state to go on from."""
        taken, self._unsaved = self._unsaved, {}
        return {key: rows.encode(row) if row else None for key, row in taken.items()}

    def _note(self, name: str, row: rows.Row | None) -> None:
        self._unsaved.pop(self._prefix + name, None)
        self._unsaved[self._prefix + name] = row
