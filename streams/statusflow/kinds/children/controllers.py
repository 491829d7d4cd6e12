"""The facts that controllers, queues and gang schedulers give to a root of any kind."""

from typing import ClassVar, Self

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.children.indexes import index_where
from statusflow.kinds.children.refusals import refusal
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import Reads
from statusflow.model.reasons import Fault, Rank, Reason

QUEUED = Reason(
    "Queued",
    Rank.CULPRIT,
    Fault.CHOICE,
    "A queue has not admitted the job yet, or has evicted it.",
    advice=(
        "Wait for the job's turn. If that takes too long, see what is using the queue's quota. "
        "A deactivated Workload waits until someone activates it."
    ),
)
REQUEUED = Reason(
    "Requeued",
    Rank.OUT_OF_MEMORY,
    Fault.CHOICE,
    "A queue evicted the job and cannot admit it again yet.",
    advice="Wait for quota to become free. If the job is preempted often, give it a higher priority.",
)
GANG_WAITS = Reason(
    "GangWaiting",
    Rank.CULPRIT,
    Fault.INFRASTRUCTURE,
    "A gang scheduler cannot place all of the job's Pods at once.",
    advice="Check whether the queue and the Nodes have room for the whole gang. Free some, or make the job smaller.",
)


class ControllerFacts(ChildFacts, tag="controller"):
    """The facts of a controller.

    Only it can report that a quota or a webhook refused a Pod, as that Pod never exists.
    """

    lacks_pods: bool = False
    since: float | None = None
    """When the controller began to lack Pods. None if that was before it was first seen."""
    created_pods: int = 0
    """While the controller lacks Pods, the number that it has."""
    grew_at: float | None = None
    """When the controller last gained a Pod and still lacked others."""

    rises: ClassVar[bool] = True
    is_listed: ClassVar[bool] = False

    def following(self, earlier: Self, time: float) -> Self:
        if self.lacks_pods:
            self.since = earlier.since if earlier.lacks_pods else time
            self.grew_at = time if self.created_pods > earlier.created_pods else earlier.grew_at
        return self


class _Spec(Fields):
    replicas: Int = 1


class _Status(Fields):
    replicas: Int = 0
    conditions: list[Condition] = []


_spec = Reader(_Spec)
_status = Reader(_Status)
READS = Reads(spec=[_Spec], status=[_Status])


class ReplicaSetFacts(ControllerFacts, tag="replicaset"):
    is_listed: ClassVar[bool] = True

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        status = _status(event.status)
        facts = cls(lacks_pods=status.replicas < _spec(event.spec).replicas)
        if failure := find(status.conditions, "ReplicaFailure", "True"):
            facts.causes = (refusal(failure.reason or failure.type, failure.message, failure.since),)
        return facts


REFUSED_REPLICA_SETS = index_where(ReplicaSetFacts, lambda facts: facts.causes)


class SchedulerFacts(ChildFacts):
    """The base class for the facts that a queue or a gang scheduler gives to a waiting job.

    Subclasses add a tag and `read`. The facts have no causes once the job is admitted.
    """

    rises: ClassVar[bool] = True
    is_listed: ClassVar[bool] = False
