"""The read model of a `notify` that runs alone. Its size follows the living roots, however many runs finish."""

import heapq

from statusflow.model.health import Health
from statusflow.records.derived_fields import seconds
from statusflow.records.entries import Entry
from statusflow.records.read_model import ReadModel

MOST_FINISHED = 10_000
"""How many tops it keeps that had trouble and are now Failed, Succeeded or Deleted."""
FINISHED = (Health.FAILED, Health.SUCCEEDED, Health.DELETED)


class BoundedModel(ReadModel):
    """Forgets the oldest finished runs, whose records stay in Kafka until a day after the runs are deleted."""

    def __init__(self, most_finished: int = MOST_FINISHED) -> None:
        super().__init__()
        self._most, self._finished = most_finished, dict[str, float]()

    def blank(self) -> "BoundedModel":
        return BoundedModel(self._most)

    def take_roots(self, other: ReadModel) -> None:
        assert isinstance(other, BoundedModel)
        self._finished, self.forgotten_until = other._finished, max(self.forgotten_until, other.forgotten_until)
        super().take_roots(other)

    def _replace(self, id: str, old: Entry | None, new: Entry | None) -> None:
        super()._replace(id, old, new)
        self._finished.pop(id, None)
        if not (new and new.health in FINISHED):
            return
        if not new.was_troubled:
            super()._replace(id, new, None)
            return
        self._finished[id] = seconds(new.health_since)
        if len(self._finished) > self._most:
            self._forget_oldest()

    def _forget_oldest(self) -> None:
        """Forgets a tenth of the finished runs at once, so that the search for the oldest is seldom needed."""
        for id in heapq.nsmallest(self._most // 10 + 1, self._finished, key=self._finished.__getitem__):
            self.forgotten_until = max(self.forgotten_until, self._finished.pop(id))
            super()._replace(id, self.root(id), None)
