"""Reports an unfinished Pod on a Node that is no longer ready. Its root is Degraded until the Pod is replaced.

The root does not become Degraded for a Pod that was already being deleted, as in a drain, or for a Pod that was
scheduled on a Node that was not ready yet. For a DaemonSet's Pod or a static Pod, only the Node's own record reports
the loss.
"""

from enum import IntEnum

import msgspec

from statusflow.diagnosis.inputs import Join, Part, Related
from statusflow.diagnosis.pod_sums import STARTED_PODS, SUCCEEDED_PODS
from statusflow.diagnosis.references import POD_TO_NODE
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext, RuleState
from statusflow.diagnosis.rules import evictions, faulty_nodes, scale_ups
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.indexes import Index, Span, Sum
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import NODE, Reads
from statusflow.kinds.kubernetes.node import pool_and_zone
from statusflow.model.health import Health
from statusflow.model.reasons import Fault, Rank, Reason
from statusflow.model.wire import CauseSubject

NODE_NOT_READY = Reason(
    "NodeNotReady",
    Rank.CULPRIT,
    Fault.INFRASTRUCTURE,
    "The Pod's Node is not ready, or its kubelet has stopped reporting.",
    advice=(
        "Check the machine, its network and its kubelet. "
        "If the machine is gone, delete the Node so that its Pods are replaced."
    ),
    is_loss_of_node=True,
    noticed_after=50,  # the node controller's grace period
)

# The Pod's own condition may change up to this long after the node controller's Event.
_SLACK_SECONDS = 30


class _NodeStatus(Fields):
    conditions: list[Condition] = []


class UnreadyNode(msgspec.Struct, frozen=True, omit_defaults=True):
    since: float | None = None
    why: str = ""
    pool: str | None = None
    zone: str | None = None


_node_status = Reader(_NodeStatus)


def _read_node(event: WatchEvent) -> UnreadyNode | None:
    """Also reads a deleted Node, because its Pods outlast it and the jobs that it took down still need a cause."""
    ready, labels = find(_node_status(event.status).conditions, "Ready"), event.metadata.labels
    if not ready or ready.status == "True":
        return None
    return UnreadyNode(ready.since, ready.message or ready.reason, *pool_and_zone(labels))


UNREADY = Part("unready node", [NODE], UnreadyNode, _read_node, Reads(status=[_NodeStatus]))


def _join(pod: PodFacts, related: Related) -> None:
    """Makes the loss the Pod's first cause. Later disruptions, such as the Pod's eviction, are only consequences."""
    if not (loss := _loss(pod, related)):
        return

    def follows(finding: Finding) -> bool:
        return finding.ending is Ending.DISRUPTION and (finding.time or 0) >= (loss.time or 0)

    own = tuple(finding for finding in pod.last_causes if not follows(finding))
    if pod.belongs_to_node:
        pod.causes, pod.kept, pod.is_excused = (own if pod.causes else ()), (), pod.is_unfinished
        if pod.unready and loss.time and (pod.unready.since or 0) >= loss.time and not pod.unready.has_served:
            pod.broken, pod.restarts = False, None  # it may crash until the Node has its network and its drivers
    elif pod.is_unfinished:
        was_leaving = pod.deletion is not None and pod.deletion.began < (loss.time or 0)
        pod.causes, pod.kept = (loss, *(own if pod.causes else ())), ()
        pod.lost_at = None if was_leaving or _came_later(pod, loss) else loss.time or 0
    elif own != pod.last_causes:
        pod.causes, pod.kept = ((loss, *own), ()) if pod.causes else ((), (loss, *own))
    # There is no kubelet to stop the Pod, so it is expected to stay Terminating.
    pod.deletion = pod.lingering = None


def _loss(pod: PodFacts, related: Related) -> Finding | None:
    message = f"Node {pod.node} is not ready"
    for node in related.follow(POD_TO_NODE):
        if not (unready := UNREADY.of(node.facts)):
            return None
        subject = CauseSubject(NODE[1], pod.node, unready.pool, unready.zone)
        return _finding(f"{message}: {unready.why}" if unready.why else message, unready.since, subject)

    # If the Node is not in the input, use the Pod's own Event, unless the Pod has been ready again since then.
    for event in related.events:
        if event.reason != NODE_NOT_READY.code or not pod.unready:
            continue
        if (pod.unready.since or 0) <= (event.last or 0) + _SLACK_SECONDS:
            if not pod.node:
                return _finding(event.message, pod.unready.since, None)
            return _finding(message, pod.unready.since, CauseSubject(NODE[1], pod.node))
    return None


