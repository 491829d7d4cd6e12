"""Judges one root: runs its resolver, then the rules that all kinds share, and then change detection."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec

from statusflow.diagnosis.last_resort import OWN_STATUS
from statusflow.diagnosis.merge import Assessment
from statusflow.engine.evaluate import causes, change_detection, last_run, lineage, outputs, stuck, suspects
from statusflow.engine.evaluate.assessment import Assessor, pod_changes
from statusflow.engine.evaluate.effects import Transition
from statusflow.engine.evaluate.evaluation import Evaluation, RecordFields, Trigger, brief
from statusflow.engine.policy import Policy
from statusflow.engine.route.router import resolver_error
from statusflow.engine.state import formats, keys
from statusflow.engine.state.child_index import GPUS, ChildIndex, child_of
from statusflow.engine.state.facts import RootFacts
from statusflow.engine.state.objects import Move, Objects
from statusflow.engine.state.rows import ObjectRow, StatusRow
from statusflow.kinds.children.facts import Child
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.clock import Clock
from statusflow.kinds.declaration import POD
from statusflow.kinds.registry import Registry
from statusflow.kinds.resolver import Context, Verdict
from statusflow.model.health import QUIET, Health
from statusflow.model.reasons import Rank
from statusflow.model.texts import clip
from statusflow.model.times import parse_time
from statusflow.model.wire import Cause, Record, Resource

MAX_WORD_BYTES = 256

_decoder: Callable[[Any], Callable[[bytes], Any]] = cache(lambda stored: msgspec.msgpack.Decoder(stored).decode)


@dataclass(frozen=True)
class Evaluator:
    """Judges roots. Each call changes only the status row that it is given, and reads no other status row."""

    policy: Policy
    registry: Registry

    def live(
        self,
        status: StatusRow,
        root: RootFacts,
        row: ObjectRow,
        objects: Objects,
        children: ChildIndex,
        moves: Sequence[Move],
        trigger: Trigger,
    ) -> Transition | None:
        """Judges a root that exists. `moves` are its children that have just changed.

        The early returns are the shortcuts that `last_run` describes.
        """
        kind = self.registry.kind((root.resource.group, root.resource.kind))
        assessor = Assessor(self.policy, kind, status, row, root, children, moves, trigger)
        settled = last_run.settled_run(status, row, children, moves) if trigger.is_leaf else None
        if settled and children.touched.isdisjoint(settled.other_inputs):
            if assessor.keeps_opinions(settled):
                return None
            settled = None

        clock = _clock(status, trigger)
        touched = children if trigger.is_own or status.ask_more_at is not None else _Touched(moves)
        resolving: Context[Any] = Context(
            children, touched, trigger.clock, trigger.ticked, None, clock=clock, durations=self.policy.durations
        )
        verdict, resolver_due = self._resolve(status, root, resolving), clock.next_due
        has_more = resolver_due or status.review or resolving.wake_at or resolving.milestones or resolving.intents
        is_same = settled and not has_more and settled.had(verdict) and GPUS not in children.touched
        if settled and is_same and assessor.keeps_opinions(settled):
            return None
        replaced = objects.replaced_children(row) if kind.replaces_pods and not status.record else ()
        found = assessor.assess(verdict, resolving, pod_changes([(child, None, facts) for child, facts in replaced]))

        # A timer that is already due when it is set would fire again without end.
        status.wake_at = None if trigger.ticked and (resolving.wake_at or 0) <= trigger.clock else resolving.wake_at
        status.deleted_at = None
        if trigger.ticked and status.review and status.review[1] <= trigger.clock:
            trigger.evidence, trigger.due = clock.began, status.review[1]
        _plan_review(status, min(filter(None, (resolver_due, found.wake_at)), default=None), trigger)

        evaluation = _evaluation(assessor, verdict, found, objects)
        evaluation.milestones, evaluation.deleted_crashes = resolving.milestones, _deleted_crashes(moves)
        transition = change_detection.report(status, evaluation, trigger, self.policy)
        asked_all = outputs.request(status, evaluation.resource, resolving.intents, trigger.time)
        status.ask_more_at = None if asked_all else trigger.clock
        resolver, crash = self.registry.resolvers.get(root.resolver), found.recent_crash
        if resolver and resolver.reads_only_indexes and not (crash and last_run.has_left(crash, row, objects)):
            children.last_run.settle(status.record, kind)
        return transition

    def gone(self, status: StatusRow, resource: Resource, trigger: Trigger) -> Transition | None:
        """Reports a root as Deleted. It was deleted, a namesake replaced it, or it became another root's child."""
        status.memory, status.wake_at, status.ask_more_at, status.deleted_at = {}, None, None, trigger.received
        status.rule_states, status.review = {}, None
        last = RecordFields()
        if record := status.record:
            last = RecordFields(None, 0, [], record.generation, record.observed_generation, record.last_change, 0)
        evaluation = Evaluation(resource, change_detection.DELETED, last)
        return change_detection.report(status, evaluation, trigger, self.policy)

    def due(self, status: StatusRow) -> float | None:
        """Returns when the root's next timer is due, by its cluster's clock."""
        review_at = status.review[1] if status.review else None
        stuck_at = stuck.stuck_at(status, self.policy)
        times = (status.wake_at, review_at, status.calm_at, status.ask_more_at, stuck_at)
        return min([time for time in times if time is not None], default=None)

    def _resolve(self, status: StatusRow, root: RootFacts, context: Context[Any]) -> Verdict:
        resolver = self.registry.resolvers.get(root.resolver)
        if resolver is None:
            return Verdict("Unknown", Health.UNKNOWN, "ResolverError", f"The resolver {root.resolver} is not installed")
        remembered = status.memory.get(resolver.name)
        try:
            if resolver.memory and remembered:
                context.memory = _decoder(resolver.memory)(remembered)
            verdict = resolver.resolve(_decoder(resolver.facts)(root.packed), context)
            if context.memory is not None:
                status.memory = {**status.memory, resolver.name: formats.pack(context.memory)}
            elif remembered:
                status.memory = {name: packed for name, packed in status.memory.items() if name != resolver.name}
        except Exception as error:
            context.intents, context.wake_at, context.milestones = [], None, []
            return resolver_error(error)
        return verdict


