"""Crashes that leave no trace: a restart in place, a group that keeps being replaced, a failed Pod's deletion."""

from msgspec import structs

from statusflow.engine.diagnosis.recall import Blame, Round
from statusflow.engine.diagnosis.scene import PodChange, Scene
from statusflow.model.health import Health
from statusflow.resolvers.findings import Ending, Finding
from statusflow.resolvers.pod_facts import PodFacts

ROUNDS_IN_A_LOOP = 3
# Ranks that lose a peer to a rollout or a scale-down fail within this time.
_AFTERMATH_SECONDS = 60


def in_place(scene: Scene) -> Blame | None:
    """The crash to announce, if there is one."""
    recall = scene.recall
    for change in scene.changes:
        before, after = change.before, change.after
        if not (before and after and (crash := _crash(after))) or before.ready is None:
            continue
        time, known = crash.time or 0, _crash(before)
        is_new = time > scene.first_seen and time > (known.time or 0 if known else 0)
        is_in_loop = scene.previous and scene.previous.health is Health.DEGRADED and (before.broken or recall.loop)
        is_too_soon = recall.crash_told is not None and time < recall.crash_told + scene.durations.crash_interval
        if is_new and not is_in_loop and not is_too_soon:
            recall.crash_told = time
            return Blame.of(change.child, crash)
    return None


def _crash(pod: PodFacts) -> Finding | None:
    """A clean exit is a crash only if a probe forced it."""
    return pod.crash if pod.crash and (pod.crash.exit_code or pod.crash.probe) else None


def follow_rounds(scene: Scene) -> None:
    """Brings `recall.round` and `recall.loop` up to date."""
    recall = scene.recall
    failures = [(found, change) for change in scene.changes if (found := _first_ending(change.after))]
    for finding, change in sorted(failures, key=lambda pair: (pair[0].time, pair[0].rank)):
        _note_failure(scene, finding, change)
    if (round := recall.round) and round.replaced_at is None and any(_replaces(round, one) for one in scene.changes):
        recall.round = structs.replace(round, replaced_at=scene.now)
    if recall.loop and scene.clock.has_lasted(recall.loop.finding.time or 0, scene.durations.restart_window):
        recall.loop = None


def _first_ending(pod: PodFacts | None) -> Finding | None:
    """Since the Pod's last start in place. What a deletion kills gives no finding."""
    if not pod:
        return None
    endings = [finding for finding in pod.causes if finding.ended_at]
    return min(endings, key=lambda finding: finding.time or 0) if endings else _crash(pod)


def _replaces(round: Round, change: PodChange) -> bool:
    return bool(change.after and change.after.phase == "Running") and _is_younger(round, change)


def _is_younger(round: Round, change: PodChange) -> bool:
    return (change.row.fact.created or 0) >= round.time and change.row.fact.uid != round.first.uid


def _note_failure(scene: Scene, finding: Finding, change: PodChange) -> None:
    recall, round = scene.recall, scene.recall.round
    time, created, stopped_at = finding.time or 0, change.row.fact.created or 0, int(scene.recall.stopped_at or 0)
    is_aftermath = created < stopped_at <= time <= stopped_at + _AFTERMATH_SECONDS
    found = Round(time, Blame.of(change.child, finding), finding.ending is Ending.FAILURE and not is_aftermath)

    if round is None:
        recall.round = found
    elif time > round.time and (_is_younger(round, change) or time > (round.replaced_at or time)):
        if round.counts:
            recall.earlier_rounds = (*recall.earlier_rounds, round.time)[1 - ROUNDS_IN_A_LOOP :]
        recall.round = found
    elif time < round.time and created >= max(recall.earlier_rounds, default=0) and not round.replaced_at:
        recall.round = found  # the first failure of this round was reported late
    else:
        return

    earlier = recall.earlier_rounds
    is_third = len(earlier) == ROUNDS_IN_A_LOOP - 1 and time - earlier[0] <= scene.durations.restart_window
    if scene.kind.replaces_pods and found.counts and (recall.loop or is_third):
        recall.loop = found.first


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
