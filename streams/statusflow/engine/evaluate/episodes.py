"""When a root's trouble began and ended, as its record publishes it."""

import msgspec

from statusflow.diagnosis.catalogue import reason_of, was_stopped
from statusflow.engine.evaluate.evaluation import Evaluation, brief
from statusflow.model.health import UNWELL, Health
from statusflow.model.reasons import Rank
from statusflow.model.wire import Cause, Episode


def following(last: Episode | None, evaluation: Evaluation, *, is_stuck: bool, since: str, now: str) -> Episode | None:
    """`since` is when the present health or wait began."""
    verdict = evaluation.verdict
    # The cause may outlast its Pod, so it promises no log.
    first = msgspec.structs.replace(brief(verdict.causes[0]), log=None) if verdict.causes else None
    is_trouble = is_stuck or (verdict.health in UNWELL and not was_stopped(verdict.causes))
    if not last or last.ended:
        return Episode(began=since, ended=None, cause=first) if is_trouble else last
    if is_trouble or _is_mending(evaluation):
        return msgspec.structs.replace(last, cause=first) if first and _replaces(first, last.cause) else last
    return msgspec.structs.replace(last, ended=now)


def _is_mending(evaluation: Evaluation) -> bool:
    """A fix or a retry is on its way, and nothing has recovered until it serves or runs."""
    verdict = evaluation.verdict
    is_waiting = verdict.health is Health.PROGRESSING and evaluation.can_become_stuck
    return verdict.health is Health.UNKNOWN or (is_waiting and bool(verdict.causes or not evaluation.fields.available))


def _replaces(new: Cause, best: Cause | None) -> bool:
    if not best or _tells_more(new):
        return True
    return not _tells_more(best) and reason_of(new).rank <= max(reason_of(best).rank, Rank.PROBE)


def _tells_more(cause: Cause) -> bool:
    """It says more than that a replacement has yet to start."""
    reason = reason_of(cause)
    return reason.rank < Rank.PROBE and not reason.follows_disruption
