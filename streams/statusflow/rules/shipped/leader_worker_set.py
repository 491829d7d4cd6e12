"""The verdict for a LeaderWorkerSet. It has no condition for failure, so only its Pods can make it Degraded."""

from statusflow.envelopes.events import WatchEvent
from statusflow.envelopes.lenient import Fields, Int, Reader
from statusflow.resolvers.base import Verdict
from statusflow.resolvers.conditions import find
from statusflow.resolvers.core.words import healthy, not_observed, progressing
from statusflow.resolvers.kinds import Reads
from statusflow.rules.shipped.status import Status


class _Spec(Fields):
    replicas: Int = 1


class _Status(Status):
    ready_replicas: Int = 0


_spec = Reader(_Spec)
_status = Reader(_Status)
READS = Reads(spec=[_Spec], status=[_Status])


def leader_worker_set(event: WatchEvent) -> Verdict:
    status, wanted = _status(event.status), _spec(event.spec).replicas
    message = f"{status.ready_replicas} of {wanted} groups are ready"

    if status.is_outdated(event):
        return not_observed(event.metadata.generation)
    # Early releases say UpgradeInProgress.
    if any(find(status.conditions, type, "True") for type in ("UpdateInProgress", "UpgradeInProgress")):
        return progressing("Updating", message)
    if status.ready_replicas < wanted:
        return progressing("GroupsNotReady", message)
    return healthy("Available", message)
