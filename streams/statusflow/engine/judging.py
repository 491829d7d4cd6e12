"""Runs a root's resolver, and adds what all kinds share: broken Pods and the ranking of causes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import msgspec

from statusflow.engine import formats, outputs, reporting
from statusflow.engine.effects import Transition
from statusflow.engine.facts import RootFacts
from statusflow.engine.policy import Policy
from statusflow.engine.reporting import Trigger
from statusflow.engine.routing import resolver_error
from statusflow.engine.rows import StatusRow
from statusflow.model.health import Health
from statusflow.model.wire import Resource
from statusflow.resolvers.base import Cause, Child, Children, Context, Verdict
from statusflow.resolvers.children import BROKEN, CAUSES, LAST_CAUSES
from statusflow.resolvers.registry import Registry

MAX_CAUSES = 10
MAX_WORD_BYTES = 256

_WITHOUT_CAUSES = (Health.HEALTHY, Health.SUCCEEDED, Health.DELETED)


_decoder: Callable[[Any], Callable[[bytes], Any]] = cache(lambda stored: msgspec.msgpack.Decoder(stored).decode)


@dataclass(frozen=True)
class Judge:
    """It changes only the status row that it is given, and reads no other."""

    policy: Policy
    registry: Registry

    def live(
        self, status: StatusRow, root: RootFacts, children: Children, touched: Iterable[Child], trigger: Trigger
    ) -> Transition | None:
        context: Context[Any] = Context(
            children, touched if status.ask_more_at is None else children, trigger.received, trigger.ticked, None
        )
        try:
            verdict = self._resolve(status, root, context)
        except Exception as error:
            verdict, context.intents, context.wake_at, context.milestones = resolver_error(error), [], None, []

        # A wake-up that is already due would be ticked for ever.
        status.wake_at = None if trigger.ticked and (context.wake_at or 0) <= trigger.received else context.wake_at
        status.deleted_at = None
        verdict = _with_pods(verdict, children)
        transition = reporting.report(status, root.resource, verdict, trigger, self.policy, context.milestones)
        asked_all = outputs.request(status, root.resource, context.intents, trigger.time)
        status.ask_more_at = None if asked_all else trigger.received
        return transition

    def gone(self, status: StatusRow, resource: Resource, trigger: Trigger) -> Transition | None:
        """It was deleted, a namesake replaced it, or it became another root's child."""
        status.memory, status.wake_at, status.ask_more_at, status.deleted_at = {}, None, None, trigger.received
        return reporting.report(status, resource, reporting.DELETED, trigger, self.policy)

    def due(self, status: StatusRow) -> float | None:
        """The received time of the root's next timer."""
        times = (status.wake_at, status.calm_at, status.ask_more_at, reporting.stuck_at(status, self.policy))
        return min([time for time in times if time is not None], default=None)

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


def _with_pods(verdict: Verdict, children: Children) -> Verdict:
    """Pods tell the truth first: the status stays the system's own, but not the health."""
    health = verdict.health
    if health in (Health.HEALTHY, Health.PROGRESSING) and children.first(BROKEN):
        health = Health.DEGRADED
    causes = () if health in _WITHOUT_CAUSES else (*verdict.causes, *_pod_causes(children, health))[:MAX_CAUSES]
    status, reason = formats.clip(verdict.status, MAX_WORD_BYTES), formats.clip(verdict.reason, MAX_WORD_BYTES)
    return Verdict(status, health, reason, formats.clip(verdict.message), verdict.details, causes)


def _pod_causes(children: Children, health: Health) -> list[Cause]:
    """A failure keeps its causes, even those of Pods that are gone."""
    mark = LAST_CAUSES if health is Health.FAILED else CAUSES
    if not children.first(mark):
        return []
    # Children are marked in the order of their best cause, so the best ten causes lie within the first ten children.
    firsts = list(islice(children.marked(mark), MAX_CAUSES))
    found = [(finding, child) for child in firsts for finding in child.facts.last_causes]
    found.sort(key=lambda pair: (pair[0].rank, pair[1].name, pair[0].container or ""))
    return [Cause(child.kind, child.name, f.reason, f.message, f.container) for f, child in found[:MAX_CAUSES]]
