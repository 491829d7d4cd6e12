"""A cluster that is not heard from, or a pipeline that has stopped, is a critical incident of its own.

Each is given a record, as if it were a top. So it is listed, routed and told like any other.
"""

from typing import NamedTuple

from statusflow.incidents.groups import SharedCause, stable_id
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.model.reasons import Fault
from statusflow.model.times import format_time
from statusflow.records import entries
from statusflow.records.entries import Entry
from statusflow.records.read_model import ReadModel

GROUP = "statusflow.io"
CLUSTER, PIPELINE = "Cluster", "Pipeline"
KINDS = (CLUSTER, PIPELINE)
CLUSTER_SILENT, PIPELINE_STOPPED = "ClusterSilent", "PipelineStopped"

SILENT = "Its API server does not answer, or what watches it has stopped"

_CLUSTER_HINT = (
    "Check its API server, and then the collector. If the cluster is gone for good, run `statusflow retire` for it."
)
_PIPELINE_HINT = "Check that Kafka is up, and that the workers run and keep up."


class BlindSpot(NamedTuple):
    cluster: str
    """This is empty if the whole pipeline has stopped, which affects all clusters."""
    heard: float
    why: str

    @property
    def id(self) -> str:
        return id_for(self.cluster)

    @property
    def cause(self) -> SharedCause:
        if self.cluster:
            return SharedCause(self.cluster, CLUSTER, "", self.cluster, "is not heard from")
        return SharedCause("", PIPELINE, "", "statusflow", "has stopped")

    def entry(self) -> Entry:
        kind, name, since = self.cause.kind, self.cause.name, format_time(self.heard)
        reason, hint = (CLUSTER_SILENT, _CLUSTER_HINT) if self.cluster else (PIPELINE_STOPPED, _PIPELINE_HINT)
        message = f"{self.why}. Until that is mended, nothing that breaks is noticed and nothing is resolved"
        cause = wire.Cause(kind, name, reason, message, time=since, fault=Fault.INFRASTRUCTURE.value, hint=hint)
        resource = wire.Resource(
            cluster=self.cluster,
            group=GROUP,
            kind=kind,
            namespace="",
            name=name,
            uid=self.id,
            created=None,
            owner=None,
            labels={},
        )
        record = wire.Record(
            resource=resource,
            status=Health.DEGRADED.value,
            health=Health.DEGRADED,
            reason=reason,
            message="",
            causes=[cause],
            details={},
            stuck=False,
            flapping=False,
            truncated=False,
            first_seen=since,
            since=since,
            updated=since,
            sequence=1,
            version=1,
            history=[],
            episode=wire.Episode(began=since, ended=None, cause=cause),
        )
        return entries.of_snapshot(record, wire.encode_json(record), self.id)


def id_for(cluster: str) -> str:
    return stable_id(GROUP, cluster)


def find(model: ReadModel, now: float, stale_after: float, stale_since: float | None) -> list[BlindSpot]:
    """`stale_since` is when the model became stale. It counts only where no heartbeat has ever been heard."""
    heartbeats = model.freshness.last_heartbeats()
    workers = model.freshness.workers_heard or (None if heartbeats else stale_since)
    # While the workers are away, nothing is heard of any cluster. That is one incident, and not one for each.
    found = [
        BlindSpot(cluster, heard, SILENT)
        for cluster, heard in heartbeats.items()
        if (workers or now) - heard > stale_after
    ]
    if workers and now - workers > stale_after:
        found.append(BlindSpot("", workers, model.stale or "The workers have stopped, or are far behind"))
    return found
