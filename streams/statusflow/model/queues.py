"""The queue that a root waits in, as `why` and the API give it."""

from typing import Literal

from pydantic import AwareDatetime

from statusflow.model.messages import Message


class QuotaHolder(Message):
    """A workload that holds some of what the root waits for."""

    id: str
    kind: str
    namespace: str
    name: str
    team: str | None
    gpus: int
    """The GPUs that Kueue has reserved for it. Without Kueue, the GPUs that its running Pods hold."""
    since: AwareDatetime
    """When Kueue reserved its quota. Without Kueue, when it got its present status."""


class OtherHolders(Message):
    """The sum of the holders that are not listed."""

    workloads: int
    gpus: int


class Queue(Message):
    kind: Literal["LocalQueue", "Queue", "ResourceQuota", "PodGroup"]
    """Kueue's LocalQueue, Volcano's Queue, a ResourceQuota, or a gang of scheduler-plugins, which has no queue."""
    name: str
    cluster_queue: str | None = None
    """The ClusterQueue behind a LocalQueue, if it is known."""
    place: int | None = None
    """The root's place in that ClusterQueue, from 1, if it is known."""
    holders: list[QuotaHolder] | None = None
    """Up to 50 holders that the reader may see, with the most GPUs first. Null if the holders are unknown."""
    others: OtherHolders = OtherHolders(workloads=0, gpus=0)


class Waiting(Message):
    """Where a root waits, and what holds the quota."""

    queue: Queue | None
    """Null if the root is not waiting in a queue."""
