"""`--direct`: a read model that is filled from clusters through the engine in this process, with no broker."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from statusflow import custom_rules
from statusflow._util.tasks import together
from statusflow.collector.files.recording import WriteBatch
from statusflow.collector.kubernetes.discovery import lookup
from statusflow.collector.kubernetes.discovery.selection import Question
from statusflow.collector.to_engine import Live
from statusflow.engine.local import Published
from statusflow.kinds.declaration import NODE
from statusflow.kinds.names import names_kind
from statusflow.records.freshness import word_of
from statusflow.records.read_model import ReadModel
from statusflow.records.sources.from_engine import EngineFeed
from statusflow.settings import Settings

if TYPE_CHECKING:
    from statusflow.history.ingest.recorder import Recorder


async def follow(
    settings: Settings,
    model: ReadModel,
    on_change: Callable[[bytes], None] = lambda change: None,
    question: Question | None = None,
    recorder: "Recorder | None" = None,
) -> None:
    """Until it is cancelled. Fails if nothing can be watched at the start; later trouble is marked and waited out."""
    session = Live(settings, custom_rules.load(settings.rules), question)
    feed = EngineFeed(session.engine, model)

    def apply(published: Published) -> None:
        if session.has_listed:
            feed.catch_up()
            if not model.caught_up:
                model.mark_caught_up()
            model.mark_stale("; ".join(session.source.states.outages()) or None)
            for beat in session.heartbeats:
                model.freshness.hear(word_of(beat))
        for change in published.changes:
            on_change(change)

    await run(session, settings, apply, recorder)


async def run(
    session: Live,
    settings: Settings,
    on_published: Callable[[Published], None],
    recorder: "Recorder | None",
    record: WriteBatch | None = None,
) -> None:
    """Runs the session, with its history if it has one."""
    if not recorder:
        await session.run(on_published, record)
        return
    from statusflow.history.ingest.from_engine import LiveRecording  # slow to import, and a question needs none

    recording = LiveRecording(recorder, session, settings.namespaces)

    def publish(published: Published) -> None:
        recording.take(published)
        on_published(published)

    await together(session.run(publish, record), recording.run())


async def read(settings: Settings, kind: str | None, namespace: str | None, name: str | None) -> ReadModel:
    """One listing, of no more namespaces than a question about these needs. It is still to be filtered."""
    model = ReadModel()
    if (namespaces := await _namespaces(settings, kind, namespace, name)) is not None:
        narrowed = settings.model_copy(update={"namespaces": namespaces})
        await together(follow(narrowed, model, question=Question(kind)), _catching_up(model))
    return model


async def _namespaces(
    settings: Settings, kind: str | None, namespace: str | None, name: str | None
) -> list[str] | None:
    """Empty for all, and None if the object that is asked for does not exist."""
    if namespace:
        return [namespace]
    if kind and name and not names_kind(kind, *NODE):
        found = await lookup.find(settings, custom_rules.load(settings.rules), kind, name, None)
        if not found:
            return None
        if all(one.namespace for one in found):
            return sorted({one.namespace for one in found})
    return settings.namespaces or await lookup.widest_namespaces(settings)


async def _catching_up(model: ReadModel) -> None:
    while not model.caught_up:
        await model.news(1)
