"""Which rows want a tick, earliest first."""

import heapq
from collections.abc import Iterator


class Schedule:
    """A row may come up too early, never too late. A tick that finds nothing to do is harmless."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, str]] = []
        self._due: dict[str, float] = {}

    def note(self, key: str, due: float | None) -> None:
        # A later time is not noted, or a busy row would grow the heap with every event.
        if due is not None and due < self._due.get(key, float("inf")):
            self._due[key] = due
            heapq.heappush(self._heap, (due, key))

    @property
    def next(self) -> float | None:
        return self._heap[0][0] if self._heap else None

    def take(self, until: float) -> Iterator[tuple[float, str]]:
        """Removes and yields what is due. A row that is noted again meanwhile is yielded again."""
        while self._heap and self._heap[0][0] <= until:
            due, key = heapq.heappop(self._heap)
            if self._due.get(key) == due:
                del self._due[key]
                yield due, key
