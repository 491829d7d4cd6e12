"""The `changes` topic, as a subscriber sees it: each event once, in order for each root."""

import logging
from collections import OrderedDict
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import suppress

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors

from statusflow.kafka import connection, reading, topics
from statusflow.model.times import parse_time, sortable
from statusflow.settings import Settings

MAX_REMEMBERED = 500_000
SORTED_AT_ONCE = 200_000
LOOK_BACK = 20_000
"""How many records before its starting point a reader goes over, in each partition, to recognise their repeats."""

log = logging.getLogger(__name__)


class _Resource(msgspec.Struct, frozen=True, gc=False):
    cluster: str
    uid: str


class _Data(msgspec.Struct, gc=False):
    resource: _Resource
    first_seen: str
    sequence: int


class _Event(msgspec.Struct, gc=False):
    data: _Data
    time: str = ""


_event = msgspec.json.Decoder(_Event).decode


class Repeats:
    """Keeps the highest (first_seen, sequence) of each root, and knows what is not above it."""

    def __init__(self) -> None:
        self._highest: OrderedDict[_Resource, tuple[str, int]] = OrderedDict()

    def is_new(self, value: bytes | None) -> bool:
        try:
            data = _event(value or b"").data
        except (ValueError, RecursionError):
            log.warning("skipped a record in the changes topic that is no statusflow event")
            return False
        place = (sortable(data.first_seen), data.sequence)
        if place <= self._highest.get(data.resource, ("", 0)):
            return False
        self._highest[data.resource] = place
        self._highest.move_to_end(data.resource)
        if len(self._highest) > MAX_REMEMBERED:
            self._highest.popitem(last=False)
        return True


class _Positions(ConsumerRebalanceListener):  # type: ignore[misc]
    """For each partition, the offset below which every event has been handled."""

    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        grouped: bool,
        from_start: bool,
        starts: Mapping[TopicPartition, int],
        on_ready: Callable[[], None],
    ) -> None:
        self._starts = starts
        self.handled: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}
        self._consumer, self._grouped, self._from_start, self._on_ready = consumer, grouped, from_start, on_ready

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        await self.commit()
        self.handled = {}

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        partitions, consumer = list(assigned), self._consumer
        if partitions:
            consumer.pause(*partitions)
            first, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
            for where in partitions:
                committed = await consumer.committed(where) if self._grouped else self._starts.get(where)
                start = committed if committed is not None else (first if self._from_start else ends)[where]
                self.handled[where] = min(start, ends[where])
                consumer.seek(where, max(first[where], self.handled[where] - LOOK_BACK))
            # At once, or a new group that stops before its first event would skip what comes meanwhile.
            await self.commit()
            consumer.resume(*partitions)
        self._on_ready()

    async def commit(self) -> None:
        if self._grouped and self.handled and self.handled != self._committed:
            # A commit that loses to a rebalance costs repeats, never events.
            with suppress(errors.CommitFailedError, errors.IllegalStateError):
                await self._consumer.commit(offsets := dict(self.handled))
                self._committed = offsets


async def earlier(
    settings: Settings, take: Callable[[bytes], None], *, since: float = 0, last: int | None = None
) -> dict[TopicPartition, int]:
    """Hands over what the topic holds from that time on, or about its `last` events. Gives where to `follow` from."""
    repeats, held = Repeats(), list[tuple[float, bytes]]()

    def hand_over() -> None:
        for _, event in sorted(held, key=lambda timed: timed[0]):
            take(event)
        held.clear()

    async with reading.reader(settings, topics.Topics(settings.prefix).changes) as consumer:
        partitions = list(consumer.assignment())
        ends: dict[TopicPartition, int] = await consumer.end_offsets(partitions)
        # An event is written after it happened, so none is missed.
        found = await consumer.offsets_for_times(dict.fromkeys(partitions, int(since * 1000)))
        share = last // len(partitions) if last else max(ends.values())
        ranges = {where: (max(at.offset, ends[where] - share), ends[where]) for where, at in found.items() if at}
        async for batch in reading.read_ranges(consumer, ranges):
            for value in (record.value for record in batch if repeats.is_new(record.value)):
                if (time := parse_time(_event(value).time) or 0) >= since:
                    held.append((time, value))
            if len(held) > SORTED_AT_ONCE:
                hand_over()
    hand_over()
    return ends


async def follow(
    settings: Settings,
    *,
    group: str | None = None,
    from_start: bool = False,
    starts: Mapping[TopicPartition, int] | None = None,
    on_ready: Callable[[], None] = lambda: None,
) -> AsyncGenerator[bytes, None]:
    """Events as JSON, for ever. With a group, an event counts as handled once the next one is asked for."""
    topic = topics.Topics(settings.prefix).changes
    count = (await topics.partition_counts(settings, topic))[topic]
    repeats = Repeats()
    async with connection.consumer(settings, group_id=group, auto_offset_reset="earliest") as consumer:
        positions = _Positions(consumer, group is not None, from_start, starts or {}, on_ready)
        if group is None:
            consumer.assign([TopicPartition(topic, number) for number in range(count)])
            await positions.on_partitions_assigned(consumer.assignment())
        else:
            consumer.subscribe([topic], listener=positions)
        try:
            trouble = None
            while True:
                batches = await consumer.getmany(timeout_ms=5000, max_records=2000)
                if (now := None if batches else await reading.silence(consumer)) != trouble:
                    log.warning(
                        "%s", f"{now}, so no changes can come. Trying again" if now else "Changes can come again"
                    )
                    trouble = now
                for where, batch in batches.items():
                    handled = positions.handled
                    for record in batch:
                        if handled is not positions.handled or where not in handled:
                            break  # a rebalance: the partition's owner reads on from the commit
                        if repeats.is_new(record.value) and record.offset >= handled[where]:
                            yield record.value
                        handled[where] = max(handled[where], record.offset + 1)
                await positions.commit()
        finally:
            await positions.commit()
