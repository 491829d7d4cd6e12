"""A kind that nobody wrote a rule for, judged by the conventions that kstatus reads."""

from typing import Any

from statusflow.envelopes.events import WatchEvent
from statusflow.envelopes.lenient import Fields, Reader
from statusflow.model.health import Health
from statusflow.resolvers.base import Verdict
from statusflow.resolvers.conditions import Condition, find
from statusflow.resolvers.core.words import degraded, healthy, not_observed, progressing


class Status(Fields):
    observed_generation: Any = None  # some controllers keep a hash here
    conditions: list[Condition] = []


_status = Reader(Status)


def any_kind(event: WatchEvent) -> Verdict:
    status, generation = _status(event.status), event.metadata.generation

    if generation is not None and type(status.observed_generation) is int and generation != status.observed_generation:
        return not_observed(generation)
    for condition in status.conditions:
        if condition.status == "True" and condition.type == "Reconciling":
            return progressing(condition.reason or "Reconciling", condition.message)
        if condition.status == "True" and condition.type == "Stalled":
            return degraded(condition.reason or "Stalled", condition.message)
    # Whether a false Ready will ever turn true cannot be known, so it is no failure.
    if unready := find(status.conditions, "Ready", "False", "Unknown"):
        return progressing(unready.reason or "NotReady", unready.message)
    if find(status.conditions, "Ready", "True"):
        return healthy("Ready")
    return healthy("NoStatus", "The object reports no readiness", health=Health.UNKNOWN)
