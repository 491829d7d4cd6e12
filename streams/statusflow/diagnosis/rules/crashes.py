"""Announces a container that crashed and is restarted in place, which would otherwise leave no trace.

It is quiet about a crash from before the root was first seen, and about each further crash of a known loop.
"""

from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext, RuleState
from statusflow.diagnosis.rules import retries
from statusflow.kinds.children.indexes import Sum
from statusflow.kinds.children.pod_facts import PodFacts

CRASHED = Sum(PodFacts, lambda pod: pod.crash is not None)


class Crashes(RuleState):
    told_at: float | None = None


def evaluate(context: RuleContext[Crashes]) -> Opinion:
    state = context.state
    for change in context.changes:
        before, after = change.before, change.after
        if not (before and after and (crash := after.last_crash)) or before.ready is None or change.is_leaving:
            continue
        time, known = crash.time or 0, before.last_crash
        is_new = time > context.first_seen and time > (known.time or 0 if known else 0)
        is_too_soon = state.told_at is not None and time < state.told_at + context.durations.crash_interval
        if (
            is_new
            and not is_too_soon
            and not (before.broken or before.loops_at(time) or context.state_of(retries.RULE).loop)
        ):
            state.told_at = time
            return Opinion(crash=change.child.with_origin(crash)[0])
    return NO_OPINION


RULE = Rule("crashes", evaluate, watches=[CRASHED], state=Crashes, after=[retries.RULE])