def _finding(message: str, time: float | None, subject: CauseSubject | None) -> Finding:
    return Finding(NODE_NOT_READY.code, message, time=time, ending=Ending.DISRUPTION, subject=subject)


def _came_later(pod: PodFacts, loss: Finding) -> bool:
    """Returns whether the Pod was scheduled after the Node became unready, as on a Node that is still joining."""
    unready = pod.unready
    return bool(unready and pod.phase == "Pending" and loss.time and (unready.since or 0) > loss.time)


LOST = Index(PodFacts, lambda pod: None if pod.lost_at is None else -pod.lost_at, code=lambda _: NODE_NOT_READY.code)
"""The latest loss comes first."""
LOST_CAUSES = Sum(PodFacts, lambda pod: 0 if pod.lost_at is None else len(pod.causes))
UNEVICTED = Sum(PodFacts, lambda pod: pod.lost_at is not None and not pod.leaving)
EXCUSED = Sum(PodFacts, lambda pod: pod.is_excused)


class Replacement(IntEnum):
    """How far a root has recovered from the loss of its Pods."""

    OPEN = 0
    SUCCESSOR_READY = 1
    REPLACED = 2


class Losses(RuleState):
    replacement: Replacement = Replacement.OPEN
    of_failure: tuple[Finding, ...] = ()
    """The losses that failed the job. They are kept because the Node may return, or its Pods may be deleted."""


def evaluate(context: RuleContext[Losses]) -> Opinion:
    state, children = context.state, context.children
    if not (children.has(LOST) or children.has(EXCUSED) or state.of_failure):
        state.replacement = Replacement.OPEN
        return NO_OPINION

    lacks_lost_pods = _lacks_lost_pods(context)
    causes = [finding for child in children.firsts(LOST) for finding in child.with_origin(*child.facts.causes)]
    unlisted, blamed = children.total(LOST_CAUSES) - len(causes), [Span(LOST)]
    if context.verdict.health is Health.FAILED:
        if state.replacement is Replacement.REPLACED:
            return Opinion(past=causes, unlisted=unlisted, blamed=blamed)
        losses = tuple(finding for finding in causes if finding.code == NODE_NOT_READY.code)
        state.of_failure = max(losses, state.of_failure, key=len)
        return Opinion(causes=[*causes, *state.of_failure], unlisted=unlisted, blamed=blamed)

    state.of_failure = ()
    # The Node's own record reports the loss once, instead of every DaemonSet reporting it.
    is_excused = children.total(EXCUSED) >= max(context.root.activity.unready_replicas or 0, 1)
    if state.replacement is Replacement.REPLACED:
        return Opinion(is_excused=is_excused)
    health = Health.DEGRADED if lacks_lost_pods else None
    return Opinion(health=health, causes=causes, unlisted=unlisted, blamed=blamed, is_excused=is_excused)


def _lacks_lost_pods(context: RuleContext[Losses]) -> bool:
    """Returns whether the root still lacks the Pods that it lost.

    Lost Pods stay Terminating until their Node returns, which may be never. They stop counting once they are replaced.
    """
    state, unready = context.state, context.root.activity.unready_replicas
    latest = context.children.first(LOST)
    if not latest or context.children.has(UNEVICTED):
        state.replacement = Replacement.OPEN
        return latest is not None and (context.fails_together or unready != 0)

    lost_at = latest.facts.lost_at
    if unready == 0 and context.root_time >= lost_at:
        state.replacement = Replacement.REPLACED  # or the root was scaled down, and needs no replacement
    if state.replacement is Replacement.OPEN and _has_successor(context, lost_at):
        state.replacement = Replacement.SUCCESSOR_READY
    if state.replacement is Replacement.SUCCESSOR_READY and not unready:
        state.replacement = Replacement.REPLACED
    return state.replacement is not Replacement.REPLACED and unready != 0


def _has_successor(context: RuleContext[Losses], lost_at: float) -> bool:
    newer = (change.after for change in context.changes if (change.child.created or 0) >= lost_at)
    return any(pod and (pod.is_serving or pod.phase == "Succeeded") for pod in newer)


RULE = Rule(
    "lost nodes",
    evaluate,
    reads=[UNREADY],
    follows=[POD_TO_NODE],
    joins=[Join(PodFacts, _join)],
    watches=[LOST, EXCUSED],
    consults=[LOST_CAUSES, UNEVICTED, STARTED_PODS, SUCCEEDED_PODS],
    state=Losses,
    after=[evictions.RULE, faulty_nodes.RULE, scale_ups.RULE],
)
