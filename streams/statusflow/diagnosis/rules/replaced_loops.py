"""Keeps a service Degraded after its crash-looping Pod is deleted, until the replacement has run long enough.

Deleting the Pod fixes nothing. The loop ends early if a Pod of another revision appears, or if the root needs no
replacement.
"""

from msgspec import structs

from statusflow.diagnosis.pod_sums import PENDING_PODS, STARTED_PODS
from statusflow.diagnosis.rule import NO_OPINION, Opinion, PodChange, Rule, RuleContext, RuleState
from statusflow.diagnosis.rules import departures
from statusflow.diagnosis.rules.crashes import CRASHED
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.pod_exits import as_loop
from statusflow.model.health import Health


class ReplacedLoop(RuleState):
    finding: Finding | None = None
    left_at: float = 0
    proof_seconds: int = 0
    replacement: str = ""
    """The uid of the replacement Pod."""
    well_since: float | None = None
    """Since when the replacement has served without a crash."""


def evaluate(context: RuleContext[ReplacedLoop]) -> Opinion:
    for change in context.changes:
        if loop := _deleted_loop(context, change):
            context.state = loop
        elif context.state.finding:
            _follow_replacement(context, context.state.finding, change)
    if not context.state.finding or _is_over(context):
        context.state = ReplacedLoop()
        return NO_OPINION
    return Opinion(health=Health.DEGRADED, last_resort=context.state.finding)


def _deleted_loop(context: RuleContext[ReplacedLoop], change: PodChange) -> ReplacedLoop | None:
    pod = change.before
    if not (pod and change.is_leaving and pod.revision and pod.crash and pod.restarts and pod.loops_at(context.now)):
        return None
    (finding,) = structs.replace(change.child, facts=pod).with_origin(as_loop(pod.crash))
    return ReplacedLoop(finding, context.now, round(pod.restarts.proof_seconds))


def _follow_replacement(context: RuleContext[ReplacedLoop], loop: Finding, change: PodChange) -> None:
    state, pod = context.state, change.after
    if not (state.replacement or change.before) and pod and pod.is_live:
        if loop.origin.is_of_other_revision(pod.revision):
            context.state = ReplacedLoop()
            return
        state.replacement = change.child.uid
    if change.child.uid != state.replacement:
        return
    if not pod or not pod.is_live or pod.has_looped:
        context.state = ReplacedLoop()  # if the replacement loops too, `crash_loops` reports it
    elif not pod.is_serving:
        state.well_since = None
    else:
        state.well_since = max(state.well_since or context.now, (pod.restarts and pod.restarts.well_since) or 0)


def _is_over(context: RuleContext[ReplacedLoop]) -> bool:
    state, activity = context.state, context.root.activity
    if not activity.wants_to_serve:
        return True
    if state.well_since is not None:
        return context.clock.has_lasted(state.well_since, state.proof_seconds)
    needs_none = not state.replacement and not activity.unready_replicas and context.root_time >= state.left_at
    return needs_none or context.clock.has_lasted(state.left_at, context.durations.restart_window)


RULE = Rule(
    "replaced loops",
    evaluate,
    watches=[CRASHED],
    consults=[PENDING_PODS, STARTED_PODS, departures.READY],
    state=ReplacedLoop,
)
