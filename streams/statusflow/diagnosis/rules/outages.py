"""Reports an outage when a root has been up, wants replicas and has none ready, unless it was stopped on purpose.

A first start and a start from zero are not outages, however slow they are. The rule also sets the record's `available`.
"""

from typing import Any

from statusflow.diagnosis.pod_sums import PENDING_PODS, STARTED_PODS
from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext, RuleState
from statusflow.diagnosis.rules import departures, errors, lost_nodes, retries
from statusflow.kinds.children.indexes import Sum
from statusflow.kinds.children.pod_facts import FrontPodFacts, PodFacts
from statusflow.model.health import Health
from statusflow.model.reasons import Rank, reason_for

# A root's counts reflect a Pod's change within this time, and an edit of a root deletes its Pods within this time.
_RELATED_SECONDS = 60
_SERVING, _NOT_SERVING = Opinion(available=True), Opinion(available=False)


def _became_unready(pod: PodFacts) -> bool:
    """Returns whether a serving Pod has lost its readiness although nobody asked it to stop."""
    return pod.unready is not None and pod.unready.has_served and pod.serves and not pod.leaving


SERVING = Sum(PodFacts, lambda pod: pod.serves and pod.is_serving, is_routine=True)
BECAME_UNREADY = Sum(PodFacts, _became_unready)
UNREADY_SERVERS = Sum(PodFacts, lambda pod: pod.unready is not None and not pod.unready.is_job and _became_unready(pod))
FRONT_SERVING = Sum(FrontPodFacts, lambda pod: pod.is_serving, is_routine=True)
FRONT_BECAME_UNREADY = Sum(
    FrontPodFacts, lambda pod: pod.unready is not None and pod.unready.has_served and not pod.leaving
)
MAY_HAVE_SERVED = Sum(PodFacts, lambda pod: pod.unready is not None and pod.unready.may_have_served)


class Outage(RuleState):
    has_been_up: bool = False
    down_since: float | None = None
    is_out: bool = False
    """The outage has lasted for `outage_after`. Only a ready replica ends it."""
    has_broken: bool = False
    """The root has been Degraded since it last served.

    It stays Degraded until it serves, even if the cause has gone.
    """
    generation: int | None = None
    edited_at: float | None = None
    empty_since: float | None = None
    """For a kind that is not built in, the time since which the root has had no Pod."""


def evaluate(context: RuleContext[Outage]) -> Opinion:
    state, root = context.state, context.root
    if not _should_serve(context):
        context.state = Outage()
        return NO_OPINION
    if state.generation not in (None, root.generation):
        state.edited_at = context.now
    state.generation = root.generation
    if serving := _is_serving(context):
        state.has_been_up, state.down_since, state.is_out, state.has_broken = True, None, False, False
        return _SERVING

    unready_at = _unready_before_first_sight(context) if state.down_since is None or not state.has_been_up else None
    has_been_up = state.has_been_up or unready_at is not None or context.kind.activity is None
    state.has_been_up = has_been_up and not _waits_only_for_nodes(context)
    if serving is None or not state.has_been_up:
        state.down_since, state.is_out, state.has_broken = None, False, False
        return NO_OPINION
    if state.down_since is None and context.now:
        state.down_since = min(unready_at or context.now, context.now)
        if root.activity.rolling:
            state.edited_at = context.now
    state.has_broken = state.has_broken or context.health is Health.DEGRADED
    if root.is_terminating:
        state.is_out = state.has_broken = False
    elif state.down_since and not state.is_out and not _is_down_on_purpose(context, state.down_since):
        state.is_out = context.clock.has_lasted(state.down_since, context.durations.outage_after)
    if not is_out(context, state):
        return _NOT_SERVING
    return Opinion(
        health=Health.DEGRADED, since=state.down_since, available=False, over_before=over_before(context, state)
    )


def is_out(context: RuleContext[Any], state: Outage) -> bool:
    return state.is_out or (state.has_broken and not context.children.has(SERVING))


def over_before(context: RuleContext[Any], state: Outage) -> float:
    is_down = state.is_out or state.has_broken
    return state.down_since - context.durations.restart_window if state.down_since and is_down else 0


