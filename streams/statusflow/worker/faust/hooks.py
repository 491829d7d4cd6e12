"""Every place where statusflow reaches into Faust and its consumer.

`tests/worker/faust/private_names.py` lists the private names and the overrides that this relies on.

Faust provides the group, the assignment, the agents and the course of table recovery. Six things are changed:

1. The consumer is made with our options: read_committed, our credentials, a short fetch wait.
2. A fetch becomes one message for each agent. Faust spends four asyncio tasks on every message.
3. The table's store holds indexed partitions, in which the highest offset wins, and drops one that is revoked.
4. The worker is told when recovery is complete and when anything in Faust crashes.
5. The group's protocol is named after the table's generation, and its assignor outlasts a topic that has shrunk.
6. One member is assigned all partitions of the input topics.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Container, Coroutine, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, TypeVar, cast

import aiokafka
import faust
from aiokafka import TopicPartition
from faust.assignor.client_assignment import ClientAssignment, ClientMetadata
from faust.assignor.partition_assignor import PartitionAssignor
from faust.stores import memory
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from statusflow._util import wall_clock
from statusflow.errors import BrokerError
from statusflow.kafka import connection
from statusflow.kafka.batches import PartitionBatch
from statusflow.kafka.topics import Topics
from statusflow.settings import Settings
from statusflow.worker.faust import fetching
from statusflow.worker.flow import FlowControl
from statusflow.worker.pacing import FetchPlan, Pacer
from statusflow.worker.partitions import OwnedPartition, OwnedPartitions

T = TypeVar("T")
_Fetched = tuple[list[PartitionBatch], set[TopicPartition]]


class Listener(Protocol):
    def guarded(self) -> AbstractAsyncContextManager[None]:
        """An exception inside this block ends the process, so the code after the block never runs."""

    async def revoked(self) -> None:
        """Is called when partitions are revoked. The group waits for it before it rebalances."""

    def assigned(self, partitions: set[TopicPartition]) -> None: ...

    def saturated(self) -> set[TopicPartition]:
        """Returns the partitions that must not be fetched, because enough of their records wait in memory."""

    def recovered(self) -> None:
        """Is called once the changelog has been read up to where it ended at the assignment."""


class Unchanged(faust.Schema):
    """A schema that decodes nothing, because each message's value is already a `Work`."""

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class _Store(memory.Store):
    def persisted_offset(self, tp: TP) -> int:
        """Returns the offset after which Faust's recovery continues."""
        owned = self.data.by_number.get(tp.partition)
        return int(owned.restored) - 1 if owned else -1

    def apply_changelog_batch(self, *_: Any, **__: Any) -> None:
        """Does nothing, because `_Consumer._getmany` has applied the batch. Faust may drop a batch on the way here."""

    async def on_recovery_completed(self, *_: Any) -> None:
        """Does nothing, because `OwnedPartitions.assign` has already dropped the revoked partitions."""


class RowTable(faust.Table):
    """The Faust table, which holds rows by their changelog key. An agent reads it one partition at a time.

    The worker never assigns to a key. Faust would send that row at once, but rows must be written with their turn.
    """

    def _new_store(self) -> _Store:
        store = _Store("memory://", self.app, self, table_name=self.name, loop=self.loop)
        store.data = self.options["partitions"]
        return store

    @property
    def owned(self) -> dict[int, OwnedPartition]:
        """Returns the owned partitions by number. Each assignment creates a new dictionary."""
        owned: OwnedPartitions = self.data.data
        return owned.by_number

    def assign(self, numbers: Iterable[int], *, keep: bool) -> None:
        self.data.data.assign(numbers, keep=keep)


class _Assignor(PartitionAssignor):
    @property
    def name(self) -> str:
        """Names the protocol after the generation, so that Kafka keeps workers of another table out of the group."""
        return f"statusflow-{self.app.topic_names.generation}"

    def assign(self, cluster: Any, member_metadata: Mapping[str, Any]) -> Any:
        """Lets Faust assign the table, but gives all input to one member, because only one reader can order it."""
        table = self.app.topic_names.of_table
        self._inputs: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
        for member in sorted(member_metadata, key=lambda member: -_inputs_held(member_metadata[member], table)):
            for topic in member_metadata[member].subscription:
                partitions = cluster.partitions_for_topic(topic)
                if partitions and topic not in table and not any(topic in taken for taken in self._inputs.values()):
                    self._inputs[member][topic] = sorted(partitions)
        sharing = {member: _subscribed_to(said, table) for member, said in member_metadata.items()}
        try:
            return super().assign(cluster, sharing)
        except AssertionError:
            # Faust keeps what each member had, and fails if that no longer fits, as when a topic has fewer partitions.
            return super().assign(cluster, {member: _as_new(said) for member, said in sharing.items()})

    def _protocol_assignments(self, assignments: Mapping[str, ClientAssignment], *more: Any) -> Any:
        for member, inputs in self._inputs.items():
            assignments[member].actives.update(inputs)
        return super()._protocol_assignments(assignments, *more)


