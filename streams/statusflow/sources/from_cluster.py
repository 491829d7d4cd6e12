"""Clusters as a source (`--direct`): an engine in this process makes the records, and there is no broker."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from statusflow import custom_rules
from statusflow._util.tasks import together
from statusflow.collector.files.recording import WriteBatch
from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.discovery import lookup
from statusflow.collector.kubernetes.discovery.selection import Question
from statusflow.collector.to_engine import LiveEngine
from statusflow.engine.local import Published
from statusflow.errors import StatusflowError
from statusflow.ingest.events import GroupKind, qualified_name
from statusflow.kinds.declaration import NODE
from statusflow.kinds.names import names_kind
from statusflow.kinds.registry import BUILT_IN
from statusflow.records.filters import Filter
from statusflow.records.freshness import freshness_of
from statusflow.records.patterns import Values, is_plain
from statusflow.records.read_model import ReadModel
from statusflow.settings import Settings
from statusflow.sources.engine_feed import EngineFeed
from statusflow.sources.interface import AwaitedRoots, ChangeListener, DataAge, Query, Reading

if TYPE_CHECKING:
    from statusflow.history.ingest.recorder import Recorder
    from statusflow.metrics.direct import DirectMetrics


class ClusterSource:
    """A `LiveSource`."""

    lists_cluster = True

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._listed: Reading | None = None
        self._engine_of_roots: LiveEngine | None = None

    @property
    def now(self) -> float:
        return time.time()

    def read(self, query: Query) -> Reading:
        self._listed = self._listed or Reading(asyncio.run(_list(self._settings, query)))
        return self._listed

    def full_name_of(self, kind: str) -> str:
        if self._settings.cloudpods or not is_plain(kind) or any(names_kind(kind, *known) for known in BUILT_IN):
            return kind
        try:
            meant = asyncio.run(_kinds_called(self._settings, kind))
        except StatusflowError:
            return kind  # the reading reports the problem, or goes on with the clusters that answer
        return qualified_name(*meant) if len(meant) == 1 else kind

    def age_of(self, reading: Reading, clusters: Sequence[str]) -> DataAge:
        return DataAge()

    async def check_reachable(self) -> None:
        """There is nothing to check, because following fails by itself if nothing can be watched at the start."""

    async def follow(self, model: ReadModel) -> None:
        await _follow(_live_engine(self._settings), self._settings, model)

    async def follow_everything(self, model: ReadModel, changes: ChangeListener, recorder: "Recorder") -> None:
        session = _live_engine(self._settings)
        self._metrics.add_watches(session.source.states, session.source.lookup_counts)
        await _follow(session, self._settings, model, changes.on_change, recorder, self._metrics)

    def metrics(self) -> "Sequence[DirectMetrics]":
        return [self._metrics]

    @cached_property
    def _metrics(self) -> "DirectMetrics":
        from statusflow.metrics.direct import DirectMetrics  # slow to import, and only `serve` needs it

        return DirectMetrics(self._settings)

    async def follow_roots(self, model: ReadModel, roots: AwaitedRoots) -> None:
        # The Pods of a root that has no namespace may be in any.
        namespaces = sorted({one.namespace for one in roots.found})
        narrowed: dict[str, object] = {"selector": None, "namespaces": namespaces if all(namespaces) else []}
        if len(self._settings.contexts) > 1:
            clusters = sorted({one.cluster for one in roots.found})
            narrowed |= {"contexts": clusters, "cluster": clusters[0]}
        settings = self._settings.model_copy(update=narrowed)
        kinds = {f"{one.resource.kind}.{one.resource.group or one.resource.version}" for one in roots.found}
        self._engine_of_roots = _live_engine(settings, Question(kinds, roots.needs, [one.name for one in roots.found]))
        await _follow(self._engine_of_roots, settings, model)

    async def take_in_evidence(self) -> None:
        if self._engine_of_roots:
            await self._engine_of_roots.take_in_evidence()

    def outage(self, model: ReadModel) -> str | None:
        """The model is stale as soon as one watch fails. Its freshness tells which roots that affects."""
        return None

    async def kept_records(self, wanted: Filter) -> ReadModel:
        return ReadModel()


def _live_engine(settings: Settings, question: Question | None = None) -> LiveEngine:
    return LiveEngine(settings, custom_rules.load(settings.rules), question)


async def _follow(
    session: LiveEngine,
    settings: Settings,
    model: ReadModel,
    on_change: Callable[[bytes], None] = lambda change: None,
    recorder: "Recorder | None" = None,
    metrics: "DirectMetrics | None" = None,
) -> None:
    """Fails if nothing can be watched at the start. A later failure only marks the model as stale."""
    feed = EngineFeed(session.engine, model, metrics.count if metrics else None)

    def apply(published: Published) -> None:
        if session.has_listed:
            feed.catch_up()
            if not model.caught_up:
                model.freshness.expect(session.source.clusters, time.time())
                model.mark_caught_up()
            model.mark_stale("; ".join(session.source.states.outages()) or None)
            for beat in session.heartbeats:
                model.freshness.hear(freshness_of(beat))
        for change in published.changes:
            on_change(change)
        if metrics:
            metrics.announced(published.transitions)

    await run_session(session, settings, apply, recorder)


async def run_session(
    session: LiveEngine,
    settings: Settings,
    on_published: Callable[[Published], None],
    recorder: "Recorder | None",
    record: WriteBatch | None = None,
) -> None:
    """Runs the engine on the clusters until it is cancelled. With a recorder, it also fills the history."""
    if not recorder:
        await session.run(on_published, record)
        return
    from statusflow.history.ingest.from_engine import LiveRecording  # slow to import, and a question needs none

    recording = LiveRecording(recorder, session, settings.namespaces)

    def publish(published: Published) -> None:
        recording.take(published)
        on_published(published)

    await together(session.run(publish, record), recording.run())


async def _list(settings: Settings, query: Query) -> ReadModel:
    """Lists the clusters once, in no more namespaces than the query needs."""
    model = ReadModel()
    # An API server knows neither wildcards nor exclusions, so those are left to the filter.
    kind, name = (
        value if value and is_plain(value) else None for value in (query.selection.kind, query.selection.name)
    )
    asked = query.selection.filter().namespace or query.wanted.namespace
    if (namespaces := await _namespaces(settings, kind, name, asked)) is not None:
        narrowed = settings.model_copy(update={"namespaces": namespaces})
        session = _live_engine(narrowed, Question([kind] if kind else [], names=[name] if name else []))
        await together(_follow(session, narrowed, model), _wait_for_listing(session, model))
    return model


async def _kinds_called(settings: Settings, name: str) -> set[GroupKind]:
    async with lookup.connected(settings, custom_rules.load(settings.rules), credentials.targets(settings)) as clusters:
        return {resource.group_kind for cluster in clusters for resource in await cluster.called(name)}


async def _namespaces(settings: Settings, kind: str | None, name: str | None, asked: Sequence[str]) -> list[str] | None:
    """Gives an empty list for all namespaces, and None if the object that is asked for does not exist."""
    if settings.cloudpods:
        return settings.namespaces
    if (named := Values.of(asked).named) and all(named):
        return sorted(named)
    # A look-up stops at the context's own namespace, which need not be one of those that were asked for.
    if kind and name and not any(asked) and not names_kind(kind, *NODE):
        found = await lookup.find(settings, custom_rules.load(settings.rules), kind, name, None)
        if not found:
            return None
        if all(one.namespace for one in found):
            return sorted({one.namespace for one in found})
    return settings.namespaces or await lookup.widest_namespaces(settings)


async def _wait_for_listing(session: LiveEngine, model: ReadModel) -> None:
    while not model.caught_up:
        await model.news(1)
    await session.take_in_evidence()
