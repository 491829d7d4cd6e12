"""Combines the resolver's verdict and the opinions of all rules into one answer. Only this module sets precedence."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from statusflow.diagnosis.rule import MAX_CAUSES, Opinion, RuleContext
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Span
from statusflow.model.health import QUIET, Health

_NEVER = float("inf")
# An opinion can only change the health to one that comes later in this order.
_PRECEDENCE = (Health.HEALTHY, Health.PROGRESSING, Health.SUSPENDED, Health.DEGRADED)


class Assessment(msgspec.Struct, gc=False):
    health: Health
    since: float | None = None
    """When the health that the rules gave began, according to the objects' own timestamps."""
    available: bool | None = None
    causes: Sequence[Finding] = ()
    causes_total: int = 0
    all_findings: Sequence[Finding] = ()
    """All causes, before the list was cut to `MAX_CAUSES`."""
    blamed: Sequence[Span] = ()
    last_resort: Finding | None = None
    is_last_resort_due: bool = False
    can_become_stuck: bool = False
    advanced_at: float | None = None
    is_all_past: bool = False
    """Every cause is in the past, so none explains the current state."""
    crash: Finding | None = None
    """The crash to announce as `container.failed`."""
    recent_crash: Finding | None = None
    wake_at: float | None = None


def health(context: RuleContext[Any], opinion: Opinion) -> Health:
    """Returns the health after one more opinion. A root's status often lags behind its Pods, so rules may worsen it."""
    present, own = context.health, context.verdict.health
    is_not_excused = own is Health.SUSPENDED and opinion.despite_suspension
    is_overruled = own is Health.UNKNOWN or _is_only_paused(context) or is_not_excused
    if opinion.health is Health.DEGRADED and is_overruled:
        return opinion.health
    if own not in _PRECEDENCE[:2] or not opinion.health:
        return present
    return max(present, opinion.health, key=_PRECEDENCE.index)


def _is_only_paused(context: RuleContext[Any]) -> bool:
    """Returns whether the root is paused, and not suspended.

    A paused root keeps its Pods, so their crashes count. A suspended job's Pods are being removed, so theirs do not.
    """
    kind = context.kind
    is_paused = context.root.activity.paused or kind.activity is None
    return context.verdict.health is Health.SUSPENDED and is_paused and not kind.is_job


def merge(context: RuleContext[Any], opinions: Collection[Opinion]) -> Assessment:
    """Combines everything except the health, which `health` has already merged into `context.health`."""
    found, is_waiting, is_excused, has_causes = Assessment(context.health), False, False, False
    for opinion in opinions:
        if opinion.since:
            found.since = min(opinion.since, found.since or _NEVER)
        if opinion.last_resort and not (found.last_resort and found.last_resort.rank < opinion.last_resort.rank):
            found.last_resort, found.is_last_resort_due = opinion.last_resort, opinion.is_last_resort_due
        found.advanced_at = found.advanced_at or opinion.advanced_at
        found.crash = found.crash or opinion.crash
        found.recent_crash = found.recent_crash or opinion.recent_crash
        if opinion.available is not None:
            found.available = opinion.available and found.available is not False
        if opinion.wake_at is not None:
            found.wake_at = min(opinion.wake_at, found.wake_at or _NEVER)
        is_waiting, is_excused = is_waiting or opinion.is_waiting, is_excused or opinion.is_excused
        has_causes = has_causes or bool(opinion.causes or opinion.leading or opinion.past)

    if found.health is Health.SUSPENDED:
        found.available = None
    if found.health is Health.PROGRESSING:
        found.can_become_stuck = is_waiting and not is_excused
    else:
        found.can_become_stuck = found.health is Health.DEGRADED
    if has_causes and found.health not in QUIET:
        ordered, found.is_all_past = _ordered_causes(context, opinions)
        found.causes, found.all_findings = ordered[:MAX_CAUSES], ordered
        found.blamed = [span for opinion in opinions for span in opinion.blamed]
        found.causes_total = len(ordered) + sum(opinion.unlisted for opinion in opinions)
    return found


def _ordered_causes(context: RuleContext[Any], opinions: Collection[Opinion]) -> tuple[list[Finding], bool]:
    """Returns the causes in order, and whether all of them are in the past.

    Leading causes come first, and past causes come last. Within each group, the Pods of a root that fails together are
    ordered by when they failed, and all other causes by `Rank`. A Pod that only lost a peer comes after the others,
    whatever its time.
    """
    leading = [finding for opinion in opinions for finding in opinion.leading]
    past = [finding for opinion in opinions for finding in opinion.past]
    present = sorted((finding for opinion in opinions for finding in opinion.causes), key=lambda one: one.rank)
    distinct: dict[object, Finding] = {}
    for finding in (*leading, *present, *past):
        distinct.setdefault(_duplicate_key(finding), finding)

    leaders = {(finding.origin.kind, finding.origin.name) for finding in leading}
    over_before = max(opinion.over_before for opinion in opinions)

    def is_over(finding: Finding) -> bool:
        return finding in past or (finding.ended_at or _NEVER) < over_before

    def order(finding: Finding) -> tuple[Any, ...]:
        origin, ended_at = finding.origin, finding.ended_at or _NEVER
        return (
            (origin.kind, origin.name) not in leaders,
            is_over(finding),
            finding.follows_peer,
            ended_at if context.fails_together else _NEVER,
            finding.rank,
            origin.name,
            finding.container or "",
            finding.word or finding.code,
        )

    return sorted(distinct.values(), key=order), not leading and all(map(is_over, distinct.values()))


def _duplicate_key(finding: Finding) -> object:
    """Returns the key by which duplicate causes are dropped.

    Each container has at most one cause, and so does the end of each Pod. Other causes are distinct if their reasons
    differ.
    """
    origin = finding.origin
    is_single = finding.container or finding.ending
    return origin.kind, origin.name, finding.container, None if is_single else finding.word or finding.code
