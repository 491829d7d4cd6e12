"""A root that has been up, wants replicas and has none ready is out, unless somebody meant it to be."""

from statusflow.diagnosis.scene import PodChange, Scene
from statusflow.kinds.children import indexes
from statusflow.model.health import Health

# A root's counts follow its Pods, and a Pod's deletion follows its root's edit, within this time.
_RELATED_SECONDS = 60
_AT_REST = (Health.SUSPENDED, Health.SUCCEEDED)


def note_departures(scene: Scene) -> None:
    """Why serving Pods stop tells a rollout, a scale-down or a drain from a failure."""
    recall = scene.recall
    if scene.previous and scene.previous.generation not in (None, scene.root.generation):
        recall.edited_at = scene.now
    for change in scene.changes:
        if change.before and change.before.is_serving and not (change.after and change.after.is_serving):
            if _is_struck(change):
                recall.struck_at = scene.now
            elif change.is_leaving:
                recall.stopped_at = scene.now
        elif _has_wound_down(change) and not _is_struck(change):
            recall.stopped_at = scene.now


def _has_wound_down(change: PodChange) -> bool:
    """A StatefulSet counts a terminating Pod as ready until it stops, which a model server can take minutes to do."""
    before, after = change.before, change.after
    return bool(before and before.ready and before.leaving and before.lost_at is None and not (after and after.ready))


def _is_struck(change: PodChange) -> bool:
    after = change.after
    return after is not None and not after.is_drained and any(finding.ending for finding in after.last_causes)


def availability(scene: Scene, health: Health) -> bool | None:
    """Also brings `recall.is_out` up to date."""
    recall, serving = scene.recall, _is_serving(scene)
    if not scene.root.activity.wants_to_serve or health in _AT_REST or _sleeps(scene):
        recall.has_been_up, recall.down_since, recall.is_out = False, None, False
        return None
    if serving:
        recall.has_been_up, recall.down_since, recall.is_out = True, None, False
        return True

    fell_at = _fell_before_first_sight(scene) if recall.down_since is None or not recall.has_been_up else None
    recall.has_been_up = recall.has_been_up or fell_at is not None
    if serving is None or not recall.has_been_up:
        recall.down_since, recall.is_out = None, False
        return None
    if recall.down_since is None and scene.now:
        recall.down_since = min(fell_at or scene.now, scene.now)
        if scene.root.activity.rolling:
            recall.edited_at = scene.now
    if scene.root.is_terminating:
        recall.is_out = False
    elif recall.down_since and not recall.is_out and not _is_meant(scene, recall.down_since):
        recall.is_out = scene.clock.has_lasted(recall.down_since, scene.durations.outage_after)
    return False


def _is_serving(scene: Scene) -> bool | None:
    activity, children = scene.root.activity, scene.children
    if activity.serving and children.tally(indexes.UNEVICTED_PODS) and not children.tally(indexes.READY_PODS):
        return False  # its own count drops one Pod at a time, and would pass a total loss off as a partial one
    if not activity.pods_decide:
        return activity.serving
    if children.tally(indexes.READY_PODS):
        return True
    return False if children.tally(indexes.FALLEN_PODS) else activity.serving


def _sleeps(scene: Scene) -> bool:
    """It says that it is ready with no Pod to serve, so it was scaled to zero and starts on demand."""
    activity, children = scene.root.activity, scene.children
    if not (activity.pods_decide and activity.serving and scene.recall.stopped_at):
        return False
    return not (children.tally(indexes.READY_PODS) or children.tally(indexes.FALLEN_PODS))


def _fell_before_first_sight(scene: Scene) -> float | None:
    """A root's own conditions do not tell whether it has been up: a Deployment can be Available without a Pod."""
    falls = []
    for change in scene.changes:
        pod, is_older = change.after, (change.row.fact.created or 0) <= scene.first_seen
        if change.before or change.is_leaving or not (is_older and pod and pod.serves and pod.unready):
            continue
        if pod.unready.has_served or pod.unready.may_have_served:
            falls.append(pod.unready.since or scene.now)
    return max(falls, default=None)


def _is_meant(scene: Scene, down_since: float) -> bool:
    recall = scene.recall

    def is_related(time: float | None) -> bool:
        return time is not None and time >= down_since - _RELATED_SECONDS

    if scene.children.tally(indexes.FALLEN_PODS):
        return False
    if scene.kind.replaces_pods and (restarts := sum(is_related(round.time) for round in recall.rounds)):
        return restarts == 1
    if is_related(recall.struck_at):
        return False
    return is_related(recall.stopped_at) or is_related(recall.edited_at)
