"""Whether a root waits for something that may never come, and so can become stuck."""

from statusflow.diagnosis.scene import Scene
from statusflow.kinds.children import indexes
from statusflow.model.health import Health


def is_held(scene: Scene) -> bool:
    """A queue keeps it waiting on purpose. A service that lacks replicas lacks them whatever the reason."""
    children = scene.children
    if not children.has(indexes.HELD):
        return False
    return not (scene.root.activity.wants_to_serve or children.tally(indexes.STARTED_PODS))


def job_waits(scene: Scene) -> bool:
    """Whatever its own word: many a job says Running from its creation."""
    activity, children = scene.root.activity, scene.children
    if not scene.kind.is_job or activity.paused or children.tally(indexes.STARTED_PODS):
        return False
    return activity.idle or children.tally(indexes.PENDING_PODS) > 0


def can_become_stuck(scene: Scene, health: Health, reason: str) -> bool:
    if health is not Health.PROGRESSING:
        return health is Health.DEGRADED
    if scene.root.activity.paused or is_held(scene) or _waits_only_for_nodes(scene):
        return False
    return reason != "Running" or job_waits(scene)


def _waits_only_for_nodes(scene: Scene) -> bool:
    """The Node's own record says it, once, rather than that of each DaemonSet."""
    excused = scene.children.tally(indexes.EXCUSED_PODS)
    return excused > 0 and excused >= (scene.root.activity.unready_replicas or 0)