def _should_serve(context: RuleContext[Outage]) -> bool:
    kind, activity, health = context.kind, context.root.activity, context.verdict.health
    if health is Health.SUCCEEDED or (health is Health.SUSPENDED and not activity.paused):
        return False
    if kind.activity:
        return activity.wants_to_serve and not _is_scaled_to_zero(context)
    # Nothing is known about this kind. Only a server Pod that lost its readiness shows that the root should serve.
    if kind.is_job or kind.plumbing or context.children.has(SERVING):
        return False
    return context.children.has(UNREADY_SERVERS) or (context.state.down_since is not None and _is_replacing(context))


def _is_replacing(context: RuleContext[Outage]) -> bool:
    """Returns whether the root has Pods or had them just now. If it stays without any, it may be scaled to zero."""
    state = context.state
    if context.children.has(PENDING_PODS) or context.children.has(STARTED_PODS):
        state.empty_since = None
        return True
    state.empty_since = state.empty_since or context.now
    return not context.clock.has_lasted(state.empty_since, _RELATED_SECONDS)


def _is_serving(context: RuleContext[Outage]) -> bool | None:
    activity, children = context.root.activity, context.children
    if not context.kind.activity:
        return False
    is_front_down = activity.front_serving is False or (activity.front_serving and children.has(FRONT_BECAME_UNREADY))
    if is_front_down and not children.has(FRONT_SERVING):
        return False
    if children.has(SERVING):
        return True if activity.pods_decide else activity.serving
    # The root's own count lags behind its Pods, and catches up one Pod at a time.
    if children.has(lost_nodes.UNEVICTED) or children.total(BECAME_UNREADY) >= max(activity.ready_replicas or 0, 1):
        return False
    return activity.serving


def _waits_only_for_nodes(context: RuleContext[Outage]) -> bool:
    """Returns whether a DaemonSet lacks only the Pods of unready Nodes.

    That is not an outage of the DaemonSet, and its Pods on new Nodes count as a first start.
    """
    return context.children.total(lost_nodes.EXCUSED) >= max(context.root.activity.unready_replicas or 0, 1)


def _is_scaled_to_zero(context: RuleContext[Outage]) -> bool:
    """Returns whether the root reports Ready after its last Pod was stopped on purpose, so that it starts on demand."""
    activity, children = context.root.activity, context.children
    if not (activity.pods_decide and activity.serving) or children.has(SERVING) or children.has(BECAME_UNREADY):
        return False
    left = context.state_of(departures.RULE)
    return (left.stopped_at or 0) > (left.disrupted_at or 0)


def _unready_before_first_sight(context: RuleContext[Outage]) -> float | None:
    """Returns when the root went down, if its Pods show that it was up before statusflow first saw it.

    The root's own conditions do not show that, because a Deployment can be Available without a Pod.
    """
    times = []
    for change in context.changes:
        pod, is_older = change.after, (change.child.created or 0) <= context.first_seen
        if change.before or change.is_leaving or not (is_older and pod and pod.serves and pod.unready):
            continue
        if pod.unready.has_served or pod.unready.may_have_served:
            times.append(pod.unready.since or context.now)
    return max(times, default=None)


def _is_down_on_purpose(context: RuleContext[Outage], down_since: float) -> bool:
    def is_related(time: float | None) -> bool:
        return time is not None and time >= down_since - _RELATED_SECONDS

    cannot_create = context.children.has(errors.REFUSED) or any(
        reason_for(one.code or "").rank is Rank.CULPRIT for one in context.verdict.causes
    )
    if cannot_create or context.children.has(BECAME_UNREADY) or context.children.has(FRONT_BECAME_UNREADY):
        return False
    rounds = context.state_of(retries.RULE).rounds if context.kind.replaces_pods else ()
    if restarts := sum(is_related(round.time) for round in rounds):
        return restarts == 1
    left = context.state_of(departures.RULE)
    return not is_related(left.disrupted_at) and (is_related(left.stopped_at) or is_related(context.state.edited_at))


RULE = Rule(
    "outages",
    evaluate,
    watches=[Input.ROOT],
    consults=[
        Input.HEALTH,
        SERVING.is_zero,
        PENDING_PODS.is_zero,
        STARTED_PODS.is_zero,
        BECAME_UNREADY,
        UNREADY_SERVERS,
        FRONT_SERVING.is_zero,
        FRONT_BECAME_UNREADY,
        MAY_HAVE_SERVED,
        errors.REFUSED,
        lost_nodes.UNEVICTED,
        lost_nodes.EXCUSED,
    ],
    state=Outage,
    after=[departures.RULE, retries.RULE],
)
