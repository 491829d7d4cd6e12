"""Keeps the best cause of a root's present trouble in first place, after the cluster has stopped showing it.

A Node comes back, an evicted Pod is deleted, or a crashed one is replaced, and the root is still down. All that the
objects then show is a Pod that is not ready yet. Within one episode a cause only gives way to a better one, or to one
that is really different.
"""

from typing import Any

import msgspec

from statusflow.diagnosis.merge import Assessment
from statusflow.diagnosis.rule import MAX_CAUSES, RuleContext, RuleState, with_state
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.model.health import UNWELL, Health
from statusflow.model.reasons import Rank

STATE_NAME = "best cause"


class BestCause(RuleState):
    finding: Finding | None = None
    hidden_at: float | None = None
    """When the objects stopped showing it."""


_unpack = msgspec.msgpack.Decoder(BestCause).decode


def keep_best_cause(context: RuleContext[Any], found: Assessment) -> None:
    """Changes the causes of `found`, and leaves its own state in `context.states`."""
    stored = context.states.get(STATE_NAME)
    state = BestCause()
    if found.health in UNWELL:
        state = _unpack(stored) if stored else state
        if state.finding and _is_kept(context, found, state, state.finding):
            _put_first(state.finding, found)
        else:
            first = found.causes[0] if found.causes else None
            state = BestCause(first if first and first.rank < Rank.OWN_WORDS else None)
    if stored or state.finding:
        context.states = with_state(context.states, STATE_NAME, state)


def _is_kept(context: RuleContext[Any], found: Assessment, state: BestCause, best: Finding) -> bool:
    first = found.causes[0] if found.causes else None
    if context.verdict.causes or any(_is_same(best, one) for one in found.causes):
        return False
    if first and not (_gives_way(first, best) or _is_still_true(best, found)):
        return False
    state.hidden_at = state.hidden_at or context.now
    if found.health is Health.FAILED:
        return True
    # What is still wrong so much later needs an explanation of its own.
    context.clock.next_due = None
    is_outdated = context.clock.has_lasted(state.hidden_at, context.durations.restart_window)
    found.wake_at = min(filter(None, (found.wake_at, context.clock.next_due)), default=None)
    return not is_outdated


def _is_same(best: Finding, other: Finding) -> bool:
    return (best.origin.uid, best.container, best.code) == (other.origin.uid, other.container, other.code)


def _is_still_true(best: Finding, found: Assessment) -> bool:
    """The evidence for an exit may go, as when its Node is repaired. That does not make another rank the first."""
    if same := next((one for one in found.causes if best.is_same_exit(one)), None):
        return best.adds_to(same) and (same is found.causes[0] or best.rank < found.causes[0].rank)
    # Among many ranks, its exit may not be listed any more.
    is_culprit = best.ending is Ending.FAILURE and best.rank is Rank.CULPRIT < found.causes[0].rank
    return is_culprit and found.health is Health.FAILED


def _gives_way(present: Finding, best: Finding) -> bool:
    if best.ending is Ending.DISRUPTION and present.reason.follows_disruption:
        return best.rank <= present.rank or not best.reason.follows_disruption
    # The probe of a new revision is a failure of its own.
    is_other_revision = best.origin.is_of_other_revision(present.origin.revision) and present.rank is Rank.PROBE
    return best.rank < present.rank >= Rank.PROBE and not is_other_revision


def _put_first(best: Finding, found: Assessment) -> None:
    """The root's own words were only a last resort, and the same Pod's being not ready adds nothing."""

    def adds_nothing(one: Finding) -> bool:
        is_same_pod = one.rank is Rank.NOT_READY and one.origin.uid == best.origin.uid
        return one.rank is Rank.OWN_WORDS or is_same_pod or one.is_same_exit(best)

    others = [one for one in found.causes if not adds_nothing(one)]
    found.causes_total += 1 + len(others) - len(found.causes)
    found.causes = [best, *others][:MAX_CAUSES]
