"""A priority queue of the rows that have work to do as time passes."""

import heapq
import itertools
from collections.abc import Callable
from typing import Generic, TypeVar

R = TypeVar("R")

_NEVER = float("inf")


class Schedule(Generic[R]):
    """Orders rows by the time that `due` returns. Call `note` whenever a row's time may have moved earlier."""

    def __init__(self, due: Callable[[R], float | None]) -> None:
        self._due = due
        self._heap: list[tuple[float, int, R]] = []
        self._noted: dict[R, float] = {}
        self._serials = itertools.count()

    def note(self, row: R) -> None:
        # A later time is not noted, or a busy row would grow the heap with every event.
        due = self._due(row)
        if due is not None and due < self._noted.get(row, _NEVER):
            self._noted[row] = due
            heapq.heappush(self._heap, (due, next(self._serials), row))

    def first(self, until: float) -> float | None:
        """Returns the earliest time that is due by `until`, if any."""
        while self._heap and self._heap[0][0] <= until:
            noted, _, row = self._heap[0]
            if self._noted.get(row) != noted:
                heapq.heappop(self._heap)  # an earlier time took its place
            elif self._due(row) != noted:
                self.note(self._pop())
            else:
                return noted
        return None

    def take(self, until: float) -> list[R]:
        """Removes and returns all rows that are due by `until`. A row that has further work must be noted again."""
        rows = []
        while self.first(until) is not None:
            rows.append(self._pop())
        return rows

    def prune(self) -> None:
        """Drops the rows that no longer have work. They would otherwise stay in memory until their old time."""
        rows, self._heap, self._noted = self._noted, [], {}
        for row in rows:
            self.note(row)

    def _pop(self) -> R:
        row = heapq.heappop(self._heap)[2]
        del self._noted[row]
        return row
