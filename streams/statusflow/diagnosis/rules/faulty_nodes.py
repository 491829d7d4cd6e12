"""A failure on a Node that has a problem condition, or has lost GPUs, names that Node first.

The rule is quiet about a failure from before the problem, and about one that is plainly the workload's own: an OOM
kill, or a known error in its log. A problem of the GPUs explains only a Pod that asks for one.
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
from statusflow.kinds.declaration import NODE, POD, Reads
from statusflow.kinds.kubernetes import node_problems
from statusflow.kinds.kubernetes.node_problems import GpuCount, NodeStatus
from statusflow.kinds.quantities import gpus_in
from statusflow.model.reasons import Fault, NextStep, Rank, Reason
from statusflow.model.texts import clip
from statusflow.model.wire import CauseSubject

NODE_FAULTY = Reason(
    "NodeFaulty",
    Rank.CULPRIT,
    Fault.INFRASTRUCTURE,
    "The Pod failed on a Node that has a problem condition, or that has lost GPUs.",
    next_step=NextStep.NODE,
    noticed_after=30,  # a peer may notice the fault before the Pod that has it exits
)

# A monitor polls the hardware, so it may report a fault after the container has died of it.
_REPORTED_WITHIN_SECONDS = 120
_PROBLEM_BYTES = 300


class Problem(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    since: float | None = None
    is_of_gpus: bool = False


class Gpus(msgspec.Struct, frozen=True, omit_defaults=True):
    count: GpuCount
    labels: dict[str, str] = {}
    """They are kept only while the Node lacks GPUs."""


class WantsGpus(msgspec.Struct, frozen=True):
    pass


def _read_problem(event: WatchEvent) -> Problem | None:
    if not (condition := node_problems.problem_in(node_problems.read_status(event.status).conditions)):
        return None
    said = clip(condition.message or condition.reason, _PROBLEM_BYTES)
    text = f"has the condition {condition.type}={condition.status}" + (f" ({said})" if said else "")
    return Problem(text, condition.since, bool(node_problems.is_about_gpus(condition.type)))


def _read_gpus(event: WatchEvent) -> Gpus:
    return Gpus(node_problems.count_gpus(event, node_problems.read_status(event.status)), event.metadata.labels)


def _following(gpus: Gpus, earlier: Gpus | None, time: float) -> Gpus:
    count = gpus.count.following(earlier.count if earlier else None, time)
    return Gpus(count, gpus.labels if count.is_short else {})


def _read_pod(event: WatchEvent) -> WantsGpus | None:
    spec = read_spec(event)
    limits = (container.resources.limits for container in spec.containers + spec.init_containers if container.resources)
    return WantsGpus() if spec.resource_claims or any(map(gpus_in, limits)) else None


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
    for node in related.follow(POD_TO_NODE):
        problems = [PROBLEM.of(node.facts), _lack_of_gpus(GPUS.of(node.facts))]
        if fitting := [one for one in problems if one and (WANTS_GPUS.of(pod) or not one.is_of_gpus)]:
            pod.amend(lambda finding: _on_faulty_node(finding, pod.node, fitting))


def _lack_of_gpus(gpus: Gpus | None) -> Problem | None:
    if not (gpus and gpus.count.is_short):
        return None
    return Problem(f"has lost GPUs ({gpus.count.text})", gpus.count.since, is_of_gpus=True)


def _on_faulty_node(failure: Finding, node: str, problems: list[Problem]) -> Finding:
    if failure.ending is not Ending.FAILURE or _is_its_own(failure):
        return failure
    for problem in problems:
        if (problem.since or 0) - _REPORTED_WITHIN_SECONDS <= (failure.time or 0):
            message = f"Node {node} {problem.text}, and the Pod failed there: {failure.message}"
            word, subject = failure.word or failure.code, CauseSubject(NODE[1], node)
            return structs.replace(failure, code=NODE_FAULTY.code, word=word, message=message, subject=subject)
    return failure


def _is_its_own(failure: Finding) -> bool:
    error = failure.error
    is_known = error is not None and error.fault == Fault.WORKLOAD and not error.follows_peer
    return is_known or failure.code in (OUT_OF_MEMORY.code, EVICTED_FOR_OWN_LIMIT.code)


RULE: Rule[None] = Rule(
    "faulty nodes",
    reads=[PROBLEM, GPUS, WANTS_GPUS],
    follows=[POD_TO_NODE],
    joins=[Join(PodFacts, _join)],
    after=[logs.RULE],
)
