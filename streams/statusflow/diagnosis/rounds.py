"""Groups that answer a failure with new Pods: which failures are one round, and when the rounds are a loop.

Rounds are told apart by the Pods' own times, because a backlog delivers different Pods in any order.
"""

from msgspec import structs

from statusflow.diagnosis.recall import Blame, Round
from statusflow.diagnosis.scene import PodChange, Scene
from statusflow.kinds.children import indexes
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.health import UNWELL, Health
from statusflow.model.times import parse_time

ROUNDS_IN_A_LOOP = 3
# Ranks that lose a peer to a rollout or a scale-down fail within this time.
_AFTERMATH_SECONDS = 60


def follow(scene: Scene) -> None:
    """Brings `recall.rounds` and `recall.loop` up to date."""
    recall, window = scene.recall, scene.durations.restart_window
    found = filter(None, (_as_round(scene, change) for change in (*scene.replaced, *scene.changes)))
    for failure in sorted(found, key=_order):
        if _is_got_over(scene, failure):
            recall.rounds = ()
        recall.rounds = _with(recall.rounds, failure, window)
        counted = [round for round in recall.rounds if round.counts]
        is_loop = len(counted) == ROUNDS_IN_A_LOOP and counted[-1].time - counted[0].time <= window
        if scene.kind.replaces_pods and counted and (recall.loop or is_loop):
            recall.loop = counted[-1].first

    latest = recall.rounds[-1] if recall.rounds else None
    if latest and latest.replaced_at is None and any(_replaces(latest, change) for change in scene.changes):
        recall.rounds = (*recall.rounds[:-1], structs.replace(latest, replaced_at=scene.now))
    if recall.loop and scene.clock.has_lasted(recall.loop.finding.time or 0, window):
        recall.loop = None


def first_in_place(scene: Scene, health: Health) -> tuple[Blame, ...]:
    """Ranks that restart in place all end up looping on a timeout. Only the first exit tells why."""
    latest = scene.recall.rounds[-1] if scene.recall.rounds else None
    if not (latest and latest.in_place and health in UNWELL) or scene.kind.replaces_pods:
        return ()
    previous = scene.previous
    if previous and previous.health in UNWELL:
        is_to_blame = any(parse_time(str(cause.time or "")) == latest.time for cause in previous.causes[:1])
    else:
        is_to_blame = scene.now - latest.time <= scene.durations.restart_window
    return (latest.first,) if is_to_blame and scene.children.has(indexes.FAILURES) else ()


def _is_got_over(scene: Scene, failure: Round) -> bool:
    """No replacement ends a round of restarts in place, so a spell of good health does."""
    rounds, previous = scene.recall.rounds, scene.previous
    if not (rounds and rounds[-1].in_place and previous) or scene.kind.replaces_pods:
        return False
    return previous.health not in UNWELL and failure.time - rounds[-1].time > scene.durations.restart_window


def _order(failure: Round) -> tuple[float, int, str, str]:
    return failure.time, failure.first.finding.rank, failure.first.name, failure.first.uid


def _as_round(scene: Scene, change: PodChange) -> Round | None:
    """The Pod's failure, if it is a new one, as a round of its own."""
    finding, known = _first_ending(change.after), _first_ending(change.before)
    if not (finding and finding.time) or (known and known.time == finding.time):
        return None
    created, stopped_at = change.row.fact.created or 0, int(scene.recall.stopped_at or 0)
    is_aftermath = created < stopped_at <= finding.time <= stopped_at + _AFTERMATH_SECONDS
    counts = finding.ending is Ending.FAILURE and not is_aftermath
    in_place = bool(change.after and change.after.crash and change.after.crash.time == finding.time)
    return Round(finding.time, created, Blame.of(change.child, finding), counts, in_place=in_place)


def _first_ending(pod: PodFacts | None) -> Finding | None:
    """What a deletion kills gives no finding."""
    if not pod:
        return None
    endings = [finding for finding in pod.last_causes if finding.ended_at]
    return min(endings, key=lambda finding: finding.time or 0) if endings else pod.last_crash


def _with(rounds: tuple[Round, ...], failure: Round, window: float) -> tuple[Round, ...]:
    earlier = [round for round in rounds if round.time <= failure.time]
    later = [round for round in rounds if round.time > failure.time]
    if earlier and _belongs_to(earlier[-1], failure):
        return rounds
    if later and later[0].time - failure.time <= window and _belongs_to(failure, later[0]):
        failure = structs.replace(failure, replaced_at=later.pop(0).replaced_at)  # the first was reported late
    every = [*earlier, failure, *later]
    counted = [round for round in every if round.counts][-ROUNDS_IN_A_LOOP:]
    return (*counted, *(() if every[-1].counts else every[-1:]))


def _belongs_to(round: Round, failure: Round) -> bool:
    """It came before the round's replacements started."""
    is_replacement = failure.created >= round.time and failure.first.uid != round.first.uid
    return failure.time == round.time or (not is_replacement and failure.time <= (round.replaced_at or failure.time))


def _replaces(round: Round, change: PodChange) -> bool:
    fact, has_started = change.row.fact, change.after is not None and change.after.phase == "Running"
    return has_started and (fact.created or 0) >= round.time and fact.uid != round.first.uid