def _inputs_held(member: Any, table: Container[str]) -> int:
    """Returns how many input partitions the member had. The member that had the most keeps the input."""
    actives = ClientMetadata.loads(member.user_data).assignment.actives
    return sum(len(partitions) for topic, partitions in actives.items() if topic not in table)


def _subscribed_to(member: Any, topics: Container[str]) -> Any:
    return type(member)(member.version, [topic for topic in member.subscription if topic in topics], member.user_data)


def _as_new(member: Any) -> Any:
    metadata = ClientMetadata.loads(member.user_data)
    metadata.assignment = ClientAssignment(actives={}, standbys={})
    return type(member)(member.version, member.subscription, metadata.dumps())


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> aiokafka.AIOKafkaConsumer:
        settings: Settings = self.app.settings
        return aiokafka.AIOKafkaConsumer(
            **connection.client_arguments(settings),
            group_id=settings.prefix,
            partition_assignment_strategy=[self.app.assignor],
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            # A fetch in flight leaves out partitions that were not ready for it, and holds them up for this long.
            fetch_max_wait_ms=200,
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=1000,
            rebalance_timeout_ms=30_000,
            request_timeout_ms=int(max(settings.session_timeout + 5, 35) * 1000),
        )

    async def fetch(self, plan: FetchPlan, reported: dict[TopicPartition, int]) -> _Fetched:
        """Fetches in the consumer's thread. Returns the batches, and the partitions in which Kafka holds more.

        Each partition whose position moved gets a batch, even an empty one. So does each input partition, where an
        empty batch shows that nothing has arrived.
        """
        await asyncio.sleep(plan.rest)
        consumer, partitions = self._ensure_consumer(), plan.partitions
        if consumer._fetcher.error_future.done():
            raise BrokerError("Kafka: the consumer has stopped fetching")
        consumer.resume(*partitions & consumer.paused())
        await asyncio.sleep(plan.gather)
        records = await consumer.getmany(*partitions, timeout_ms=500)
        assignment = consumer._subscription.subscription.assignment
        behind = {where for where in records if fetching.has_more(consumer, where)}
        # aiokafka prefetches at once, which saves time in a backlog. Otherwise the prefetched data is stale by the time
        # it is wanted, and delays what has arrived since. So all partitions are paused unless there is a backlog.
        consumer.pause(*assignment.tps - partitions if behind or not records else assignment.tps)
        batches, table = [], self.app.topic_names.of_table
        for where in partitions & assignment.tps:
            state = assignment.state_value(where)
            if state.has_valid_position and (where.topic not in table or state.position != reported.get(where)):
                reported[where] = state.position
                batches.append(PartitionBatch(where, records.get(where, []), state.position, _drained_at(state)))
        return batches, behind


def _drained_at(state: Any) -> float:
    """Returns when the partition was last read to its end, or 0. An open transaction counts as not yet sent."""
    if state.lso is None or state.lso > state.position:
        return 0
    return wall_clock.now() - abs(time.time() - float(state.timestamp) / 1000)


