"""The verdict for a LeaderWorkerSet, and how it behaves.

It has no condition for failure, so only its Pods can make it Degraded.
"""

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.activity import Activity, replicated
from statusflow.kinds.conditions import ObservedStatus, find
from statusflow.kinds.declaration import STATEFUL_SET, ChildRule, Kind, Reads, workloads_of
from statusflow.kinds.kubernetes import resolver_of
from statusflow.kinds.kubernetes.words import healthy, not_observed, progressing
from statusflow.kinds.resolver import Verdict

LEADER_WORKER_SET = ("leaderworkerset.x-k8s.io", "LeaderWorkerSet")


class _Spec(Fields):
    replicas: Int = 1


class _Status(ObservedStatus):
    ready_replicas: Int = 0
    updated_replicas: Int = 0

    @property
    def is_updating(self) -> bool:
        """Early releases say UpgradeInProgress."""
        return any(find(self.conditions, type, "True") for type in ("UpdateInProgress", "UpgradeInProgress"))


_spec = Reader(_Spec)
_status = Reader(_Status)
_READS = Reads(spec=[_Spec], status=[_Status])


def leader_worker_set(event: WatchEvent) -> Verdict:
    status, wanted = _status(event.status), _spec(event.spec).replicas
    message = f"{status.ready_replicas} of {wanted} groups are ready"

    if status.is_outdated(event):
        return not_observed(event.metadata.generation)
    if status.is_updating:
        return progressing("Updating", message)
    if status.ready_replicas < wanted:
        return progressing("GroupsNotReady", message)
    return healthy("Available", message)


def activity(event: WatchEvent) -> Activity:
    """A replica is a whole group, so one ready Pod does not show that it serves."""
    status = _status(event.status)
    return replicated(
        _spec(event.spec).replicas, status.ready_replicas, rolling=status.is_updating, updated=status.updated_replicas
    )


KINDS = [
    Kind(
        LEADER_WORKER_SET,
        resolver_of(leader_worker_set),
        reads=_READS,
        children=[ChildRule(STATEFUL_SET), workloads_of(LEADER_WORKER_SET)],
        activity=activity,
        fails_together=True,
        replaces_pods=True,
        short_names=["lws"],
    )
]
