"""Groups that answer a failure with new Pods: which failures are one round, and when the rounds are a loop.

Rounds are told apart by the Pods' own times, because a backlog delivers different Pods in any order.
"""

import msgspec
from msgspec import structs

from statusflow.diagnosis.pod_counters import STARTED_PODS
from statusflow.diagnosis.rule import NO_OPINION, Opinion, PodChange, Rule, RuleContext, RuleState
from statusflow.diagnosis.rules import broken_pods, departures
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.indexes import Counter
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.health import Health

ROUNDS_IN_A_LOOP = 3
# Ranks that lose a peer to a rollout or a scale-down fail within this time.
_AFTERMATH_SECONDS = 60


class Round(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The failures of a group before its replacements start."""

    time: float
    created: float
    """When the Pod that failed first was created."""
    first: Finding
    counts: bool
    """The workload itself is at fault."""
    replaced_at: float | None = None
    in_place: bool = False
    """The container is restarted in its Pod, whose status will soon tell only of later exits."""


class Retries(RuleState):
    rounds: tuple[Round, ...] = ()
    """The last three that counted, and the latest of all."""
    loop: Finding | None = None
    """While the group keeps restarting, the first failure of its latest round."""


def _first_ending(pod: PodFacts | None) -> Finding | None:
    """What a deletion kills gives no finding."""
    if not pod or pod.is_plain:
        return None
    endings = [finding for finding in pod.last_causes if finding.ended_at]
    return min(endings, key=lambda finding: finding.time or 0) if endings else pod.last_crash


ENDED = Counter(PodFacts, lambda pod: _first_ending(pod) is not None)


def evaluate(context: RuleContext[Retries]) -> Opinion:
    if not context.fails_together:
        return NO_OPINION
    state, window = context.state, context.durations.restart_window
    found = filter(None, (_as_round(context, change) for change in (*context.replaced, *context.changes)))
    for failure in sorted(found, key=_order):
        if _is_got_over(context, failure):
            state.rounds = ()
        state.rounds = _with(state.rounds, failure, window)
        counted = [round for round in state.rounds if round.counts]
        is_loop = len(counted) == ROUNDS_IN_A_LOOP and counted[-1].time - counted[0].time <= window
        if context.kind.replaces_pods and counted and (state.loop or is_loop):
            state.loop = counted[-1].first

    if not state.rounds:
        return NO_OPINION
    latest = state.rounds[-1]
    if latest.replaced_at is None and any(_replaces(latest, change) for change in context.changes):
        state.rounds = (*state.rounds[:-1], structs.replace(latest, replaced_at=context.now))
    if state.loop and context.clock.has_lasted(state.loop.time or 0, window):
        state.loop = None

    if state.loop and context.verdict.health is not Health.FAILED:
        return Opinion(health=Health.DEGRADED, leading=[state.loop], trouble_began=latest.time)
    # Ranks that restart in place all end up looping on a timeout. Only the first exit tells why.
    is_first = latest.in_place and not context.kind.replaces_pods and context.children.has(broken_pods.BROKEN)
    return Opinion(leading=[latest.first] if is_first else (), trouble_began=latest.time)


def _is_got_over(context: RuleContext[Retries], failure: Round) -> bool:
    """No replacement ends a round of restarts in place, so a spell of good health does."""
    rounds = context.state.rounds
    if not (rounds and rounds[-1].in_place) or context.kind.replaces_pods or context.children.has(broken_pods.BROKEN):
        return False
    return failure.time - rounds[-1].time > context.durations.restart_window


def _order(failure: Round) -> tuple[float, int, str, str]:
    return failure.time, failure.first.rank, failure.first.origin.name, failure.first.origin.uid


def _as_round(context: RuleContext[Retries], change: PodChange) -> Round | None:
    """The Pod's failure, if it is a new one, as a round of its own."""
    finding, known = _first_ending(change.after), _first_ending(change.before)
    if not (finding and finding.time) or (known and known.time == finding.time):
        return None
    created, stopped_at = change.child.created or 0, int(context.state_of(departures.RULE).stopped_at or 0)
    is_aftermath = created < stopped_at <= finding.time <= stopped_at + _AFTERMATH_SECONDS
    counts = finding.ending is Ending.FAILURE and not is_aftermath
    in_place = bool(change.after and change.after.crash and change.after.crash.time == finding.time)
    return Round(finding.time, created, change.child.found(finding)[0], counts, in_place=in_place)


def _with(rounds: tuple[Round, ...], failure: Round, window: float) -> tuple[Round, ...]:
    earlier = [round for round in rounds if round.time <= failure.time]
    later = [round for round in rounds if round.time > failure.time]
    if earlier and _belongs_to(earlier[-1], failure):
        return rounds
    if later and later[0].time - failure.time <= window and _belongs_to(failure, later[0]):
        failure = structs.replace(failure, replaced_at=later.pop(0).replaced_at)  # the first was reported late
    every = [*earlier, failure, *later]
    counted = [round for round in every if round.counts][-ROUNDS_IN_A_LOOP:]
    return (*counted, *(() if every[-1].counts else every[-1:]))


def _belongs_to(round: Round, failure: Round) -> bool:
    """It came before the round's replacements started."""
    is_replacement = failure.created >= round.time and failure.first.origin.uid != round.first.origin.uid
    return failure.time == round.time or (not is_replacement and failure.time <= (round.replaced_at or failure.time))


def _replaces(round: Round, change: PodChange) -> bool:
    child, has_started = change.child, change.after is not None and change.after.phase == "Running"
    return has_started and (child.created or 0) >= round.time and child.uid != round.first.origin.uid


RULE = Rule(
    "retries", evaluate, watches=[ENDED, STARTED_PODS, broken_pods.BROKEN], state=Retries, after=[departures.RULE]
)
