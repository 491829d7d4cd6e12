"""What a workload's own spec and status say about its Pods, in terms that every kind shares."""

import msgspec


class Activity(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """This struct is stored by field name. None always means that the object does not report the value."""

    wants_to_serve: bool = False
    """The workload is long-running and wants replicas, so it can have an outage."""
    serving: bool | None = None
    """At least one replica is ready."""
    pods_decide: bool = False
    """`serving` is only a hint. If the workload's Pods are known, it serves while one of them is ready."""
    front_serving: bool | None = None
    """Whether the component that every request passes through is ready. None if there is no such component."""
    rolling: bool = False
    """The workload is replacing its Pods with those of a new spec."""
    ready_replicas: int | None = None
    updated_replicas: int = 0
    """While the workload is `rolling`, the number of replicas that have the new spec."""
    unready_replicas: int | None = None
    """The number of wanted replicas that are not ready."""
    lacks_pods: bool | None = None
    """The workload has not created all the Pods that it wants. None if it does not create Pods directly."""
    created_pods: int = 0
    """While the workload lacks Pods, the number that it has."""
    retries: int | None = None
    """The number of failed Pods that a job replaces before the job fails."""
    idle: bool = False
    """A job's status shows nothing running."""
    paused: bool = False
    """The workload waits on purpose, as for an approval, a lock or an analysis. Its Pods may keep running."""
    scheduled_at: float | None = None
    """When a schedule's last run was due."""
    succeeded_at: float | None = None
    """When a schedule's run last succeeded."""
    fails_together: bool = False
    """Like `Kind.fails_together`, for a kind where that depends on the object's spec."""


def replicated(
    wanted: int,
    ready: int,
    *,
    rolling: bool = False,
    updated: int = 0,
    paused: bool = False,
    created: int | None = None,
) -> Activity:
    """Returns the activity of a long-running kind with replica counts. Pass `created` if it creates Pods directly."""
    return Activity(
        wants_to_serve=wanted > 0,
        serving=ready > 0,
        rolling=rolling,
        paused=paused,
        ready_replicas=ready,
        updated_replicas=updated if rolling else 0,
        unready_replicas=max(wanted - ready, 0),
        lacks_pods=None if created is None else created < wanted,
        created_pods=created if created and created < wanted else 0,
    )
