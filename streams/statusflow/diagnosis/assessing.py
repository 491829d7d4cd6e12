"""Runs the shared rules over one verdict."""

from collections.abc import Sequence

import msgspec

from statusflow.diagnosis import causes, crashes, lost_pods, outages, rounds, waiting
from statusflow.diagnosis.recall import Blame
from statusflow.diagnosis.scene import Scene
from statusflow.kinds.children import indexes
from statusflow.kinds.resolver import Cause, Verdict
from statusflow.model.health import QUIET, Health

_BREAKING = frozenset((indexes.BROKEN, indexes.LINGERING, indexes.LINGERING_FAILED))
_OVERRULED = (Health.HEALTHY, Health.PROGRESSING)


class Assessment(msgspec.Struct, gc=False):
    health: Health
    causes: tuple[Cause, ...] = ()
    causes_total: int = 0
    first: Blame | None = None
    """Behind the first cause, unless that is the resolver's own."""
    available: bool | None = None
    can_become_stuck: bool = False
    crash: Cause | None = None
    """To be announced."""


def assess(scene: Scene, verdict: Verdict) -> Assessment:
    """Pods tell the truth first: the status stays the system's own, but not the health.

    The rules update `scene.recall`, so their order matters. A crash is told only if there was no loop before it. A
    departure decides whether a round counts, and the rounds decide whether an outage is meant.
    """
    recall, health = scene.recall, verdict.health
    crash = crashes.in_place(scene)
    outages.note_departures(scene)
    if scene.fails_together:
        rounds.follow(scene)
    recalled = crashes.deleted_failure(scene, health)
    if recall.loop:
        recalled = (recall.loop, *recalled)
    available = outages.availability(scene, health)
    has_lost_pods = lost_pods.break_root(scene)

    if health in _OVERRULED:
        if has_lost_pods or recall.is_out or recalled or _has_broken_pods(scene):
            health = Health.DEGRADED
        elif scene.kind.is_job and waiting.is_held(scene):
            health = Health.SUSPENDED
        elif waiting.job_waits(scene):
            health = Health.PROGRESSING

    found = Assessment(health, available=available, crash=causes.cause_of(crash) if crash else None)
    found.can_become_stuck = waiting.can_become_stuck(scene, health, verdict.reason)
    if health not in QUIET:
        recalled = (*(recalled if health is Health.DEGRADED else ()), *rounds.first_in_place(scene, health))
        _explain(scene, found, verdict.causes, recalled)
    return found


def _has_broken_pods(scene: Scene) -> bool:
    if not scene.children.has_any(_BREAKING):
        return False
    if scene.children.has(indexes.BROKEN):
        return True
    return any(
        scene.lasted(mark, scene.durations.sidecar_after) for mark in (indexes.LINGERING, indexes.LINGERING_FAILED)
    )


def _explain(scene: Scene, found: Assessment, own: tuple[Cause, ...], recalled: Sequence[Blame]) -> None:
    blamed, total = causes.gather(scene, found.health, recalled)
    if not (blamed or own):
        found.causes_total = total
        return
    below = tuple(map(causes.cause_of, blamed))
    found.causes = (below + own if scene.kind.own_causes_last else own + below)[: causes.MAX_CAUSES]
    found.causes_total = total + len(own)
    found.first = blamed[0] if blamed and found.causes[0] is below[0] else None
