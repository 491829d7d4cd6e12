"""How a JobSet behaves. Its verdict and its Pods' label come from a shipped rule."""

from statusflow.envelopes.events import WatchEvent
from statusflow.envelopes.lenient import Fields, Int, Reader
from statusflow.resolvers.activity import Activity
from statusflow.resolvers.kinds import JOB, ChildRule, Kind, Reads

JOB_SET = ("jobset.x-k8s.io", "JobSet")


class _Jobs(Fields):
    active: Int = 0
    ready: Int = 0


class _Status(Fields):
    replicated_jobs_status: list[_Jobs] = []


_status = Reader(_Status)
_READS = Reads(status=[_Status])


def activity(event: WatchEvent) -> Activity:
    counts = _status(event.status).replicated_jobs_status
    return Activity(idle=bool(counts) and not any(jobs.active or jobs.ready for jobs in counts))


KINDS = [
    Kind(
        JOB_SET,
        reads=_READS,
        children=[ChildRule(JOB)],
        activity=activity,
        is_job=True,
        fails_together=True,
        replaces_pods=True,
    )
]
