"""Reports a job that still says it is running after its driver, master or submitter has ended. It will never finish.

The rule waits for `mismatch_after`, and is quiet while another attempt of the leader runs. Ray's submitter can end
early on purpose, so it counts only if it failed, or if the head had crashed before it ended.
"""

import msgspec

from statusflow.diagnosis.inputs import Part
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index, Sum, index_where
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_fields import FINISHED, PodSpec, PodStatus, read_pod, read_spec
from statusflow.kinds.declaration import POD, Reads
from statusflow.model.health import Health
from statusflow.model.reasons import Fault, Rank, Reason
from statusflow.model.times import parse_time

LEADER_ENDED = Reason(
    "LeaderEnded",
    Rank.POD_FAILED,
    Fault.INFRASTRUCTURE,
    "The job's driver or master has ended, but its operator still says that the job runs.",
    advice="Check that the job's operator is running.",
)

_SUBMITTER = "submitter"
_ROLE_LABELS = (("spark-role", "driver"), ("training.kubeflow.org/job-role", "master"))


class Leader(msgspec.Struct, frozen=True, omit_defaults=True):
    role: str
    ended_at: float | None = None


class Head(msgspec.Struct, frozen=True):
    pass


def _read_leader(event: WatchEvent) -> Leader | None:
    if not (role := _role_of(event)):
        return None
    exits = (container.state.terminated for container in read_pod(event).status.container_statuses)
    return Leader(role, max((parse_time(exit.finished_at or "") or 0 for exit in exits if exit), default=None))


def _role_of(event: WatchEvent) -> str | None:
    for label, role in _ROLE_LABELS:
        if event.metadata.labels.get(label) == role:
            return role
    containers = read_spec(event).containers
    return _SUBMITTER if containers and containers[0].name == "ray-job-submitter" else None


def _read_head(event: WatchEvent) -> Head | None:
    return Head() if event.metadata.labels.get("ray.io/node-type") == "head" else None


LEADER = Part("leader", [POD], Leader, _read_leader, Reads(spec=[PodSpec], status=[PodStatus]))
HEAD = Part("ray head", [POD], Head, _read_head, Reads(), only_for=lambda pod: pod.crash)


def _latest_end_first(pod: PodFacts) -> float | None:
    leader = LEADER.of(pod)
    return -leader.ended_at if leader and leader.ended_at and pod.phase in FINISHED and not pod.leaving else None


ENDED = Index(PodFacts, _latest_end_first)
LIVE = Sum(PodFacts, lambda pod: pod.is_live and LEADER.of(pod) is not None)
CRASHED_HEADS = index_where(PodFacts, lambda pod: pod.last_crash and HEAD.of(pod))


def evaluate(context: RuleContext[None]) -> Opinion:
    children, verdict, pod = context.children, context.verdict, context.children.first(ENDED)
    says_it_runs = context.kind.is_job and (verdict.is_at_work or verdict.health is Health.HEALTHY)
    if not (pod and says_it_runs and (leader := LEADER.of(pod.facts)) and leader.ended_at) or children.has(LIVE):
        return NO_OPINION
    head = children.first(CRASHED_HEADS)
    if head and (head.facts.crash.time or 0) <= leader.ended_at:
        leading = head.with_origin(head.facts.crash)
    elif pod.facts.causes or leader.role == _SUBMITTER:
        leading = pod.with_origin(*pod.facts.causes)
    else:
        message = f"The {leader.role} has ended, but the job still says that it runs"
        leading = pod.with_origin(Finding(LEADER_ENDED.code, message, time=leader.ended_at, hint=LEADER_ENDED.advice))
    if not (leading and context.clock.has_lasted(leader.ended_at, context.durations.mismatch_after)):
        return NO_OPINION
    return Opinion(health=Health.DEGRADED, since=leader.ended_at, leading=leading)


RULE = Rule("dead leaders", evaluate, reads=[LEADER, HEAD], watches=[ENDED], consults=[LIVE.is_zero, CRASHED_HEADS])
