"""Runs a root's resolver, and adds what all kinds share: broken Pods and the ranking of causes."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from typing import Any

import msgspec

from statusflow.engine import formats
from statusflow.engine.facts import Child, Root
from statusflow.engine.family import Family
from statusflow.engine.reporting import Moment, report
from statusflow.engine.routing import resolver_error
from statusflow.engine.row import Row, Track
from statusflow.model.health import Health
from statusflow.resolvers.base import Cause, Context, Verdict
from statusflow.resolvers.catalog import Catalog
from statusflow.resolvers.children import BROKEN, CAUSES, LAST_CAUSES

MAX_CAUSES = 10
MAX_WORD_BYTES = 256

_WITHOUT_CAUSES = (Health.HEALTHY, Health.SUCCEEDED, Health.DELETED)


_decoder: Callable[[Any], Callable[[bytes], Any]] = cache(lambda stored: msgspec.msgpack.Decoder(stored).decode)


def judge(row: Row, root: Root, track: Track, touched: Iterable[Child], catalog: Catalog, moment: Moment) -> None:
    family = row.family
    context: Context[Any] = Context(family, touched, moment.received, moment.ticked, None)
    try:
        verdict = _resolve(root, track, context, catalog)
        requests = [(intent, target.uid) for intent in context.intents for target in intent.targets]
    except Exception as error:
        verdict, requests, context.wake_at, context.milestones = resolver_error(error), [], None, []

    # A wake-up that is already due would be ticked for ever.
    track.wake_at = None if moment.ticked and (context.wake_at or 0) <= moment.received else context.wake_at
    report(track, root, _with_pods(verdict, family), moment, truncated=row.truncated, milestones=context.milestones)
    for intent, uid in requests:
        if family.note_request(row.children[uid], intent.action, intent.round):
            moment.outputs.request(root.resource, intent, row.children[uid], moment.time)


def _resolve(root: Root, track: Track, context: Context[Any], catalog: Catalog) -> Verdict:
    resolver = catalog.by_name.get(root.resolver)
    if resolver is None:
        return Verdict("Unknown", Health.UNKNOWN, "ResolverError", f"The resolver {root.resolver} is not installed")
    if resolver.memory and (remembered := track.memory.get(resolver.name)):
        context.memory = _decoder(resolver.memory)(remembered)

    verdict = resolver.resolve(_decoder(resolver.facts)(root.facts), context)

    if context.memory is None:
        track.memory.pop(resolver.name, None)
    else:
        track.memory[resolver.name] = formats.pack(context.memory)
    return verdict


def _with_pods(verdict: Verdict, family: Family) -> Verdict:
    """Pods tell the truth first: the status stays the system's own, but not the health."""
    health = verdict.health
    if health in (Health.HEALTHY, Health.PROGRESSING) and family.first(BROKEN):
        health = Health.DEGRADED
    causes = () if health in _WITHOUT_CAUSES else (*verdict.causes, *_pod_causes(family, health))[:MAX_CAUSES]
    status, reason = formats.clip(verdict.status, MAX_WORD_BYTES), formats.clip(verdict.reason, MAX_WORD_BYTES)
    return Verdict(status, health, reason, formats.clip(verdict.message), verdict.details, causes)


def _pod_causes(family: Family, health: Health) -> list[Cause]:
    """A failure keeps its causes, even those of Pods that are gone."""
    mark = LAST_CAUSES if health is Health.FAILED else CAUSES
    if not family.first(mark):
        return []
    # Children are marked in the order of their best cause, so the best ten causes lie within the first ten children.
    children: list[Any] = list(islice(family.marked(mark), MAX_CAUSES))
    found = [(finding, child) for child in children for finding in child.facts.last_causes]
    found.sort(key=lambda pair: (pair[0].rank, pair[1].name, pair[0].container or ""))
    return [Cause(child.kind, child.name, f.reason, f.message, f.container) for f, child in found[:MAX_CAUSES]]