class _Consumer(driver.Consumer):
    _fetching: asyncio.Future[_Fetched] | None = None
    _reported: dict[TopicPartition, int]
    is_assigned = False

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    def in_thread(self, work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
        """Runs a coroutine in the consumer's thread. Unlike Faust's own queue, this can be cancelled."""
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._thread.thread_loop))

    def stop_fetching(self) -> None:
        # A fetch that outlived the assignment would swallow the first records of the next one.
        self.is_assigned = False
        if self._fetching:
            self._fetching.cancel()

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        self.stop_fetching()
        async with self.app.listener.guarded():
            await self.app.listener.revoked()
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        app: App = self.app
        changelog = (tp.partition for tp in assigned if tp.topic == app.topic_names.changelog)
        app.table.assign(changelog, keep=generation_id == app.group_generation + 1)
        app.listener.assigned({TopicPartition(*tp) for tp in assigned})
        await super().on_partitions_assigned(assigned, generation_id)
        app.group_generation, self._reported, self.is_assigned = generation_id, {}, not app.stopping

    async def _getmany(self, active_partitions: set[TP], timeout: float) -> Mapping[TP, list[Any]] | None:
        app: App = self.app
        changelog = app.topic_names.changelog
        await app.flow.finish()
        wanted = {TopicPartition(*tp) for tp in active_partitions if (tp.topic == changelog) != app.flow.is_open}
        wanted -= app.listener.saturated()
        if not (wanted and self.is_assigned):
            await asyncio.sleep(0.02)
            return None

        async with app.listener.guarded():
            plan = app.pacer.plan(wanted, time.monotonic()) if app.flow.is_open else FetchPlan(wanted)
            fetching = self._fetching = self.in_thread(self._thread.fetch(plan, self._reported))
            await asyncio.wait([fetching])
            if fetching.cancelled() or not self.is_assigned:
                return None
            fetched, behind = fetching.result()
            if app.flow.is_open:
                app.pacer.note_fetch(fetched, behind=behind, now=time.monotonic())
            messages: dict[TP, list[Any]] = {}
            facts: list[PartitionBatch] = []
            events: list[PartitionBatch] = []
            for batch in fetched:
                if batch.where.topic != changelog:
                    (facts if batch.where.topic == app.topic_names.facts else events).append(batch)
                elif batch.end:
                    app.table.owned[batch.where.partition].restore(batch)
                    messages.update(_message(batch.where, batch.end - 1, b""))
            # Facts first: their two round trips to the broker then overlap with routing the events.
            for batches in filter(None, (facts, events)):
                messages.update(_message(batches[0].where, batches[0].end, app.flow.hand_out(batches)))
        return messages or None

    async def verify_all_partitions_active(self) -> None:
        """Does nothing. Faust finds stalls by acknowledgements, which are off, so the worker has its own watchdog."""


def _message(where: TopicPartition, offset: int, value: object) -> dict[TP, list[aiokafka.ConsumerRecord]]:
    return {TP(*where): [aiokafka.ConsumerRecord(*where, offset, 0, 0, None, value, None, 0, 0, ())]}


class App(faust.App):
    class BootStrategy(faust.App.BootStrategy):
        enable_kafka_producer = False  # Faust's is not idempotent, and only logs a failed send

    def __init__(self, settings: Settings, topics: Topics, flow: FlowControl, partitions: OwnedPartitions) -> None:
        super().__init__(
            settings.prefix,
            Table=RowTable,
            PartitionAssignor=_Assignor,
            loop=asyncio.get_running_loop(),
            # The consumer is set up above, and topics in kafka.topics. Faust only warns of a wrong topic.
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
        self.settings, self.topic_names, self.flow = settings, topics, flow
        self.pacer = Pacer(settings.turn_interval, topics.facts)
        self.listener: Listener
        """It must be set before the app starts."""
        self.group_generation = -1
        self.stopping = False
        self.transport.Consumer = _Consumer
        self.table: RowTable = self.Table(
            "rows",
            changelog_topic=self.topic(topics.changelog, acks=False, allow_empty=True),
            recovery_buffer_size=2,
            options={"partitions": partitions},
        )

    async def on_first_start(self) -> None:
        """Does nothing. Faust would create a data folder here, but the worker keeps nothing on disk."""

    def on_rebalance_end(self) -> None:
        super().on_rebalance_end()
        # Faust also gets here from a recovery that a newer rebalance has overtaken.
        recovery = self.tables.recovery
        overtaken = recovery.signal_recovery_start.is_set() or recovery._generation_id != self.consumer_generation_id
        if self.consumer.is_assigned and not overtaken:
            self.listener.recovered()

    def failure(self) -> BaseException | None:
        """Returns the error of a crashed service. Some of Faust's services crash without notifying the app."""
        consumer = self.consumer._thread._consumer
        # aiokafka keeps the group's refusal for the next fetch, and there is none without an assignment.
        if refusal := consumer and consumer._coordinator and consumer._coordinator._pending_exception:
            return cast(BaseException, refusal)
        services: Iterable[Any] = (self, self.consumer, self.consumer._thread, self._fetcher, self.tables.recovery)
        return next((service.crash_reason or RuntimeError("crashed") for service in services if service.crashed), None)

    async def commit_positions(
        self, positions: Mapping[TopicPartition, int], notes: Mapping[TopicPartition, str]
    ) -> None:
        """Commits offsets.

        It raises if the group has dropped this worker, where Faust's own commit would crash the app.
        """
        commits = {where: (offset, notes.get(where, "")) for where, offset in positions.items()}
        await self.consumer.in_thread(self.consumer._thread._ensure_consumer().commit(commits))

    def stop_fetching(self) -> None:
        """Stops fetching permanently, even if a rebalance is under way."""
        self.stopping = True
        self.consumer.stop_fetching()

    async def leave_group(self) -> None:
        if consumer := self.consumer._thread._consumer:
            await self.consumer.in_thread(consumer.stop())
