"""What a workload's own spec and status say of its Pods, in terms that every kind shares."""

import msgspec


class Activity(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """It is stored by field name. None always means that the object does not tell."""

    wants_to_serve: bool = False
    """It is long-running and wants replicas, so it can have an outage."""
    serving: bool | None = None
    """A replica is ready."""
    pods_decide: bool = False
    """`serving` is only a hint: where its Pods are known, it serves while one of them is ready."""
    front_serving: bool | None = None
    """Whether the component through which every request passes is ready. None if it has no such component."""
    rolling: bool = False
    """It is replacing its Pods with those of a new spec."""
    ready_replicas: int | None = None
    updated_replicas: int = 0
    """While it is `rolling`, how many replicas are of the new spec."""
    unready_replicas: int | None = None
    """How many of the replicas that it wants are not ready."""
    lacks_pods: bool | None = None
    """It has yet to create some of the Pods that it wants. None if it does not create Pods itself."""
    created_pods: int = 0
    """While it lacks Pods, how many it has."""
    retries: int | None = None
    """Of a job: how many failed Pods it replaces before it fails itself."""
    idle: bool = False
    """Of a job: its status shows nothing at work."""
    paused: bool = False
    """It waits on purpose, as for an approval, a lock or an analysis, and its Pods may run on meanwhile."""
    scheduled_at: float | None = None
    """Of a schedule: when the last run was due."""
    succeeded_at: float | None = None
    """Of a schedule: when a run last succeeded."""
    fails_together: bool = False
    """For a kind of which only some objects do."""


def replicated(
    wanted: int,
    ready: int,
    *,
    rolling: bool = False,
    updated: int = 0,
    paused: bool = False,
    created: int | None = None,
) -> Activity:
    """Of a long-running kind that counts its replicas. `created` is for one that creates its Pods itself."""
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
