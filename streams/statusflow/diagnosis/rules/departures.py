"""Remembers why serving Pods stopped, so that other rules can tell a rollout or a drain from a failure."""

from statusflow.diagnosis.rule import NO_OPINION, Opinion, PodChange, Rule, RuleContext, RuleState
from statusflow.kinds.children.indexes import Sum
from statusflow.kinds.children.pod_facts import PodFacts

READY = Sum(PodFacts, lambda pod: bool(pod.ready), is_routine=True)


class Departures(RuleState):
    stopped_at: float | None = None
    """When a serving Pod was last stopped on purpose."""
    disrupted_at: float | None = None
    """When a serving Pod was last lost to a disruption, such as an eviction."""


def evaluate(context: RuleContext[Departures]) -> Opinion:
    for change in context.changes:
        if change.before and change.before.is_serving and not (change.after and change.after.is_serving):
            if _is_disrupted(change):
                context.state.disrupted_at = context.now
            elif change.is_leaving:
                context.state.stopped_at = context.now
        elif _has_wound_down(change) and not _is_disrupted(change):
            context.state.stopped_at = context.now
    return NO_OPINION


def _has_wound_down(change: PodChange) -> bool:
    """Returns whether a terminating Pod has just stopped being ready.

    A StatefulSet counts a terminating Pod as ready until it stops, which can take a model server several minutes.
    """
    before, after = change.before, change.after
    return bool(before and before.ready and before.leaving and before.lost_at is None and not (after and after.ready))


def _is_disrupted(change: PodChange) -> bool:
    after = change.after
    return after is not None and not after.is_drained and any(finding.ending for finding in after.last_causes)


RULE = Rule("departures", evaluate, watches=[READY.loses_one], state=Departures)
