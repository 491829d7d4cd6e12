"""Keeps the best cause of a root's current problem in first place after the cluster has stopped showing it.

A root can still be down after its Node has come back, or after its evicted or crashed Pod has been replaced. The
objects then only show a Pod that is not ready yet. So while the root stays unhealthy, its first cause is replaced only
by a better cause or by a different problem.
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
    """When the objects stopped showing the finding."""


_unpack = msgspec.msgpack.Decoder(BestCause).decode


def keep_best_cause(context: RuleContext[Any], found: Assessment) -> None:
    """Updates the causes in `found`, and stores the remembered cause in `context.states`."""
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
    # If the root is still unhealthy this much later, the old cause no longer explains it.
    context.clock.next_due = None
    is_outdated = context.clock.has_lasted(state.hidden_at, context.durations.restart_window)
    found.wake_at = min(filter(None, (found.wake_at, context.clock.next_due)), default=None)
    return not is_outdated


def _is_same(best: Finding, other: Finding) -> bool:
    return (best.origin.uid, best.container, best.code) == (other.origin.uid, other.container, other.code)


def _is_still_true(best: Finding, found: Assessment) -> bool:
    """Returns whether the remembered exit still comes first, although its evidence has gone.

    For example, the faulty Node may have been repaired. That does not change which rank of a job failed first.
    """
    if same := next((one for one in found.causes if best.is_same_exit(one)), None):
        return best.adds_to(same) and (same is found.causes[0] or best.rank < found.causes[0].rank)
    # In a job with many ranks, the remembered exit may no longer be among the listed causes.
    is_culprit = best.ending is Ending.FAILURE and best.rank is Rank.CULPRIT < found.causes[0].rank
    return is_culprit and found.health is Health.FAILED


def _gives_way(present: Finding, best: Finding) -> bool:
    if best.ending is Ending.DISRUPTION and present.reason.follows_disruption:
        return best.rank <= present.rank or not best.reason.follows_disruption
    # A failing probe in a new revision is a new problem.
    is_other_revision = best.origin.is_of_other_revision(present.origin.revision) and present.rank is Rank.PROBE
    return best.rank < present.rank >= Rank.PROBE and not is_other_revision


def _put_first(best: Finding, found: Assessment) -> None:
    """Puts `best` first, and drops the causes that add nothing to it, such as the root's own status."""

    def adds_nothing(one: Finding) -> bool:
        is_same_pod = one.rank is Rank.NOT_READY and one.origin.uid == best.origin.uid
        return one.rank is Rank.OWN_WORDS or is_same_pod or one.is_same_exit(best)

    others = [one for one in found.causes if not adds_nothing(one)]
    found.causes_total += 1 + len(others) - len(found.causes)
    found.causes = [best, *others][:MAX_CAUSES]
