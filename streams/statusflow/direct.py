"""`--direct`: a read model that is filled from clusters through the engine in this process, with no broker."""

from collections.abc import Callable

from statusflow import rules
from statusflow.resolvers.kind_names import names_kind
from statusflow.resolvers.kinds import NODE
from statusflow.settings import Settings
from statusflow.sources.kubernetes import lookup
from statusflow.sources.kubernetes.selection import Question
from statusflow.sources.live import Live
from statusflow.tasks import together
from statusflow.view.from_engine import EngineFeed
from statusflow.view.read_model import ReadModel


async def follow(
    settings: Settings,
    model: ReadModel,
    on_change: Callable[[bytes], None] = lambda change: None,
    question: Question | None = None,
) -> None:
    """Until it is cancelled. Fails if nothing can be watched at the start; later trouble is marked and waited out."""
    session = Live(settings, rules.load(settings.rules), question)
    feed = EngineFeed(session.engine, model)

    def apply(changes: list[bytes]) -> None:
        if session.has_listed:
            feed.catch_up()
            if not model.caught_up:
                model.mark_caught_up()
            model.mark_stale("; ".join(session.source.states.outages()) or None)
        for change in changes:
            on_change(change)

    await session.run(apply)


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
        found = await lookup.find(settings, rules.load(settings.rules), kind, name, None)
        if not found:
            return None
        if all(one.namespace for one in found):
            return sorted({one.namespace for one in found})
    return settings.namespaces or await lookup.widest_namespaces(settings)


async def _catching_up(model: ReadModel) -> None:
    while not model.caught_up:
        await model.news(1)
