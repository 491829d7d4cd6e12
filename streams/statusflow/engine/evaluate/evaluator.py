"""Runs a root's resolver and then the rules that all kinds share, and has the judgement reported."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec

from statusflow.diagnosis.assessing import Assessment, assess
from statusflow.diagnosis.recall import Recall
from statusflow.diagnosis.scene import PodChange, Scene
from statusflow.engine.evaluate import change_detection, lineage, outputs
from statusflow.engine.evaluate.change_detection import Judgement, RecordFields, Trigger
from statusflow.engine.evaluate.effects import Transition
from statusflow.engine.policy import Policy
from statusflow.engine.route.router import resolver_error
from statusflow.engine.state import formats
from statusflow.engine.state.child_index import child_of
from statusflow.engine.state.facts import AnyChildFacts, RootFacts
from statusflow.engine.state.objects import Move, Objects
from statusflow.engine.state.rows import ObjectRow, StatusRow
from statusflow.kinds.children import indexes
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.clock import Clock
from statusflow.kinds.registry import Registry
from statusflow.kinds.resolver import Child, Context, Verdict
from statusflow.model.health import Health
from statusflow.model.times import parse_time
from statusflow.model.wire import Resource, causes_in

MAX_WORD_BYTES = 256

_words = attrgetter("status", "reason", "message", "details")

_decoder: Callable[[Any], Callable[[bytes], Any]] = cache(lambda stored: msgspec.msgpack.Decoder(stored).decode)


@dataclass(frozen=True)
class Evaluator:
    """It changes only the status row that it is given, and reads no other."""

    policy: Policy
    registry: Registry

    def live(
        self,
        status: StatusRow,
        root: RootFacts,
        row: ObjectRow,
        objects: Objects,
        moves: Sequence[Move],
        trigger: Trigger,
    ) -> Transition | None:
        scene = self._scene(status, root, row, objects, moves, trigger)
        context: Context[Any] = Context(
            scene.children,
            scene.children if trigger.is_own or status.ask_more_at is not None else _Touched(moves),
            trigger.clock,
            trigger.ticked,
            None,
            clock=scene.clock,
            durations=scene.durations,
        )
        try:
            verdict = self._resolve(status, root, context)
        except Exception as error:
            verdict, context.intents, context.wake_at, context.milestones = resolver_error(error), [], None, []
        found = assess(scene, verdict)

        # A wake-up that is already due would be ticked for ever.
        status.wake_at = None if trigger.ticked and (context.wake_at or 0) <= trigger.clock else context.wake_at
        status.deleted_at = None
        if trigger.ticked and status.review and status.review[1] <= trigger.clock:
            trigger.evidence, trigger.due = scene.clock.began, status.review[1]
        _plan_review(status, scene.clock, trigger)
        has_news = context.milestones or context.intents or status.ask_more_at is not None
        resource = lineage.placed(objects, row, root.resource)
        if trigger.is_leaf and not has_news and _is_as_recorded(status, resource, verdict, found, scene):
            return None
        judgement = _judgement(resource, verdict, found, scene, row, objects)
        judgement.milestones = context.milestones
        transition = change_detection.report(status, judgement, trigger, self.policy)
        asked_all = outputs.request(status, resource, context.intents, trigger.time)
        status.ask_more_at = None if asked_all else trigger.clock
        return transition

    def gone(self, status: StatusRow, resource: Resource, trigger: Trigger) -> Transition | None:
        """It was deleted, a namesake replaced it, or it became another root's child."""
        status.memory, status.wake_at, status.ask_more_at, status.deleted_at = {}, None, None, trigger.received
        status.recall, status.review = Recall(), None
        last = RecordFields()
        if record := status.record:
            last = RecordFields(None, 0, [], record.generation, record.observed_generation, record.last_change, 0)
        return change_detection.report(
            status, Judgement(resource, change_detection.DELETED, last), trigger, self.policy
        )

    def due(self, status: StatusRow) -> float | None:
        """When the root's next timer is due, by its cluster's clock."""
        review_at = status.review[1] if status.review else None
        times = (
            status.wake_at,
            review_at,
            status.calm_at,
            status.ask_more_at,
            change_detection.stuck_at(status, self.policy),
        )
        return min([time for time in times if time is not None], default=None)

    def _scene(
        self,
        status: StatusRow,
        root: RootFacts,
        row: ObjectRow,
        objects: Objects,
        moves: Sequence[Move],
        trigger: Trigger,
    ) -> Scene:
        # What had lasted long enough at first sight needs no tick to prove it.
        before = max(status.first_seen, status.reviewed_at)
        if trigger.ticked:
            status.reviewed_at = max(status.reviewed_at, trigger.clock)
        changes, replaced = [], []
        for child, old, new in moves:
            if isinstance(old, PodFacts) or isinstance(new, PodFacts):
                changes.append(PodChange(child, _pod(old), _pod(new)))
        kind = self.registry.kind((root.resource.group, root.resource.kind))
        if kind.replaces_pods and not status.record:
            replaced = [PodChange(child, None, _pod(facts)) for child, facts in objects.replaced_children(row)]
        return Scene(
            kind=kind,
            root=root,
            root_time=row.time,
            children=objects.children(row),
            changes=changes,
            replaced=replaced,
            previous=status.record,
            first_seen=status.first_seen,
            recall=status.recall,
            now=trigger.time,
            clock=Clock(max(before, status.reviewed_at), before),
            durations=self.policy.durations,
        )

    def _resolve(self, status: StatusRow, root: RootFacts, context: Context[Any]) -> Verdict:
        resolver = self.registry.resolvers.get(root.resolver)
        if resolver is None:
            return Verdict("Unknown", Health.UNKNOWN, "ResolverError", f"The resolver {root.resolver} is not installed")
        remembered = status.memory.get(resolver.name)
        if resolver.memory and remembered:
            context.memory = _decoder(resolver.memory)(remembered)

        verdict = resolver.resolve(_decoder(resolver.facts)(root.packed), context)

        if context.memory is not None:
            status.memory = {**status.memory, resolver.name: formats.pack(context.memory)}
        elif remembered:
            status.memory = {name: packed for name, packed in status.memory.items() if name != resolver.name}
        return verdict


