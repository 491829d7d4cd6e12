"""Crashes that leave no trace: a restart in place, and a failed Pod's deletion."""

from statusflow.diagnosis.recall import Blame
from statusflow.diagnosis.scene import Scene
from statusflow.model.health import Health


def in_place(scene: Scene) -> Blame | None:
    """The crash to announce, if there is one."""
    recall = scene.recall
    for change in scene.changes:
        before, after = change.before, change.after
        if not (before and after and (crash := after.last_crash)) or before.ready is None or change.is_leaving:
            continue
        time, known = crash.time or 0, before.last_crash
        is_new = time > scene.first_seen and time > (known.time or 0 if known else 0)
        is_in_loop = scene.previous and scene.previous.health is Health.DEGRADED and (before.broken or recall.loop)
        is_too_soon = recall.crash_told is not None and time < recall.crash_told + scene.durations.crash_interval
        if is_new and not is_in_loop and not is_too_soon:
            recall.crash_told = time
            return Blame.of(change.child, crash)
    return None


def deleted_failure(scene: Scene, health: Health) -> tuple[Blame, ...]:
    """An operator deletes a failed Pod before it fails the job, and that is no recovery."""
    recall = scene.recall
    was_degraded = scene.previous and scene.previous.health is Health.DEGRADED
    for change in scene.changes:
        before = change.before
        if before and before.broken and before.phase == "Failed" and change.is_leaving and was_degraded:
            if not recall.deleted_failure:
                blamed = tuple(Blame.of(change.child, finding) for finding in before.causes)
                recall.deleted_failure = change.row.time, blamed
        elif not before and change.after and change.after.is_unfinished:
            recall.deleted_failure = None  # its replacement

    if not recall.deleted_failure:
        return ()
    deleted_at, blamed = recall.deleted_failure
    says_it_is_well = health is Health.HEALTHY and scene.root_time > deleted_at
    if says_it_is_well or health in (Health.FAILED, Health.SUCCEEDED, Health.SUSPENDED):
        recall.deleted_failure = None
        return ()
    return blamed
