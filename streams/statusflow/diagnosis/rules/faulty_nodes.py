"""Blames the Node for a Pod's failure if the Node has a problem condition or has lost GPUs.

The rule ignores a failure or a loop that began before the Node's problem. It also ignores a failure that is clearly the
workload's own, such as an OOM kill or a known error in its log. A GPU problem explains only a Pod that requests a GPU.
A restarting device plugin removes all GPUs without harming any Pod, so the loss of all GPUs counts only after it has
lasted.
"""

import msgspec
from msgspec import structs

from statusflow.diagnosis.inputs import Join, Part, Related
from statusflow.diagnosis.references import POD_TO_NODE
from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules import logs
from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_fields import PodSpec, read_spec
from statusflow.kinds.children.pod_reasons import EVICTED_FOR_OWN_LIMIT, OUT_OF_MEMORY
from statusflow.kinds.conditions import Condition
from statusflow.kinds.declaration import NODE, POD, Reads
from statusflow.kinds.kubernetes import node_problems
from statusflow.kinds.kubernetes.node_problems import GpuCount, NodeStatus
from statusflow.kinds.quantities import gpus_in, is_gpu_slice
from statusflow.model.reasons import Fault, NextStep, Rank, Reason
from statusflow.model.texts import clip
from statusflow.model.wire import CauseSubject

NODE_FAULTY = Reason(
    "NodeFaulty",
    Rank.CULPRIT,
    Fault.INFRASTRUCTURE,
    "The Pod failed on a Node that has a problem condition, or that has lost GPUs.",
    advice=(
        "Cordon the Node so that no more Pods fail there, and have it repaired. Then rerun the job if it has failed."
    ),
    next_step=NextStep.NODE,
    noticed_after=30,  # a peer may notice the fault before the affected Pod exits
)

# A monitor polls the hardware, so it may report a fault after the container has died of it.
_REPORTED_WITHIN_SECONDS = 120
_RESTART_SECONDS = 300
"""How long a device plugin may take to restart. A join sees no settings, so this is not `gpus_lost_after`."""
_PROBLEM_BYTES = 300


class Problem(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    since: float | None = None
    is_of_gpus: bool = False
    beside: "Problem | None" = None
    """If this is a GPU problem, the Node's first other problem. That one also explains Pods without GPUs."""


class Gpus(msgspec.Struct, frozen=True, omit_defaults=True):
    count: GpuCount
    labels: dict[str, str] = {}
    """The Node's labels, which are kept only while it lacks GPUs."""
    has_lasted: bool = False
    """An update of the Node has shown that it lacks GPUs for longer than a device plugin takes to restart."""


class WantsGpus(msgspec.Struct, frozen=True):
    pass


def _read_problem(event: WatchEvent) -> Problem | None:
    return _first_problem(node_problems.read_status(event.status).conditions)


def _first_problem(conditions: list[Condition]) -> Problem | None:
    if not (condition := node_problems.problem_in(conditions)):
        return None
    said = clip(condition.message or condition.reason, _PROBLEM_BYTES)
    text = f"has the condition {condition.type}={condition.status}" + (f" ({said})" if said else "")
    if not node_problems.is_about_gpus(condition.type):
        return Problem(text, condition.since)
    others = [one for one in conditions if not node_problems.is_about_gpus(one.type)]
    return Problem(text, condition.since, is_of_gpus=True, beside=_first_problem(others))


def _read_gpus(event: WatchEvent) -> Gpus:
    return Gpus(node_problems.count_gpus(event, node_problems.read_status(event.status)), event.metadata.labels)


def _following(gpus: Gpus, earlier: Gpus | None, time: float) -> Gpus:
    count = gpus.count.following(earlier.count if earlier else None, time)
    return Gpus(count, gpus.labels, time - (count.since or 0) >= _RESTART_SECONDS) if count.is_short else Gpus(count)


def _read_pod(event: WatchEvent) -> WantsGpus | None:
    spec = read_spec(event)
    limits = (container.resources.limits for container in spec.containers + spec.init_containers if container.resources)
    has_limit = any(gpus_in(one) or any(map(is_gpu_slice, one)) for one in limits)
    return WantsGpus() if spec.resource_claims or has_limit else None


PROBLEM = Part("node problem", [NODE], Problem, _read_problem, Reads(status=[NodeStatus]))
GPUS: Part[Gpus] = Part(
    "node gpus",
    [NODE],
    Gpus,
    _read_gpus,
    Reads(status=[NodeStatus]),
    following=_following,
    is_news=lambda gpus: gpus.count.is_short,
    key=lambda _, gpus: gpus.count.resource if gpus.count.is_short else None,
)
WANTS_GPUS = Part(
    "wants gpus", [POD], WantsGpus, _read_pod, Reads(spec=[PodSpec]), only_for=lambda pod: pod.causes or pod.crash
)


def _join(pod: PodFacts, related: Related) -> None:
    if node := next(related.follow(POD_TO_NODE), None):
        problem, gpus = PROBLEM.of(node.facts), GPUS.of(node.facts)
        if problem or (gpus and gpus.count.is_short):
            pod.amend(lambda finding: _on_faulty_node(finding, pod, problem, gpus))


def _lack_of_gpus(gpus: Gpus | None, failed_at: float) -> Problem | None:
    if not (gpus and gpus.count.is_short):
        return None
    if not (gpus.count.allocatable or gpus.has_lasted or failed_at - (gpus.count.since or 0) >= _RESTART_SECONDS):
        return None
    return Problem(f"has lost GPUs ({gpus.count.text})", gpus.count.since, is_of_gpus=True)


def _on_faulty_node(failure: Finding, pod: PodFacts, first: Problem | None, gpus: Gpus | None) -> Finding:
    if failure.ending is not Ending.FAILURE or _is_workloads_fault(failure):
        return failure
    is_last_of_loop = pod.crash and pod.crash.time == failure.time
    began = (pod.restarts.alike_since if pod.restarts and is_last_of_loop else None) or failure.time or 0
    for problem in filter(None, (first, first and first.beside, _lack_of_gpus(gpus, failure.time or 0))):
        is_in_time = (problem.since or 0) - _REPORTED_WITHIN_SECONDS <= began
        if is_in_time and (WANTS_GPUS.of(pod) or not problem.is_of_gpus):
            message = f"Node {pod.node} {problem.text}, and the Pod failed there: {failure.message}"
            word, subject = failure.word or failure.code, CauseSubject(NODE[1], pod.node)
            return structs.replace(failure, code=NODE_FAULTY.code, word=word, message=message, subject=subject)
    return failure


def _is_workloads_fault(failure: Finding) -> bool:
    return failure.has_own_error or failure.code in (OUT_OF_MEMORY.code, EVICTED_FOR_OWN_LIMIT.code)


RULE: Rule[None] = Rule(
    "faulty nodes",
    reads=[PROBLEM, GPUS, WANTS_GPUS],
    follows=[POD_TO_NODE],
    joins=[Join(PodFacts, _join)],
    after=[logs.RULE],
)
