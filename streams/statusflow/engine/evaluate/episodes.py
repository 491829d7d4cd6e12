"""Maintains a record's `episode`: when the root's problem began and ended, and which broken object started it."""

from msgspec import structs

from statusflow.diagnosis.catalogue import came_before, family_of, is_lost, reason_of, was_stopped
from statusflow.engine.evaluate.evaluation import Evaluation, brief
from statusflow.model.health import UNWELL, Health
from statusflow.model.reasons import Rank
from statusflow.model.times import parse_time
from statusflow.model.wire import Cause, Episode, EpisodeOrigin

_EVIDENCE_SECONDS = 60
"""Events and logs may come this long after the status that they explain."""


def following(last: Episode | None, evaluation: Evaluation, *, is_stuck: bool, since: str, now: str) -> Episode | None:
    """Returns the root's episode after this evaluation. `since` is when the current health or wait began."""
    verdict = evaluation.verdict
    # The episode may outlast the Pod, so its cause does not point to a log.
    first = structs.replace(brief(verdict.causes[0]), log=None) if verdict.causes else None
    is_trouble = is_stuck or (verdict.health in UNWELL and not was_stopped(verdict.causes))
    if not last or last.ended:
        return Episode(began=since, ended=None, cause=first, origin=origin_in(first, since)) if is_trouble else last
    if not (is_trouble or _is_recovering(evaluation)):
        return structs.replace(last, ended=now)
    if not (first and _replaces(first, last.cause)):
        return last
    return structs.replace(last, cause=first, origin=_origin(last, first, now))


def origin_in(cause: Cause | None, began: str) -> EpisodeOrigin | None:
    """Returns the origin that this cause gives to an episode which began at `began`."""
    if not (cause and cause.subject) or (is_lost(cause) and came_before(began, cause)):
        return None
    # All roots that one lost Node took down get the same time here, however late each of them failed.
    lost_at = cause.time if is_lost(cause) else None
    return EpisodeOrigin(subject=cause.subject, code=reason_of(cause).code, began=lost_at or began, ended=None)


def _origin(episode: Episode, cause: Cause, now: str) -> EpisodeOrigin | None:
    """Returns the new origin. An episode keeps its origin, unless later evidence says more about the same failure."""
    held, earlier = episode.origin, episode.cause
    if not held:
        is_early = (parse_time(now) or 0) - (parse_time(episode.began) or 0) <= _EVIDENCE_SECONDS
        # If an earlier cause had a subject and still gave no origin, this cause must not give one either.
        is_first = not earlier or not (earlier.subject or (_is_specific(earlier) and not _is_alike(cause, earlier)))
        return origin_in(cause, episode.began) if is_early or is_first or is_lost(cause) else None

    subject = cause.subject
    if subject and (subject.kind, subject.name) == (held.subject.kind, held.subject.name):
        is_fuller = not (held.subject.zone or held.subject.pool or held.subject.storage_class)
        if is_fuller and subject != held.subject:
            return structs.replace(held, subject=subject, began=cause.time or now, ended=None)
        return structs.replace(held, ended=None) if held.ended else held
    if subject and earlier and not held.ended and not is_lost(cause) and _is_alike(cause, earlier):
        return origin_in(cause, episode.began)  # as when an Event shows that a failed pull is the registry's fault
    return held if held.ended else structs.replace(held, ended=now)


def _is_alike(cause: Cause, other: Cause) -> bool:
    return family_of(cause.reason) == family_of(other.reason)


def _is_recovering(evaluation: Evaluation) -> bool:
    """Returns whether a fix or a retry is under way. The root has not recovered until it serves or runs."""
    verdict = evaluation.verdict
    is_waiting = verdict.health is Health.PROGRESSING and evaluation.can_become_stuck
    return verdict.health is Health.UNKNOWN or (is_waiting and bool(verdict.causes or not evaluation.fields.available))


def _replaces(new: Cause, best: Cause | None) -> bool:
    if not best or _is_specific(new):
        return True
    return not _is_specific(best) and reason_of(new).rank <= max(reason_of(best).rank, Rank.PROBE)


def _is_specific(cause: Cause) -> bool:
    """Returns whether the cause says more than that a replacement Pod has not started yet."""
    reason = reason_of(cause)
    return reason.rank < Rank.PROBE and not reason.follows_disruption
