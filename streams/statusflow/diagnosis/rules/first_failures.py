"""Puts the first exit first when ranks restart in place. Later exits only show a lost peer or a timeout.

The rule ignores a crash from which the job had recovered before its current problem began.
"""

from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules import crash_loops, outages, present_causes, retries
from statusflow.diagnosis.rules.broken_pods import BROKEN
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.health import Health


def evaluate(context: RuleContext[None]) -> Opinion:
    state = context.state_of(retries.RULE)
    if not state.rounds or state.loop:
        return NO_OPINION
    latest = state.rounds[-1]
    return Opinion(leading=[latest.first]) if latest.in_place and _goes_on(context, latest) else NO_OPINION


def _goes_on(context: RuleContext[None], round: retries.Round) -> bool:
    children = context.children
    is_looping = context.lasted(crash_loops.RUNNING_AGAIN, 0) < children.count(crash_loops.RUNNING_AGAIN)
    if is_looping or any(_is_down_since(child.facts, round) for child in children.firsts(BROKEN)):
        return True
    if context.health is not Health.FAILED:
        return False
    # The operator may have deleted the Pods while they looped, or have given up at the first restart.
    kept = present_causes.KEPT_BY_TIME
    was_looping = children.count(kept, up_to=(round.time, -1)) < children.count(kept)
    return was_looping or context.root_time - round.ended <= context.durations.restart_window


def _is_down_since(pod: PodFacts, round: retries.Round) -> bool:
    """Returns whether the Pod has stayed down since an exit in this round."""
    return bool(pod.crash and pod.restarts and pod.restarts.well_since is None and (pod.crash.time or 0) >= round.time)


RULE = Rule(
    "first failures",
    evaluate,
    watches=[retries.ENDED, retries.RULE],
    consults=[Input.UNWELL, BROKEN, crash_loops.RUNNING_AGAIN, present_causes.KEPT_BY_TIME],
    after=[retries.RULE, outages.RULE],
)