class _Touched(msgspec.Struct, gc=False):
    """The children that changed and still exist. Few resolvers ask, so they are only looked at then."""

    moves: Sequence[Move]

    def __iter__(self) -> Iterator[Child]:
        return (child_of(row, told) for row, _, told in self.moves if told and not row.fact.version.deleted)


def _is_as_recorded(status: StatusRow, resource: Resource, verdict: Verdict, found: Assessment, scene: Scene) -> bool:
    """Most events of a Pod change nothing, which is quick to see while its root has no causes to compare."""
    record = status.record
    if not record or record.causes or record.truncated or status.truncated:
        return False
    if found.causes or found.causes_total or found.crash:
        return False
    return (
        _words(record) == _words(verdict)
        and record.resource == resource
        and (record.health, record.available, record.causes_total) == (found.health, found.available, 0)
        and record.gpus == scene.children.tally(indexes.GPUS)
        and found.can_become_stuck == (status.waiting_since is not None)
    )


def _pod(facts: AnyChildFacts | None) -> PodFacts | None:
    return facts if isinstance(facts, PodFacts) else None


def _plan_review(status: StatusRow, clock: Clock, trigger: Trigger) -> None:
    """Events that come after later ones are given the time that was left when they happened."""
    due = clock.next_due
    if due is None:
        status.review = None
    elif not status.review or status.review[0] != due:
        status.review = due, max(trigger.clock, due + max(trigger.clock - trigger.time, 0))


def _judgement(
    resource: Resource, verdict: Verdict, found: Assessment, scene: Scene, row: ObjectRow, objects: Objects
) -> Judgement:
    root, previous, causes, total = scene.root, scene.previous, found.causes, found.causes_total
    chain = lineage.chain(objects, row, found.first.address, found.first.uid) if found.first else []
    if found.health is Health.FAILED and not causes and previous and previous.health is Health.FAILED:
        # A failure keeps its causes, even once nothing is left of the objects that gave them.
        causes, total, chain = causes_in(previous), previous.causes_total or len(previous.causes), previous.chain

    status, reason = formats.clip(verdict.status, MAX_WORD_BYTES), formats.clip(verdict.reason, MAX_WORD_BYTES)
    gpus = scene.children.tally(indexes.GPUS)
    return Judgement(
        resource,
        Verdict(status, found.health, reason, formats.clip(verdict.message), verdict.details, causes),
        RecordFields(found.available, total, chain, root.generation, root.observed_generation, root.last_change, gpus),
        can_become_stuck=found.can_become_stuck,
        began=_began(verdict, found, scene),
        crash=found.crash,
    )


def _began(verdict: Verdict, found: Assessment, scene: Scene) -> float | None:
    """When the health began, as far as the objects tell."""
    if found.health is Health.PROGRESSING and scene.root.activity.serving:
        return None  # a rolling update or a scale-up moves none of its conditions
    if found.health is verdict.health or found.health is not Health.DEGRADED:
        return scene.root.settled_at
    # The root's own conditions say nothing of what its Pods make of it. A loop's last crash is not its start.
    if (broken := scene.children.first(indexes.BROKEN)) and broken.facts.unready:
        since: float | None = broken.facts.unready.since
        return since
    is_outage = scene.recall.is_out or not found.causes
    return scene.recall.down_since if is_outage else parse_time(found.causes[0].time or "")
