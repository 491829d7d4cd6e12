"""All that the API and the page show. It is fed JSON, knows nothing of Kafka, and belongs to one event loop."""

import asyncio
import hashlib
import logging
from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter

from statusflow.web import entries
from statusflow.web.entries import Entry
from statusflow.web.journal import Journal

log = logging.getLogger(__name__)

by_order = attrgetter("order")


class Board:
    def __init__(self) -> None:
        self.caught_up = False
        self.trouble: str | None = None
        """Why nothing new arrives, if that is known."""
        self.revision = 0
        """Grows whenever a list or a summary may have changed."""
        self.journal = Journal()
        self._roots: dict[str, Entry] = {}
        self._ordered: list[Entry] | None = None
        """Sorted when it is first asked for, so that catching up does not pay for the order."""
        self._listeners: set[asyncio.Event] = set()

    def apply_record(self, key: str, value: bytes | None) -> None:
        """A message of `current`. One that is older than the record held is ignored: a frozen worker may wake."""
        id = hashlib.blake2b(key.encode(errors="replace"), digest_size=10).hexdigest()
        old, new = self._roots.get(id), None
        if value is not None:
            new = entries.of_record(id, value)
            if new is None:
                log.warning("skipped a message in the current topic that is no statusflow record")
                return
            if old and (new.edition < old.edition or new.json == old.json):
                return
            self._roots[id] = new
        elif not self._roots.pop(id, None):
            return
        if self._ordered is not None:
            if old:
                del self._ordered[bisect_left(self._ordered, old.order, key=by_order)]
            if new:
                insort(self._ordered, new, key=by_order)
        self._revise()

    def apply_change(self, value: bytes) -> None:
        """An event of `changes`. The caller has dropped repeats."""
        if entry := entries.of_event(value):
            self.journal.append(entry)
            self._wake()
        else:
            log.warning("skipped a message in the changes topic that is no statusflow event")

    def mark_caught_up(self) -> None:
        """Until then the API answers 503: part of a fleet would pass for the whole."""
        self.caught_up = True
        self.mark_trouble(None)

    def mark_trouble(self, reason: str | None) -> None:
        if reason != self.trouble:
            self.trouble = reason
            self._revise()

    def take_roots(self, other: "Board") -> None:
        """Swaps in a complete new reading, so that nobody sees a partial one."""
        self._roots, self._ordered = other._roots, None
        self._revise()

    def root(self, id: str) -> Entry | None:
        return self._roots.get(id)

    def roots(self) -> Sequence[Entry]:
        """Worst first. Valid until the caller next awaits."""
        if self._ordered is None:
            self._ordered = sorted(self._roots.values(), key=by_order)
        return self._ordered

    def __len__(self) -> int:
        return len(self._roots)

    @contextmanager
    def listener(self) -> Iterator[asyncio.Event]:
        """An event that is set whenever the roots or the journal change."""
        self._listeners.add(event := asyncio.Event())
        try:
            yield event
        finally:
            self._listeners.discard(event)

    def _revise(self) -> None:
        self.revision += 1
        self._wake()

    def _wake(self) -> None:
        for event in self._listeners:
            event.set()
