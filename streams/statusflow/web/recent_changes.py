"""The latest changes, held once for all clients.

A client has only a position in this list, and no queue of its own, so one that reads slowly costs no memory. If the
changes at its position have been dropped, it is told of the gap.
"""

import secrets
from collections import deque
from itertools import islice

from statusflow.records.entries import Entry

MAX_CHANGES = 10_000
MAX_BYTES = 16 * 2**20


class RecentChanges:
    """A position is the number of changes that came before it since the server started."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.end = 0
        self._max_bytes = max_bytes
        self._entries: deque[Entry] = deque()
        self._bytes = 0
        self._run = secrets.token_hex(4)

    @property
    def start(self) -> int:
        return self.end - len(self._entries)

    def append(self, entry: Entry) -> None:
        self._entries.append(entry)
        self._bytes += len(entry.json)
        self.end += 1
        while len(self._entries) > MAX_CHANGES or (self._bytes > self._max_bytes and len(self._entries) > 1):
            self._bytes -= len(self._entries.popleft().json)

    def note_gap(self) -> None:
        """Notes that changes may have been missed. Every client with an earlier position is then told of a gap."""
        self._entries.clear()
        self._bytes = 0
        self.end += 1

    def read(self, position: int, count: int) -> list[Entry]:
        """`position` must not lie before `start`."""
        skipped = position - self.start
        return list(islice(self._entries, skipped, skipped + count))

    def id_of(self, position: int) -> str:
        return f"{self._run}-{position}"

    def position_of(self, id: str) -> int | None:
        """Returns None for an id of another server, or of an earlier run of this one."""
        run, _, number = id.partition("-")
        known = run == self._run and number.isdecimal() and len(number) < 20 and int(number) <= self.end
        return int(number) if known else None
