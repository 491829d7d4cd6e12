"""Whether the Pods that went down with their Node still hurt their root."""

from statusflow.engine.diagnosis.recall import Loss
from statusflow.engine.diagnosis.scene import Scene
from statusflow.resolvers import marks


def break_root(scene: Scene) -> bool:
    """They stay Terminating until their Node returns, which may be never. Once replaced, they do no more harm."""
    recall, children, unready = scene.recall, scene.children, scene.root.activity.unready
    if not (latest := children.first(marks.LOST)):
        recall.loss = Loss.OPEN
        return False
    if children.tally(marks.UNEVICTED_PODS):
        recall.loss = Loss.OPEN
        return scene.fails_together or unready != 0

    if recall.loss is Loss.OPEN and _has_successor(scene, latest.facts.lost_at):
        recall.loss = Loss.SUCCESSOR_READY
    if recall.loss is Loss.SUCCESSOR_READY and not unready:
        recall.loss = Loss.REPLACED
    return recall.loss is not Loss.REPLACED and unready != 0


def _has_successor(scene: Scene, lost_at: float) -> bool:
    newer = (change.after for change in scene.changes if (change.row.fact.created or 0) >= lost_at)
    return any(pod and (pod.is_serving or pod.phase == "Succeeded") for pod in newer)
