"""Kubernetes conditions, as most kinds report them."""

from statusflow.envelopes.lenient import Fields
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


def find(conditions: list[Condition], type: str, *statuses: str) -> Condition | None:
    """The first condition of this type, in one of `statuses` if any are given."""
    for condition in conditions:
        if condition.type == type and (not statuses or condition.status in statuses):
            return condition
    return None
