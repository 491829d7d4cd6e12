"""How a LeaderWorkerSet behaves. Its verdict and its Pods' label come from a shipped rule."""

from statusflow.envelopes.events import WatchEvent
from statusflow.envelopes.lenient import Fields, Int, Reader
from statusflow.resolvers import kueue
from statusflow.resolvers.activity import Activity, replicated
from statusflow.resolvers.conditions import Condition, find
from statusflow.resolvers.kinds import ChildRule, Kind, Reads

LEADER_WORKER_SET = ("leaderworkerset.x-k8s.io", "LeaderWorkerSet")


class _Spec(Fields):
    replicas: Int = 1


class _Status(Fields):
    conditions: list[Condition] = []
    ready_replicas: Int = 0


_spec = Reader(_Spec)
_status = Reader(_Status)
_READS = Reads(spec=[_Spec], status=[_Status])


def activity(event: WatchEvent) -> Activity:
    """A replica is a whole group, so one ready Pod does not show that it serves."""
    status = _status(event.status)
    rolling = any(find(status.conditions, type, "True") for type in ("UpdateInProgress", "UpgradeInProgress"))
    return replicated(_spec(event.spec).replicas, status.ready_replicas, rolling=rolling)


KINDS = [
    Kind(
        LEADER_WORKER_SET,
        reads=_READS,
        children=[ChildRule(("apps", "StatefulSet")), kueue.workloads_of(LEADER_WORKER_SET)],
        activity=activity,
        fails_together=True,
        replaces_pods=True,
        short_names=["lws"],
    )
]
