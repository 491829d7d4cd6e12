"""Gathers a root's causes, and puts the one that tells most first.

Each mark is in order, so the best ten causes lie within the first ten children of each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from statusflow.diagnosis.recall import Blame, Replacement
from statusflow.diagnosis.scene import Scene
from statusflow.kinds.children import indexes, ranks
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.resolver import Cause, Child
from statusflow.model.health import Health
from statusflow.model.reasons import NODE_NOT_READY
from statusflow.model.times import format_time, parse_time
from statusflow.model.wire import causes_in

MAX_CAUSES = 10

_NEVER = float("inf")
_TELLING = frozenset((indexes.CAUSES, indexes.WARNINGS, indexes.TERMINATING, indexes.LINGERING))


@dataclass(slots=True)
class Gathered:
    blamed: dict[tuple[str, str, str | None, str], Blame] = field(default_factory=dict)
    total: int = 0

    def add(self, blame: Blame) -> None:
        key = blame.kind, blame.name, blame.finding.container, blame.finding.reason
        self.blamed.setdefault(key, blame)

    def recall(self, blame: Blame) -> None:
        """It takes the place of whatever the same container shows now."""
        place = blame.kind, blame.name, blame.finding.container
        shown = [key for key in self.blamed if key[:3] == place and (place[2] or key[3] == blame.finding.reason)]
        for key in shown:
            del self.blamed[key]
        self.add(blame)
        self.total += not shown

    def add_all(self, child: Child, findings: Sequence[Finding]) -> None:
        for finding in findings:
            self.add(Blame.of(child, finding))


def gather(scene: Scene, health: Health, recalled: Sequence[Blame]) -> tuple[list[Blame], int]:
    """The best, and how many there are in all. `recalled` come first: they are why the root is Degraded."""
    if not (recalled or scene.recall.is_out or health is Health.FAILED or scene.children.has_any(_TELLING)):
        return [], 0  # an ordinary rollout
    found = Gathered()
    _add_present(scene, health, found)
    if health is Health.FAILED:
        _add_past(scene, found)
    _add_lasting(scene, health, found)
    for blame in recalled:
        found.recall(blame)
    if health is Health.FAILED and scene.previous:
        _keep_losses(causes_in(scene.previous), found)

    firsts = {(blame.kind, blame.name) for blame in recalled}
    ordered = sorted(found.blamed.values(), key=lambda one: ((one.kind, one.name) not in firsts, _order(scene, one)))
    return ordered[:MAX_CAUSES], max(found.total, len(ordered))


def cause_of(blame: Blame) -> Cause:
    finding = blame.finding
    time = format_time(finding.time) if finding.time else None
    return Cause(
        blame.kind, blame.name, finding.reason, finding.message, finding.container, blame.node, time, finding.exit_code
    )


def _order(scene: Scene, blame: Blame) -> tuple[Any, ...]:
    finding = blame.finding
    is_replaced = finding.reason == NODE_NOT_READY and scene.recall.replacement is Replacement.REPLACED
    is_over = is_replaced or (finding.ended_at or _NEVER) < _bygone_before(scene)
    ended_at = finding.ended_at if scene.fails_together else None
    return is_over, ended_at or _NEVER, finding.rank, blame.name, finding.container or "", finding.reason


def _bygone_before(scene: Scene) -> float:
    """Failed and evicted Pods linger. One that ended long before the present trouble does not explain it."""
    recall = scene.recall
    if recall.is_out and recall.down_since:
        return recall.down_since - scene.durations.restart_window
    return recall.rounds[-1].time - scene.durations.restart_window if recall.rounds else 0


def _firsts(scene: Scene, mark: str, up_to: int = MAX_CAUSES) -> list[Child]:
    return scene.children.between(mark, 0, min(up_to, MAX_CAUSES))


def _add_present(scene: Scene, health: Health, found: Gathered) -> None:
    children = scene.children
    # A lost Pod stays Terminating for as long as its Node is away, however long ago it was replaced.
    is_replaced = scene.recall.replacement is Replacement.REPLACED and health is not Health.FAILED
    left_out = {child.uid: len(child.facts.causes) for child in children.marked(indexes.LOST)} if is_replaced else {}
    found.total += children.tally(indexes.CAUSE_COUNT) - sum(left_out.values())

    best = children.between(indexes.CAUSES, 0, MAX_CAUSES + len(left_out))
    if scene.fails_together:
        bygone = children.count(indexes.FAILURES, up_to=(_bygone_before(scene), -1))
        best += children.between(indexes.FAILURES, bygone, bygone + MAX_CAUSES + len(left_out))
    for child in best:
        if child.uid not in left_out:
            found.add_all(child, child.facts.causes)


def _add_past(scene: Scene, found: Gathered) -> None:
    """A failure keeps the causes of Pods that are gone, but not those of an attempt that it was restarted from."""
    children, rounds = scene.children, scene.recall.rounds
    began = rounds[-1].time if rounds else 0
    outdated = children.count(indexes.PAST_FAILURES, up_to=(began, -1))
    found.total += children.tally(indexes.PAST_CAUSE_COUNT) - outdated
    earliest = children.between(indexes.PAST_FAILURES, outdated, outdated + MAX_CAUSES) if rounds else []
    for child in (*_firsts(scene, indexes.LAST_CAUSES), *earliest):
        if not child.facts.causes:
            found.add_all(child, [finding for finding in child.facts.kept if (finding.ended_at or began) >= began])


def _add_lasting(scene: Scene, health: Health, found: Gathered) -> None:
    """States that are ordinary for a while."""
    children, durations = scene.children, scene.durations
    is_unwell = health in (Health.DEGRADED, Health.FAILED)
    warned = children.count(indexes.WARNINGS) if is_unwell else scene.lasted(indexes.WARNINGS, durations.warning_after)
    for child in _firsts(scene, indexes.WARNINGS, warned):
        found.add_all(child, child.facts.warnings)

    stuck = scene.lasted(indexes.TERMINATING, durations.terminating_after)
    for child in _firsts(scene, indexes.TERMINATING, stuck):
        deadline = child.facts.deletion.deadline
        message = f"The Pod should have ended by {format_time(deadline)}"
        found.add_all(child, [Finding(ranks.STUCK_TERMINATING, "StuckTerminating", message, time=deadline)])

    unexplained = children.count(indexes.UNEXPLAINED) if scene.recall.is_out else 0
    for child in _firsts(scene, indexes.UNEXPLAINED, unexplained):
        message = f"The Pod is {child.facts.phase or 'Pending'} and not ready"
        found.add_all(child, [Finding(ranks.NOT_READY, "NotReady", message, time=child.facts.unready.since)])

    lingering = scene.lasted(indexes.LINGERING, durations.sidecar_after)
    for child in _firsts(scene, indexes.LINGERING, lingering):
        found.add_all(child, [_lingering(child)])
    found.total += warned + stuck + unexplained + lingering


def _lingering(child: Child) -> Finding:
    lingering = child.facts.lingering
    message = f"The work has ended, but the Pod is kept running by {', '.join(lingering.running)}"
    return Finding(ranks.LINGERING, "SidecarStillRunning", message, lingering.running[0], lingering.since)


def _keep_losses(previous: Sequence[Cause], found: Gathered) -> None:
    """A Node may come back, and a Pod that is deleted from it may leave no cause. The job has failed all the same."""
    for blame in _losses(previous):
        others = [key for key, one in found.blamed.items() if one.name == blame.name and not one.finding.container]
        if any(found.blamed[key].finding.reason == NODE_NOT_READY for key in others):
            continue
        for key in others:
            del found.blamed[key]
        found.add(blame)
        found.total += not others


def _losses(causes: Sequence[Cause]) -> Iterator[Blame]:
    for cause in causes:
        if cause.reason == NODE_NOT_READY:
            time = parse_time(cause.time or "")
            finding = Finding(ranks.LOST_NODE, cause.reason, cause.message, time=time, ending=Ending.DISRUPTION)
            yield Blame(cause.kind, cause.name, "", "", cause.node, finding)
