"""Kubernetes conditions, as most kinds report them."""

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int
from statusflow.model.times import parse_time


class Condition(Fields):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str = ""

    @property
    def since(self) -> float | None:
        return parse_time(self.last_transition_time)


class ObservedStatus(Fields):
    """A status with conditions, which may name the generation that its controller has seen."""

    conditions: list[Condition] = []
    observed_generation: Int | None = None

    def is_outdated(self, event: WatchEvent) -> bool:
        """Returns whether the controller wrote this status for another generation of the object."""
        seen, wanted = self.observed_generation, event.metadata.generation
        return seen is not None and wanted is not None and seen != wanted


def find(conditions: list[Condition], type: str, *statuses: str) -> Condition | None:
    """Returns the first condition of this type. If `statuses` are given, the condition must have one of them."""
    for condition in conditions:
        if condition.type == type and (not statuses or condition.status in statuses):
            return condition
    return None
