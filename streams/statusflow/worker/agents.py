"""The Faust app: the agents `route` and `resolve`, and the table of rows."""

from collections.abc import AsyncIterable, Awaitable, Callable

from statusflow.kafka.topics import Topics
from statusflow.settings import Settings
from statusflow.worker import faust_hooks
from statusflow.worker.batches import Batch, Gate, Work
from statusflow.worker.tables import Rows

Handler = Callable[[list[Batch]], Awaitable[None]]


def build_app(
    settings: Settings, gate: Gate, rows: Rows, listener: faust_hooks.Listener, routing: Handler, resolving: Handler
) -> faust_hooks.App:
    topics = Topics(settings.prefix)
    app = faust_hooks.App(
        settings,
        gate,
        rows,
        listener,
        # The consumer is set up in faust_hooks, and topics in kafka.topics. Faust only warns of a wrong topic.
        broker="kafka://",
        topic_allow_declare=False,
        topic_disable_leader=True,
        key_serializer="raw",
        value_serializer="raw",
        # A promoted standby would read the whole changelog again anyway.
        table_standby_replicas=0,
        stream_recovery_delay=0,
        # Recovery gives up after this long, so it must outlast an outage that the worker should survive.
        broker_request_timeout=300,
        web_enabled=False,
    )
    app.Table("rows", changelog_topic=app.topic(topics.changelog, acks=False, allow_empty=True), recovery_buffer_size=2)

    # Faust acknowledges an event even when its agent fails, so the gate keeps the positions instead. And Faust would
    # restart a failed agent and carry on, so a failure goes to the listener, which ends the process.
    async def route(stream: AsyncIterable[Work]) -> None:
        async for work in stream:
            async with listener.guarded(), gate.admit(work, gate.input_lock) as batches:
                await routing(batches)

    async def resolve(stream: AsyncIterable[Work]) -> None:
        async for work in stream:
            async with listener.guarded(), gate.admit(work, gate.table_lock) as batches:
                await resolving(batches)

    unchanged = faust_hooks.Unchanged()
    app.agent(app.topic(*{topics.events, *settings.inputs}, acks=False, schema=unchanged), name="route")(route)
    app.agent(app.topic(topics.facts, acks=False, schema=unchanged), name="resolve")(resolve)
    return app
