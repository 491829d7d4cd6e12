"""Starts one worker, runs its periodic jobs, and shuts it down."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, NoReturn

from aiokafka import TopicPartition, errors

from statusflow._util import garbage
from statusflow._util.restarting import restart
from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.route.intake import Rules
from statusflow.errors import BrokerError, StatusflowError, UsageError
from statusflow.kafka import connection, sending, topics
from statusflow.kafka.follower import Follower
from statusflow.kafka.offsets import Offsets, attempt, retrying
from statusflow.kafka.topic_watch import TopicChanged, TopicWatch
from statusflow.metrics import endpoints
from statusflow.metrics.labels import Labeller
from statusflow.metrics.worker import WorkerMetrics, WorkerState
from statusflow.model import wire
from statusflow.model.times import format_time
from statusflow.settings import Settings
from statusflow.worker import crowding
from statusflow.worker.agents import add_agents
from statusflow.worker.changelog import generations
from statusflow.worker.changelog.commit import Committer
from statusflow.worker.changelog.generations import Generation, Stage
from statusflow.worker.changelog.turn import Turn
from statusflow.worker.expired import ExpiredRecords
from statusflow.worker.faust import fetching, hooks
from statusflow.worker.flow import FlowControl
from statusflow.worker.freshness import FreshnessReporter
from statusflow.worker.membership import Membership, facts_lost
from statusflow.worker.partitions import OwnedPartitions
from statusflow.worker.repair import Repair
from statusflow.worker.routing import Routing
from statusflow.worker.watchdog import Watchdog

DEFAULT_PORT = 6066
_DRAIN_SECONDS = 20

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings, rules: Rules) -> None:
        self._settings, self._rules = settings, rules
        self._evaluator = Evaluator(settings.policy(), rules.registry)
        self._labeller = Labeller.of(settings)
        self._metrics = WorkerMetrics(self._labeller, self._state)
        self._clients = AsyncExitStack()  # never unwound: the process exits instead
        self._tasks: list[asyncio.Task[None]] = []
        self._watchdog: Watchdog | None = None

    async def start(self) -> None:
        settings = self._settings
        generation = self._generation = await _find_generation(settings)
        counts = await topics.partition_counts(settings, generation.names.events, *settings.inputs)
        port = settings.port_or(DEFAULT_PORT)
        probes = endpoints.probes(self._metrics.registry, self._not_ready)
        await self._clients.enter_async_context(endpoints.listening(probes, settings.host, port))
        if generation.marker.stage is not Stage.READY:
            from statusflow.worker.migrations.conversion import make_ready

            generation = self._generation = await make_ready(settings, self._evaluator, generation)
        await self._join(generation, counts)

    def _not_ready(self) -> str | None:
        if self._watchdog:
            return self._watchdog.not_ready()
        # A rolling update stops the old workers only once the new are ready, and the conversion waits for that.
        return "joining the group" if self._generation.marker.stage is Stage.READY else None

    async def _join(self, generation: Generation, input_counts: dict[str, int]) -> None:
        settings, metrics, stack, names = self._settings, self._metrics, self._clients, generation.names
        inputs = [TopicPartition(name, number) for name, count in input_counts.items() for number in range(count)]
        offsets = await stack.enter_async_context(Offsets.connect(settings))
        counts = {name: topic.partitions for name, topic in generation.found.items()} | input_counts
        watch = TopicWatch(offsets, counts, read=[*input_counts, *names.of_table, names.current])
        await retrying(watch.look)
        expired = ExpiredRecords(offsets, metrics.expired)
        for name in (*input_counts, names.facts):
            metrics.expired(name, 0)
        follower = await stack.enter_async_context(Follower.open(settings))
        sender = await stack.enter_async_context(sending.sender(settings, generation.max_batch_bytes))
        committer = self._committer = Committer(generation.layout, sender.deliver)

        flow = FlowControl()
        app = self._app = hooks.App(settings, generation.names, flow, OwnedPartitions(self._evaluator, self._labeller))
        freshness = FreshnessReporter(inputs, flow, offsets, committer)
        routing = Routing(settings, self._rules, inputs, committer, metrics, freshness.note)
        self._membership = Membership(app, offsets, committer, watch, expired, routing, metrics.recovered)
        app.listener = self._membership
        add_agents(app, routing, committer, expired, metrics)
        repair = Repair(app, self._membership, offsets, follower, committer, metrics)
        sender.on_delivery += repair.note_delivery, app.pacer.note_delivery
        self._watchdog = Watchdog(app, self._membership, offsets, committer, watch)

        self._once(app.start)
        self._once(watch.keep_looking)
        self._every(1, expired.report)
        self._every(0.5, self._check_app)
        self._every(1, self._commit)
        self._every(2, self._watchdog.look)
        self._every(settings.tick_interval, partial(crowding.relieve, app, inputs, offsets, committer))
        self._every(settings.tick_interval, repair.run)
        self._every(settings.tick_interval, freshness.report)
        self._every(settings.metrics_interval, self._publish_counts)

    async def run_until(self, stop: asyncio.Event) -> None:
        """Runs until `stop` is set, or raises the error that the worker failed with.

        Either way it leaves the group, so that the others take over at once.
        """
        failure = self._membership.failure
        stopping: asyncio.Future[Any] = asyncio.ensure_future(stop.wait())
        await asyncio.wait([failure, stopping], return_when=asyncio.FIRST_COMPLETED)
        self._app.stop_fetching()
        if not failure.done():
            log.info("Stopping: finishing the current batch")
            draining: asyncio.Future[Any] = asyncio.ensure_future(self._membership.revoked())
            await asyncio.wait([failure, draining], timeout=_DRAIN_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        error = failure.result() if failure.done() else None  # later errors come from closing the consumer
        for task in self._tasks:
            task.cancel()
        # Errors are ignored. If leaving fails, the group only takes longer to notice that the worker is gone.
        await asyncio.wait([asyncio.gather(self._app.leave_group(), return_exceptions=True)], timeout=5)
        if isinstance(error, TopicChanged) and error.is_new and error.topic == self._generation.names.facts:
            raise facts_lost(self._generation.names)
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
        state, now = self._state(), format_time(time.time())
        counts = [
            wire.Metrics(time=now, partition=number, partitions=state.partitions, counts=roots.for_topic())
            for number, roots in state.roots.items()
        ]
        await self._committer.commit(Turn(counts=counts))

    def _state(self) -> WorkerState:
        if not self._watchdog:
            return WorkerState(self._generation.marker.partitions, {}, {}, {})
        owned = self._app.table.owned
        roots = {number: found.counts for number, found in owned.items() if self._app.flow.is_open}
        rows = {number: len(found.rows) for number, found in owned.items()}
        return WorkerState(self._generation.marker.partitions, roots, rows, self._watchdog.lag())


async def _find_generation(settings: Settings) -> Generation:
    generation = await generations.find(settings)
    own = {*generation.names.configs(), *topics.Topics(settings.prefix, 1).of_table} - {generation.names.events}
    if mistaken := [name for name in settings.inputs if name in own]:
        raise UsageError(f"--input {mistaken[0]}: that is one of statusflow's own topics")
    generation.check(settings.partitions)
    topics.warn_of_risks(generation.names, generation.found)
    return generation


async def _main(settings: Settings, rules: Rules, fail: Callable[[StatusflowError], int]) -> NoReturn:
    stop, code = asyncio.Event(), 1
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    try:
        worker = Worker(settings, rules)
        # A conversion may wait for a long time, and can safely be interrupted at any point.
        starting: asyncio.Future[Any] = asyncio.ensure_future(worker.start())
        await asyncio.wait([starting, asyncio.ensure_future(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
        if starting.done():
            starting.result()
            await worker.run_until(stop)
        code = 0
    except TopicChanged as change:
        if not stop.is_set():
            restart(change)  # this is the same as a crash, which the worker is designed to survive
        code = 0
    except StatusflowError as error:
        code = fail(error)
    except errors.KafkaError as error:
        code = fail(BrokerError(f"Kafka: {connection.describe(error)}"))
    except BaseException:
        log.exception("The worker failed")
    finally:
        # All that matters is delivered or will be replayed. An orderly stop takes seconds, and can hang on Faust's
        # thread, which would leave a dead worker that no supervisor restarts.
        sys.stderr.flush()
        os._exit(code)


def run_worker(settings: Settings, rules: Rules, fail: Callable[[StatusflowError], int]) -> NoReturn:
    """Runs a worker until the process exits. `fail` reports an error and returns the exit code."""
    garbage.spare_the_table()
    fetching.install()
    asyncio.run(_main(settings, rules, fail))
