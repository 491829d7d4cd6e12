"""The Faust app's two agents."""

import time
from collections.abc import AsyncIterable

from statusflow.engine.evaluate.effects import Effects
from statusflow.metrics.worker import WorkerMetrics
from statusflow.worker.changelog.commit import Committer
from statusflow.worker.changelog.resolving import Resolving
from statusflow.worker.expired import ExpiredRecords
from statusflow.worker.faust import hooks
from statusflow.worker.flow import Work
from statusflow.worker.routing import Routing


def add_agents(
    app: hooks.App, routing: Routing, committer: Committer, expired: ExpiredRecords, metrics: WorkerMetrics
) -> None:
    """Adds the agents "route" and "resolve" to the app.

    Faust would acknowledge an event even if its agent failed, and then restart the agent. So the committer keeps the
    positions instead, and a failure goes to the listener, which ends the process.
    """
    flow, table, topics = app.flow, app.table, committer.layout.topics

    def on_committed(number: int, effects: Effects) -> None:
        table.owned[number].count(effects)
        metrics.announced(effects.transitions, time.time())

    resolving = Resolving(lambda number: table.owned[number].rows, committer.commit, on_committed)

    async def route(stream: AsyncIterable[Work]) -> None:
        async for work in stream:
            async with app.listener.guarded(), flow.admit(work, flow.input_lock) as batches:
                expired.note(batches)
                await routing.handle(batches)

    async def resolve(stream: AsyncIterable[Work]) -> None:
        async for work in stream:
            async with app.listener.guarded(), flow.admit(work, flow.table_lock) as batches:
                expired.note(batches)
                outcomes = await resolving.handle(batches)
                metrics.resolved(outcomes.facts, outcomes.went_back)

    unchanged = hooks.Unchanged()
    app.agent(app.topic(*{topics.events, *app.settings.inputs}, acks=False, schema=unchanged), name="route")(route)
    app.agent(app.topic(topics.facts, acks=False, schema=unchanged), name="resolve")(resolve)
