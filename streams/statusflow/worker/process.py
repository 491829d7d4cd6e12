"""One worker, from start to exit."""

import asyncio
import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any, NoReturn

from aiokafka import TopicPartition, errors

from statusflow.engine.intake import Rules
from statusflow.engine.outputs import encode_json
from statusflow.engine.stepping import Stepper
from statusflow.errors import StatusflowError, UsageError
from statusflow.kafka import connection, topics
from statusflow.kafka.sending import Parcel
from statusflow.model.times import format_time
from statusflow.monitoring import endpoints
from statusflow.monitoring.labels import Labeller
from statusflow.monitoring.worker import Standing, WorkerMetrics
from statusflow.settings import Settings
from statusflow.worker import agents
from statusflow.worker.batches import Gate
from statusflow.worker.delivery import Delivery
from statusflow.worker.membership import Membership
from statusflow.worker.offsets import Offsets, attempt
from statusflow.worker.resolving import Resolving
from statusflow.worker.routing import Routing
from statusflow.worker.tables import Rows
from statusflow.worker.ticks import Ticker
from statusflow.worker.upkeep import Upkeep
from statusflow.worker.watchdog import Watchdog

DEFAULT_PORT = 6066
_DRAIN_SECONDS = 20

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings, rules: Rules) -> None:
        self._settings, self._rules = settings, rules
        self._topics = topics.Topics(settings.prefix)
        self._labeller = Labeller(
            namespaces=settings.metrics_namespaces, unhealthy_roots=settings.metrics_unhealthy_roots
        )
        self._stepper = Stepper(settings.policy(), rules.catalog)
        self._gate, self._rows = Gate(), Rows(self._stepper, self._labeller)
        self._clients = AsyncExitStack()  # never unwound: the process exits instead
        self._tasks: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        settings, gate, rows, stack = self._settings, self._gate, self._rows, self._clients
        partitions, limit = await _prepare_topics(settings)
        inputs = [TopicPartition(t, n) for t in {self._topics.events, *settings.inputs} for n in range(partitions[t])]
        admin = await stack.enter_async_context(connection.admin(settings))
        asker = await stack.enter_async_context(connection.consumer(settings))
        reader = await stack.enter_async_context(connection.consumer(settings, auto_offset_reset="earliest"))
        producer = await stack.enter_async_context(connection.producer(settings, limit))

        metrics = WorkerMetrics(self._labeller, self._standing)
        offsets = Offsets(admin, asker, settings.prefix)
        delivery = self._delivery = Delivery(producer, self._topics, partitions, rows)
        membership = self._membership = Membership(self._topics, gate, rows, offsets, metrics.recovered)
        self._watchdog = Watchdog(self._topics, gate, rows, membership, offsets)
        upkeep = Upkeep(gate, rows, membership, offsets, reader, delivery, metrics)
        routing = Routing(settings, self._rules, delivery, metrics)
        resolving = Resolving(self._stepper, rows, delivery, metrics)

        self._app = agents.build_app(settings, gate, rows, membership, routing.handle, resolving.handle)
        membership.send_commit = self._app.commit_positions
        probes = endpoints.probes(metrics.registry, self._watchdog.not_ready)
        await stack.enter_async_context(
            endpoints.listening(probes, settings.host, DEFAULT_PORT if settings.port is None else settings.port)
        )

        self._once(self._app.start)
        self._every(0.5, self._check_app)
        self._every(1, self._commit)
        self._every(2, self._watchdog.look)
        self._every(settings.tick_interval, Ticker(inputs, gate, rows, self._stepper, offsets, delivery).tick)
        self._every(settings.tick_interval, upkeep.repair)
        self._every(settings.tick_interval, upkeep.bury)
        self._every(settings.metrics_interval, self._publish_counts)

    async def run_until(self, stop: asyncio.Event) -> None:
        """Raises what the worker failed of. Either way it leaves the group, so that the others take over at once."""
        failure = self._membership.failure
        stopping: asyncio.Future[Any] = asyncio.ensure_future(stop.wait())
        await asyncio.wait([failure, stopping], return_when=asyncio.FIRST_COMPLETED)
        self._app.stop_fetching()
        if not failure.done():
            log.info("Stopping: finishing the batch in hand")
            draining: asyncio.Future[Any] = asyncio.ensure_future(self._membership.revoked())
            await asyncio.wait([failure, draining], timeout=_DRAIN_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        error = failure.result() if failure.done() else None  # what breaks as the consumer closes is none
        for task in self._tasks:
            task.cancel()
        # Whatever comes of it: without a goodbye the group only takes longer to notice.
        await asyncio.wait([asyncio.gather(self._app.leave_group(), return_exceptions=True)], timeout=5)
        if error:
            raise error

    def _once(self, job: Callable[[], Awaitable[object]]) -> None:
        async def run() -> None:
            async with self._membership.guarded():
                await job()

        self._tasks.append(asyncio.create_task(run()))

    def _every(self, seconds: float, job: Callable[[], Awaitable[None]]) -> None:
        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                await attempt(job)

        self._once(repeat)

    async def _check_app(self) -> None:
        if failure := self._app.failure():
            raise StatusflowError(f"Faust stopped: {connection.describe(failure)}") from failure

    async def _commit(self) -> None:
        await self._membership.commit()

    async def _publish_counts(self) -> None:
        parcel, standing, now = Parcel(), self._standing(), format_time(time.time())
        for number, tally in standing.tallies.items():
            message = {"time": now, "partition": number, "partitions": standing.partitions, "counts": tally.counts()}
            self._delivery.add_counts(parcel, self._rows.shards[number], encode_json(message))
        await self._delivery.send(parcel)

    def _standing(self) -> Standing:
        tallies = {number: shard.tally for number, shard in self._rows.shards.items() if self._gate.is_open}
        return Standing(self._delivery.partitions[self._topics.facts], tallies, len(self._rows), self._watchdog.lag())


async def _prepare_topics(settings: Settings) -> tuple[dict[str, int], int]:
    """The partitions of each topic, and the largest batch that they all take."""
    names = topics.Topics(settings.prefix)
    if own := [name for name in settings.inputs if name in names.configs() and name != names.events]:
        raise UsageError(f"--input {own[0]}: that is one of statusflow's own topics")
    found = await topics.ensure(settings, *(name for name in names.configs() if name != names.inventory))
    topics.warn_of_risks(settings, found)
    counts = {name: topic.partitions for name, topic in found.items()}
    if settings.inputs:
        counts |= await topics.partition_counts(settings, *settings.inputs)
    return counts, min(topic.max_bytes for topic in found.values())


async def _main(settings: Settings, rules: Rules, fail: Callable[[StatusflowError], int]) -> NoReturn:
    stop, code = asyncio.Event(), 1
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    try:
        worker = Worker(settings, rules)
        await worker.start()
        await worker.run_until(stop)
        code = 0
    except StatusflowError as error:
        code = fail(error)
    except errors.KafkaError as error:
        code = fail(connection.BrokerError(f"Kafka: {connection.describe(error)}"))
    except BaseException:
        log.exception("The worker failed")
    finally:
        # All that matters is delivered or will be replayed. An orderly stop takes seconds, and can hang on Faust's
        # thread, which would leave a dead worker that no supervisor restarts.
        sys.stderr.flush()
        os._exit(code)


def run_worker(settings: Settings, rules: Rules, fail: Callable[[StatusflowError], int]) -> NoReturn:
    """`fail` reports an error and gives the exit code."""
    # The table is many long-lived objects without cycles. By default they would be walked again and again.
    gc.freeze()
    gc.set_threshold(50_000, 20, 50)
    asyncio.run(_main(settings, rules, fail))
