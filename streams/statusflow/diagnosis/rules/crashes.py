"""Tells of a container that crashed and is restarted in place, which would otherwise leave no trace.

Every such crash marks the record for an hour, but not every one is announced. The rule is quiet about a crash from
before the root was first seen, about one that comes soon after another, and about each further crash of a known loop.
"""

from statusflow.diagnosis.rule import NO_OPINION, Opinion, PodChange, Rule, RuleContext, RuleState
from statusflow.diagnosis.rules import retries
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Sum
from statusflow.kinds.children.pod_facts import PodFacts

RECENT_SECONDS = 3600
"""A container that crashes more often than this is in a loop, so its root stays marked until it becomes Degraded."""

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
            state.recent = crash  # its log may have been read since
    if state.recent_at is not None and context.clock.has_lasted(state.recent_at, RECENT_SECONDS):
        state.recent = state.recent_at = None
    return Opinion(crash=told, recent_crash=state.recent) if told or state.recent else NO_OPINION


def _is_new(crash: Finding, before: PodFacts | None) -> bool:
    if not (known := before.last_crash if before else None):
        return True
    return (crash.time or 0) > (known.time or 0) or (crash.time == known.time and crash.container != known.container)


def _remember(context: RuleContext[Crashes], change: PodChange, crash: Finding) -> None:
    """A crash that is seen to happen replaces the last one even if it is dated earlier, so that a reader sees it."""
    state = context.state
    time = min(crash.time or change.time, change.time)  # a Node's clock may be ahead
    is_latest = change.before or time >= (state.recent_at or 0)
    # Of two Pods that crashed in the same second, either may be heard of first. The result must not depend on that.
    if state.recent and time == state.recent_at:
        is_latest = crash.origin.name >= state.recent.origin.name
    if is_latest and context.now - time < RECENT_SECONDS:
        state.recent, state.recent_at = crash, time


def _is_announced(context: RuleContext[Crashes], change: PodChange, time: float) -> bool:
    before, told_at = change.before, context.state.told_at
    # The kubelet cuts its times to whole seconds.
    if not before or before.ready is None or change.is_leaving or time + 1 <= context.first_seen:
        return False
    if told_at is not None and time < told_at + context.durations.crash_interval:
        return False
    return not (before.broken or before.loops_at(time) or context.state_of(retries.RULE).loop)


RULE = Rule("crashes", evaluate, watches=[CRASHED], state=Crashes, after=[retries.RULE])
