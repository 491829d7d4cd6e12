"""Kubeflow's Notebook: one Pod of a StatefulSet, whose conditions it copies."""

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.activity import Activity, replicated
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import STATEFUL_SET, ChildRule, Kind, Reads
from statusflow.kinds.kubernetes import resolver_of
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

NOTEBOOK = ("kubeflow.org", "Notebook")

# The user sets this annotation, or the culler does when the notebook is idle. Its value does not matter.
_STOPPED = "kubeflow-resource-stopped"


class _Status(Fields):
    conditions: list[Condition] = []
    ready_replicas: Int = 0


_status = Reader(_Status)
_READS = Reads(status=[_Status], annotations=[_STOPPED])


def notebook(event: WatchEvent) -> Verdict:
    status = _status(event.status)

    if _STOPPED in event.metadata.annotations:
        return Verdict("Stopped", Health.SUSPENDED, "Stopped", "The notebook is stopped")
    if status.ready_replicas > 0:
        return Verdict("Ready", Health.HEALTHY, "Ready")
    if unready := find(status.conditions, "PodScheduled", "False") or find(status.conditions, "Ready", "False"):
        return Verdict("Waiting", Health.PROGRESSING, unready.reason or "NotReady", unready.message)
    return Verdict("Waiting", Health.PROGRESSING, "Pending")


def activity(event: WatchEvent) -> Activity:
    return replicated(0 if _STOPPED in event.metadata.annotations else 1, _status(event.status).ready_replicas)


KINDS = [Kind(NOTEBOOK, resolver_of(notebook), reads=_READS, children=[ChildRule(STATEFUL_SET)], activity=activity)]
