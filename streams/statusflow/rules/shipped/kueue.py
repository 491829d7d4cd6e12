"""The verdict for Kueue's Workload."""

from statusflow.envelopes.events import WatchEvent
from statusflow.envelopes.lenient import Fields, Reader
from statusflow.model.health import Health
from statusflow.resolvers.base import Verdict
from statusflow.resolvers.conditions import Condition, find
from statusflow.resolvers.core.words import degraded, healthy, not_observed, progressing, suspended
from statusflow.resolvers.kinds import Reads
from statusflow.rules.shipped.status import Status

# Early releases say JobFinished for either end. Nothing has failed in a slice that a larger one replaces, or in a
# Workload whose owner was deleted.
_GOOD_ENDS = ("Succeeded", "JobFinished", "WorkloadSliceReplaced", "OwnerNotFound")


class _Spec(Fields):
    active: bool = True


_spec = Reader(_Spec)
_status = Reader(Status)
READS = Reads(spec=[_Spec], status=[Status])


def workload(event: WatchEvent) -> Verdict:
    status = _status(event.status)
    finished = find(status.conditions, "Finished", "True")
    evicted = find(status.conditions, "Evicted", "True")
    quota = find(status.conditions, "QuotaReserved") or Condition()
    message = (finished or evicted or quota).message

    if not _spec(event.spec).active and not finished:
        return suspended("Deactivated", message)
    if status.is_outdated(event):
        return not_observed(event.metadata.generation)
    if finished and finished.reason in _GOOD_ENDS:
        return healthy(finished.reason, message, health=Health.SUCCEEDED)
    if finished:
        return degraded(finished.reason or "Failed", message, health=Health.FAILED)
    # An evicted Workload stays Admitted until its Pods are gone. It then queues again, so it has not failed.
    if evicted:
        return progressing(evicted.reason or "InProgress", message)
    if find(status.conditions, "Admitted", "True"):
        return healthy("Admitted", message)
    if quota.status == "True":
        return progressing("AwaitingAdmissionChecks", message)
    return progressing(quota.reason or "Pending", message)
