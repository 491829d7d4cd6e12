"""Whether a root waits for something that may never come, and so can become stuck.

The rule is quiet about a job that runs, about a wait for an approval, and about a job that a queue holds.
"""

from statusflow.diagnosis.pod_counters import PENDING_PODS, STARTED_PODS
from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.children.indexes import those
from statusflow.model.health import Health

HELD = those(ChildFacts, lambda facts: facts.holds)

_WAITS = Opinion(is_waiting=True)


def evaluate(context: RuleContext[None]) -> Opinion:
    activity, children, is_job = context.root.activity, context.children, context.kind.is_job
    has_started = children.has(STARTED_PODS)
    # A service that lacks replicas lacks them whatever the reason.
    if children.has(HELD) and not (activity.wants_to_serve or has_started):
        return Opinion(health=Health.SUSPENDED) if is_job else NO_OPINION
    if activity.paused:
        return NO_OPINION
    # Many a job says Running from its creation.
    if is_job and not has_started and (activity.idle or children.has(PENDING_PODS)):
        return Opinion(health=Health.PROGRESSING, is_waiting=True)
    return NO_OPINION if context.verdict.reason == "Running" else _WAITS


RULE = Rule("waiting", evaluate, watches=[Input.ROOT], consults=[HELD, PENDING_PODS, STARTED_PODS])
