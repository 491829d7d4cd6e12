"""Reports a container that crashed and was restarted in place, which would otherwise leave no trace.

Every such crash marks the record for an hour, but not every crash is announced. The rule does not announce a crash from
before the root was first seen, a crash within `crash_interval` of the last announced one, or further crashes of a known
loop.
"""

from statusflow.diagnosis.rule import NO_OPINION, Opinion, PodChange, Rule, RuleContext, RuleState
from statusflow.diagnosis.rules import retries
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Sum
from statusflow.kinds.children.pod_facts import PodFacts

RECENT_SECONDS = 3600
"""How long a crash marks the record. A container that keeps crashing within this time counts as a loop."""

CRASHED = Sum(PodFacts, lambda pod: pod.crash is not None)


class Crashes(RuleState):
    told_at: float | None = None
    recent: Finding | None = None
    recent_at: float | None = None


def evaluate(context: RuleContext[Crashes]) -> Opinion:
    state, told = context.state, None
    for change in context.changes:
        if not (change.after and (crash := change.after.last_crash)):
            continue
        (crash,) = change.child.with_origin(crash)
        if _is_new(crash, change.before):
            _remember(context, change, crash)
            if not told and _is_announced(context, change, crash.time or 0):
                state.told_at, told = crash.time, crash
        elif state.recent and crash.is_same_exit(state.recent) and not change.is_leaving:
            state.recent = crash  # its log may have been read in the meantime
    if state.recent_at is not None and context.clock.has_lasted(state.recent_at, RECENT_SECONDS):
        state.recent = state.recent_at = None
    return Opinion(crash=told, recent_crash=state.recent) if told or state.recent else NO_OPINION


def _is_new(crash: Finding, before: PodFacts | None) -> bool:
    if not (known := before.last_crash if before else None):
        return True
    return (crash.time or 0) > (known.time or 0) or (crash.time == known.time and crash.container != known.container)


def _remember(context: RuleContext[Crashes], change: PodChange, crash: Finding) -> None:
    """Remembers the crash as the most recent one.

    A crash in a Pod that was already known replaces the remembered crash even if its time is earlier, so that it is
    shown.
    """
    state = context.state
    time = min(crash.time or change.time, change.time)  # a Node's clock may be ahead
    is_latest = change.before or time >= (state.recent_at or 0)
    # Two Pods that crashed in the same second can arrive in either order. The result must not depend on that order.
    if state.recent and time == state.recent_at:
        is_latest = crash.origin.name >= state.recent.origin.name
    if is_latest and context.now - time < RECENT_SECONDS:
        state.recent, state.recent_at = crash, time


def _is_announced(context: RuleContext[Crashes], change: PodChange, time: float) -> bool:
    before, told_at = change.before, context.state.told_at
    # The kubelet truncates its times to whole seconds.
    if not before or before.ready is None or change.is_leaving or time + 1 <= context.first_seen:
        return False
    if told_at is not None and time < told_at + context.durations.crash_interval:
        return False
    return not (before.broken or before.loops_at(time) or context.state_of(retries.RULE).loop)


RULE = Rule("crashes", evaluate, watches=[CRASHED], state=Crashes, after=[retries.RULE])
