"""Whether the Pods that went down with their Node still hurt their root."""

from statusflow.diagnosis.recall import Replacement
from statusflow.diagnosis.scene import Scene
from statusflow.kinds.children import indexes


def break_root(scene: Scene) -> bool:
    """They stay Terminating until their Node returns, which may be never. Once replaced, they do no more harm."""
    recall, children, unready = scene.recall, scene.children, scene.root.activity.unready_replicas
    if not (latest := children.first(indexes.LOST)):
        recall.replacement = Replacement.OPEN
        return False
    if children.tally(indexes.UNEVICTED_PODS):
        recall.replacement = Replacement.OPEN
        return scene.fails_together or unready != 0

    lost_at = latest.facts.lost_at
    if unready == 0 and scene.root_time >= lost_at:
        recall.replacement = Replacement.REPLACED  # or it was scaled down, and needs no successor
    if recall.replacement is Replacement.OPEN and _has_successor(scene, lost_at):
        recall.replacement = Replacement.SUCCESSOR_READY
    if recall.replacement is Replacement.SUCCESSOR_READY and not unready:
        recall.replacement = Replacement.REPLACED
    return recall.replacement is not Replacement.REPLACED and unready != 0


def _has_successor(scene: Scene, lost_at: float) -> bool:
    newer = (change.after for change in scene.changes if (change.row.fact.created or 0) >= lost_at)
    return any(pod and (pod.is_serving or pod.phase == "Succeeded") for pod in newer)
