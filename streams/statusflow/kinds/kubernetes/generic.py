"""Judges a kind that has no resolver. The status follows kstatus, and the health comes from broader conventions."""

from typing import Any

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader, decode_any
from statusflow.ingest.fields.projection import cut_for, merged
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.kubernetes import conventions
from statusflow.kinds.kubernetes.words import degraded, healthy, not_observed, progressing
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health


class Status(Fields):
    observed_generation: Any = None  # some controllers keep a hash here
    conditions: list[Condition] = []


_spec = Reader(conventions.Spec)
_status = Reader(Status).convert


def any_kind(event: WatchEvent) -> Verdict:
    whole = decoded if isinstance(decoded := decode_any(event.status), dict) else {}
    spec, status, generation = _spec(event.spec), _status(whole), event.metadata.generation

    if generation is not None and type(status.observed_generation) is int and generation != status.observed_generation:
        verdict, sign = not_observed(generation), conventions.judge_outdated(spec, whole, generation)
    else:
        verdict, sign = _kstatus(status), conventions.judge(spec, whole)
    if not sign or (sign.health is verdict.health and (verdict.message or verdict.reason != "Error")):
        return verdict
    return Verdict(verdict.status, sign.health, sign.reason, sign.message)


def cut_spec(spec: Any) -> Any:
    """All that `any_kind` reads of it."""
    return cut_for(conventions.Spec)(spec)


def cut_status(status: Any) -> Any:
    """All that `any_kind` reads of it."""
    return merged(conventions.cut(status), cut_for(Status)(status)) if isinstance(status, dict) else None


def _kstatus(status: Status) -> Verdict:
    for condition in status.conditions:
        if condition.status == "True" and condition.type == "Reconciling":
            return progressing(condition.reason or "Reconciling", condition.message)
        if condition.status == "True" and condition.type == "Stalled":
            return degraded(condition.reason or "Stalled", condition.message)
    if unready := find(status.conditions, "Ready", "False", "Unknown"):
        return progressing(unready.reason or "NotReady", unready.message)
    if find(status.conditions, "Ready", "True"):
        return healthy("Ready")
    return healthy("NoStatus", "The object reports no readiness", health=Health.UNKNOWN)
