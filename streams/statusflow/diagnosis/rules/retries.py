"""Detects a crash loop across Pods that are replaced after each failure, where no single Pod shows a loop.

Pods that fail before their replacements have started form one round. Two rounds in a row are a loop, or three in a job.
The loop ends when the replacements have run clearly longer than it took to fail, or when a new revision has taken over.
A round does not count if it began with a preemption, a drain, a lost Node or a rollout.

Rounds are separated by the Pods' own timestamps, because a backlog delivers different Pods in any order.
"""

from itertools import pairwise
from typing import Any

import msgspec
from msgspec import structs

from statusflow.diagnosis.pod_sums import STARTED_PODS, SUCCEEDED_PODS
from statusflow.diagnosis.rule import NO_OPINION, Opinion, PodChange, Rule, RuleContext, RuleState
from statusflow.diagnosis.rules import departures
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.indexes import Index, Sum
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_restarts import failures_in_a_loop, proof_seconds
from statusflow.model.health import Health

_ROUNDS_KEPT = failures_in_a_loop(is_job=True)
# Ranks that lose a peer to a rollout or a scale-down fail within this time.
_AFTERMATH_SECONDS = 60


class Round(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The failures of a group of Pods before their replacements start."""

    time: float
    created: float
    """When the Pod that failed first was created."""
    first: Finding
    counts: bool
    """The workload itself is at fault, so the round counts towards a loop."""
    replaced_at: float | None = None
    in_place: bool = False
    """The container is restarted in its Pod, so the Pod's status will soon show only later exits."""
    last: float | None = None
    """The time of the round's latest failure, if it has more than one."""

    @property
    def ended(self) -> float:
        return self.last or self.time

    def is_replaced_by(self, uid: str, created: float) -> bool:
        return created >= (self.first.time or 0) and uid != self.first.origin.uid


class Retries(RuleState):
    rounds: tuple[Round, ...] = ()
    """The last three rounds that count, followed by the latest round if that one does not count."""
    loop: Finding | None = None
    """While the Pods keep failing, the first failure of the latest round."""
    retried_before: float | None = None
    """The failures before this time were followed by a Pod that succeeded."""
    failing_since: float | None = None
    """When the current series of failures began. A long pause or a success ends a series."""


def _first_ending(pod: PodFacts | None) -> Finding | None:
    """Returns the Pod's earliest failure or disruption. A container that was killed by the Pod's deletion has none."""
    if not pod or pod.is_plain:
        return None
    endings = [finding for finding in pod.last_causes if finding.ended_at]
    return min(endings, key=lambda finding: finding.ended_at or 0) if endings else pod.last_crash


ENDED = Sum(PodFacts, lambda pod: _first_ending(pod) is not None)
OWN_FAILURES = Index(
    PodFacts, lambda pod: one.ended_at if (one := _first_ending(pod)) and not one.follows_peer else None
)


def evaluate(context: RuleContext[Retries]) -> Opinion:
    state = context.state
    found = filter(None, (_as_round(context, change) for change in (*context.replaced, *context.changes)))
    for failure in sorted(found, key=_order):
        _add(context, failure)
    if not state.rounds:
        return NO_OPINION

    _follow_evidence(context)
    for change in context.changes:
        _follow_replacement(context, change)
    if state.loop and (_is_stopped(context) or _has_recovered(context)):
        state.loop = None
    if state.loop and context.verdict.health is not Health.FAILED:
        return Opinion(health=Health.DEGRADED, leading=[state.loop], over_before=over_before(context, state))
    return Opinion(over_before=over_before(context, state))


def over_before(context: RuleContext[Any], state: Retries) -> float:
    """Returns the time before which failed Pods do not explain the current problem.

    The last attempt explains a failed job. That does not hold for ranks that fail together, because the last rank to
    fail may only have lost the one before it.
    """
    if not state.rounds:
        return 0
    latest = state.rounds[-1]
    if context.verdict.health is Health.FAILED and not context.fails_together:
        failed_at = context.root.settled_at or context.root_time
        was_retried = (
            latest.replaced_at is not None and failed_at - latest.replaced_at > context.durations.restart_window
        )
        return latest.ended + 1 if was_retried else latest.time
    return max(latest.time - context.durations.restart_window, state.retried_before or 0)


def _is_stopped(context: RuleContext[Retries]) -> bool:
    """Returns whether the root is suspended or scaled to zero."""
    activity = context.root.activity
    if context.verdict.health is Health.SUSPENDED:
        return not activity.paused
    return activity.ready_replicas is not None and not activity.wants_to_serve


def _order(failure: Round) -> tuple[float, int, str, str]:
    return failure.time, failure.first.rank, failure.first.origin.name, failure.first.origin.uid


def _as_round(context: RuleContext[Retries], change: PodChange) -> Round | None:
    """Returns the Pod's failure as a round of its own, if the failure is new or is now known to have been earlier."""
    finding, known, pod = _first_ending(change.after), _first_ending(change.before), change.after
    if not (pod and finding and (time := finding.ended_at)):
        return None
    # Blaming the Node can move a known failure to an earlier time.
    if known and known.time == finding.time and time >= (known.ended_at or 0):
        return None
    in_place = bool(pod.crash and pod.crash.time == finding.time)
    if in_place and not context.fails_together:
        return None  # the rule `crash_loops` counts it
    created, stopped_at = change.child.created or 0, int(context.state_of(departures.RULE).stopped_at or 0)
    is_aftermath = context.fails_together and created < stopped_at <= time <= stopped_at + _AFTERMATH_SECONDS
    counts = finding.ending is Ending.FAILURE and not is_aftermath
    return Round(time, created, change.child.with_origin(finding)[0], counts, in_place=in_place)


def _add(context: RuleContext[Retries], failure: Round) -> None:
    state, window = context.state, context.durations.restart_window
    if state.rounds and state.rounds[-1].in_place and failure.time - state.rounds[-1].ended > _quiet_seconds(window):
        state.rounds = ()  # restarts in place have no replacement, so a healthy period ends their round
    before, state.rounds = state.rounds, _rounds_with(state.rounds, failure, window)
    if [round.time for round in before] == [round.time for round in state.rounds]:
        return

    counted = [round for round in state.rounds if round.counts]
    if failure.counts:
        goes_on = any(round.counts and failure.time - round.ended <= 2 * window for round in before)
        state.failing_since = min(failure.time, state.failing_since or counted[0].time) if goes_on else failure.time
    if counted and (state.loop or _is_loop(context, counted)):
        state.loop = counted[-1].first


def _is_loop(context: RuleContext[Retries], counted: list[Round]) -> bool:
    kind, latest, window = context.kind, counted[-1], context.durations.restart_window
    # For a kind that is not built in, only the Pods show whether it is a server. An exit never fails a server's Pod.
    is_server = context.root.activity.wants_to_serve if kind.activity else latest.first.exit_code is None
    needed = failures_in_a_loop(is_job=kind.is_job or not is_server)
    if context.root.activity.retries in range(needed):
        return False  # the job is about to fail, which is the more useful report
    if len(counted) < needed or not all(_follows(context, *pair, window) for pair in pairwise(counted[-needed:])):
        return False
    # Independent Pods of a job that each fail once are no loop, so a retry must have failed too.
    return is_server or context.fails_together or latest.created >= (context.state.failing_since or 0)


def _quiet_seconds(window: float) -> float:
    """Returns the longest gap within a loop: a run of up to the window, plus a back-off of up to half the window."""
    return 1.5 * window


def _follows(context: RuleContext[Retries], earlier: Round, later: Round, window: float) -> bool:
    """Returns whether the later round's Pod started soon after the earlier failure, and then failed soon.

    Ranks that fail together start again with each round, even if their Pods are older.
    """
    began = max(later.created, earlier.time) if context.fails_together else later.created
    return began - earlier.time <= window and later.time - began <= window


def _rounds_with(rounds: tuple[Round, ...], failure: Round, window: float) -> tuple[Round, ...]:
    earlier = [round for round in rounds if round.time <= failure.time]
    later = [round for round in rounds if round.time > failure.time]
    if earlier and _belongs_to(earlier[-1], failure):
        return (*earlier[:-1], structs.replace(earlier[-1], last=max(earlier[-1].ended, failure.time)), *later)
    if later and later[0].time - failure.time <= window and _belongs_to(failure, later[0]):
        known = later.pop(0)  # the first failure of this round was reported late
        failure = structs.replace(failure, replaced_at=known.replaced_at, last=known.ended)
    every = [*earlier, failure, *later]
    counted = [round for round in every if round.counts][-_ROUNDS_KEPT:]
    return (*counted, *(() if every[-1].counts else every[-1:]))


def _belongs_to(round: Round, failure: Round) -> bool:
    """Returns whether the failure came before the round's replacements started."""
    if failure.time == round.time or (failure.first.origin.uid == round.first.origin.uid and not failure.in_place):
        return True
    is_replacement = round.is_replaced_by(failure.first.origin.uid, failure.created)
    return not is_replacement and failure.time <= (round.replaced_at or failure.time)


def _follow_evidence(context: RuleContext[Retries]) -> None:
    """Updates the rounds with evidence that arrived after the exit, such as a log or a Node's fault.

    The evidence may show that another rank failed first.
    """
    state, children = context.state, context.children
    rounds = list(state.rounds)
    for change in context.changes:
        if finding := _first_ending(change.after):
            (failure,) = change.child.with_origin(finding)
            rounds = [structs.replace(one, first=failure) if failure.adds_to(one.first) else one for one in rounds]
    latest = rounds[-1]
    if latest.first.follows_peer:
        earlier = children.count(OWN_FAILURES, up_to=latest.time - _AFTERMATH_SECONDS)
        for pod in children.firsts(OWN_FAILURES, skip=earlier):
            if (own := _first_ending(pod.facts)) and latest.time <= (own.time or 0) <= latest.ended:
                rounds[-1] = structs.replace(latest, first=pod.with_origin(own)[0])
                break
    if state.loop:
        state.loop = next(
            (new.first for old, new in zip(state.rounds, rounds, strict=True) if old.first == state.loop), state.loop
        )
    state.rounds = tuple(rounds)


def _follow_replacement(context: RuleContext[Retries], change: PodChange) -> None:
    state, child, pod = context.state, change.child, change.after
    latest = state.rounds[-1]
    if not pod or pod.leaving:
        return
    has_succeeded = pod.phase == "Succeeded" and not pod.last_causes
    # A group's initializer succeeds after each restart, so a success ends a loop only if the Pods are independent.
    if has_succeeded and not context.fails_together and change.time >= latest.time:
        _forget_rounds(state)
    if not latest.is_replaced_by(child.uid, child.created or 0):
        return
    if pod.phase == "Running" and latest.replaced_at is None:
        # A Pod that is first seen long after its creation did not start just now.
        started = min(context.now, (child.created or context.now) + context.durations.restart_window)
        state.rounds = (*state.rounds[:-1], structs.replace(state.rounds[-1], replaced_at=started))

    if has_succeeded:
        state.retried_before = latest.ended + 1
    revision = pod.revision or (change.before.revision if change.before else "")
    if pod.is_serving and latest.first.origin.is_of_other_revision(revision):
        _forget_rounds(state)


def _forget_rounds(state: Retries) -> None:
    """Ends the loop. The latest round is kept without counting, because its time shows which causes are old."""
    state.rounds, state.loop, state.failing_since = (structs.replace(state.rounds[-1], counts=False),), None, None


def _has_recovered(context: RuleContext[Retries]) -> bool:
    rounds = context.state.rounds
    latest = rounds[-1]
    if latest.replaced_at is None:
        return context.clock.has_lasted(latest.ended, context.durations.restart_window)
    ran = latest.time - max(latest.created, rounds[-2].time if len(rounds) > 1 else 0)
    return context.clock.has_lasted(latest.replaced_at, proof_seconds(ran, len(rounds)))


RULE = Rule(
    "retries",
    evaluate,
    watches=[ENDED],
    consults=[STARTED_PODS, SUCCEEDED_PODS, OWN_FAILURES],
    state=Retries,
    after=[departures.RULE],
)