class _Touched(msgspec.Struct, gc=False):
    """The children that changed and still exist. They are built lazily, because few resolvers ask for them."""

    moves: Sequence[Move]

    def __iter__(self) -> Iterator[Child]:
        return (child_of(row, told) for row, _, told in self.moves if told and not row.fact.version.deleted)


def _deleted_crashes(moves: Sequence[Move]) -> list[str]:
    """Returns the names of the Pods that had crashed, and have just been deleted."""
    names = []
    for child, old, _ in moves:
        if child.fact.version.deleted and getattr(old, "crash", None):
            names.append(keys.name_of(child.fact.address))
    return names


def _clock(status: StatusRow, trigger: Trigger) -> Clock:
    # A state that had already lasted long enough when the root was first seen does not wait for a timer.
    before = max(status.first_seen, status.reviewed_at)
    if trigger.ticked:
        status.reviewed_at = max(status.reviewed_at, trigger.clock)
    return Clock(max(before, status.reviewed_at), before)


def _plan_review(status: StatusRow, due: float | None, trigger: Trigger) -> None:
    """Sets the timer for the next review. An event that arrives late gets the time that was left when it happened."""
    if due is None:
        status.review = None
    elif not status.review or status.review[0] != due:
        status.review = due, max(trigger.clock, due + max(trigger.clock - trigger.time, 0))


def _evaluation(assessor: Assessor, verdict: Verdict, found: Assessment, objects: Objects) -> Evaluation:
    root, row, kind, previous, chain = assessor.root, assessor.row, assessor.kind, assessor.status.record, []
    own = () if found.health in QUIET else verdict.causes
    listed, total = causes.listed(found, own, kind, objects) if found.causes or own else ((), 0)
    first = found.causes[0] if found.causes and (kind.own_causes_last or not own) else None
    if first:
        chain = lineage.chain(objects, row, first.origin.address, first.origin.uid)
    if listed:
        listed = (_with_suspect(listed[0], first, assessor, found, objects), *listed[1:])
    unlisted = causes.unlisted(found, listed, assessor.children) if total > len(listed) else None
    if found.health is Health.FAILED and not own and previous and _has_lost_its_causes(found, previous):
        # A failure keeps its causes, even once nothing is left of the objects that gave them.
        listed, total, chain = tuple(previous.causes), previous.causes_total or len(previous.causes), previous.chain
        unlisted = previous.unlisted_causes

    word, reason = clip(verdict.status, MAX_WORD_BYTES), clip(verdict.reason, MAX_WORD_BYTES)
    gpus = assessor.children.total(GPUS)
    spec = root.generation, root.observed_generation, root.last_change
    recent_crash = brief(causes.published(found.recent_crash, objects)) if found.recent_crash else None
    return Evaluation(
        lineage.placed(objects, row, root.resource),
        Verdict(word, found.health, reason, clip(verdict.message), verdict.details, listed),
        RecordFields(found.available, total, chain, *spec, gpus, unlisted, recent_crash),
        can_become_stuck=found.can_become_stuck,
        began=_began(verdict, found, root),
        crash=causes.published(found.crash, objects) if found.crash else None,
    )


def _with_suspect(
    cause: Cause, finding: Finding | None, assessor: Assessor, found: Assessment, objects: Objects
) -> Cause:
    edit, config = assessor.root.last_change, finding.changed if finding else None
    record = assessor.status.record
    if not (edit or config or (record and record.causes and record.causes[0].change)):
        return cause
    if record and record.episode and not record.episode.ended:
        began = parse_time(record.episode.began)
    else:
        record, began = None, found.since or parse_time(cause.time or "")
    pod = objects.get(finding.origin.address, finding.origin.uid) if finding and cause.kind == POD[1] else None
    created = pod.fact.created if pod and pod is not assessor.row else None
    return suspects.with_suspect(cause, edit, config, record, pod_created=created, began=began or assessor.trigger.time)


def _has_lost_its_causes(found: Assessment, previous: Record) -> bool:
    was_explained = previous.health is Health.FAILED and any(one.code != OWN_STATUS.code for one in previous.causes)
    return was_explained and all(finding.rank is Rank.OWN_WORDS for finding in found.causes)


def _began(verdict: Verdict, found: Assessment, root: RootFacts) -> float | None:
    """Returns when the health began, as far as the objects show it."""
    if found.health is Health.PROGRESSING and root.activity.serving:
        return None  # a rolling update or a scale-up moves none of its conditions
    if found.health is verdict.health or found.health is not Health.DEGRADED:
        return root.settled_at
    # The rules made the root Degraded, so its own conditions do not show when that began.
    return found.since or (found.causes[0].time if found.causes else None)
