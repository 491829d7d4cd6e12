"""The part of a status that the shipped rules share."""

from statusflow.envelopes.events import WatchEvent
from statusflow.envelopes.lenient import Fields, Int
from statusflow.resolvers.conditions import Condition


class Status(Fields):
    conditions: list[Condition] = []
    observed_generation: Int | None = None

    def is_outdated(self, event: WatchEvent) -> bool:
        """Whether the controller wrote it for another generation of the object."""
        seen, wanted = self.observed_generation, event.metadata.generation
        return seen is not None and wanted is not None and seen != wanted
