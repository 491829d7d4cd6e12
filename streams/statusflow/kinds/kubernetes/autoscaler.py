"""A HorizontalPodAutoscaler.

It has no metrics while its target starts, so missing metrics are not a failure at first.
"""

import msgspec
from msgspec import structs

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import Reads
from statusflow.kinds.kubernetes.words import degraded, healthy, progressing
from statusflow.kinds.resolver import Context, Resolver, Verdict
from statusflow.model.health import Health

_METRICS_GRACE_SECONDS = 10 * 60
_NO_METRICS = tuple(
    f"FailedGet{source}Metric" for source in ("Resource", "ContainerResource", "Object", "Pods", "External")
)
_FAILURES = {
    "AbleToScale": ("FailedGetScale", "FailedUpdateScale"),
    "ScalingActive": (
        "InvalidSelector",
        "AmbiguousSelector",
        "InvalidMetricSourceType",
        "FailedComputeMetricsReplicas",
        *_NO_METRICS,
    ),
}
_CONDITIONS = "autoscaling.alpha.kubernetes.io/conditions"


class _Status(Fields):
    conditions: list[Condition] = []


class Autoscaler(msgspec.Struct, gc=False):
    verdict: Verdict
    without_metrics_since: float | None = None


_status = Reader(_Status)
READS = Reads(status=[_Status], annotations=[_CONDITIONS])


def read(event: WatchEvent) -> Autoscaler:
    conditions = _status(event.status).conditions or _annotated_conditions(event)

    if event.metadata.deletion_timestamp:
        return Autoscaler(progressing("Terminating", "Pending deletion"))
    for condition in conditions:
        if condition.reason in _FAILURES.get(condition.type, ()):
            since = condition.since if condition.reason in _NO_METRICS else None
            return Autoscaler(degraded(condition.reason, condition.message), since)
    if find(conditions, "AbleToScale", "True") or find(conditions, "ScalingLimited", "True"):
        return Autoscaler(healthy("Available"))
    return Autoscaler(progressing("Pending", "Waiting to autoscale"))


def _annotated_conditions(event: WatchEvent) -> list[Condition]:
    """Reads the conditions from the annotation in which `autoscaling/v1` keeps them."""
    text = event.metadata.annotations.get(_CONDITIONS, "[]")
    try:
        return _status(f'{{"conditions": {text}}}'.encode()).conditions
    except msgspec.DecodeError:
        return []


def resolve(autoscaler: Autoscaler, context: Context[None]) -> Verdict:
    since = autoscaler.without_metrics_since
    if since is None or context.clock.has_lasted(since, _METRICS_GRACE_SECONDS):
        return autoscaler.verdict
    return structs.replace(autoscaler.verdict, health=Health.PROGRESSING)


RESOLVER = Resolver("autoscaler", Autoscaler, read, resolve)
