"""Does not count it as a crash loop when a job's container exits because it cannot reach a peer yet.

An MPI launcher is designed to fail until its workers' names resolve. Only the log distinguishes such an exit from a
real failure, so the rule needs the log. It applies only to the first five minutes of a Pod that runs to completion.
"""

import msgspec
from msgspec import structs

from statusflow.diagnosis.inputs import Join, Part, Related
from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules import logs
from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_fields import PodSpec, read_spec
from statusflow.kinds.declaration import POD, Reads
from statusflow.model.times import parse_time

_START_SECONDS = 300
_UNREACHABLE = ("HostNotFound", "ConnectionRefused", "RendezvousTimeout")


class JobPod(msgspec.Struct, frozen=True):
    created: float


def _read(event: WatchEvent) -> JobPod | None:
    created = parse_time(event.metadata.creation_timestamp)
    return JobPod(created) if created and not read_spec(event).always_restarts else None


JOB_POD = Part("job pod", [POD], JobPod, _read, Reads(spec=[PodSpec]), only_for=lambda pod: pod.crash)


def _join(pod: PodFacts, related: Related) -> None:
    crash, job_pod = pod.crash, JOB_POD.of(pod)
    if not (crash and crash.error and job_pod and pod.restarts and pod.is_live):
        return
    if crash.error.signature in _UNREACHABLE and (crash.time or 0) - job_pod.created <= _START_SECONDS:
        pod.restarts = structs.replace(pod.restarts, failures=1)
        pod.broken = pod.broken and any(finding.container != crash.container for finding in pod.causes)


RULE: Rule[None] = Rule("late peers", reads=[JOB_POD], joins=[Join(PodFacts, _join)], after=[logs.RULE])
