"""The `changes` topic, as a subscriber sees it: each event once, in order for each root."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors

from statusflow.kafka import connection, reading, topics
from statusflow.kafka.offsets import Offsets, attempt, retrying
from statusflow.kafka.topic_watch import LOOK_SECONDS, TopicChanged, TopicWatch
from statusflow.model.times import parse_time, sortable
from statusflow.settings import Settings

MAX_REMEMBERED = 500_000
SORTED_AT_ONCE = 200_000
LOOK_BACK = 20_000
"""How many records before its starting point a reader goes over, in each partition, to recognise their repeats."""
_COMMIT_SECONDS = 5
_ANEW = "Changes that had not been read are lost. Following the new topic from its start"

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


@dataclass
class _Start:
    from_start: bool
    """For a partition without a position."""
    offsets: Mapping[TopicPartition, int]
    """The positions of a reader without a group."""
    ignores_commits: bool = False
    """The topic is new, and a commit may be of the old one."""


class _Positions(ConsumerRebalanceListener):  # type: ignore[misc]
    """For each partition, the offset below which every event has been handled."""

    def __init__(
        self, consumer: AIOKafkaConsumer, group: str | None, start: _Start, on_ready: Callable[[], None]
    ) -> None:
        self.handled: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}
        self._consumer, self._group, self._start, self._on_ready = consumer, group, start, on_ready

    async def join(self, partitions: list[TopicPartition]) -> None:
        if self._group is None:
            self._consumer.assign(partitions)
            await self.on_partitions_assigned(partitions)
        else:
            self._consumer.subscribe([partitions[0].topic], listener=self)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        await self.commit()
        self.handled = {}

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        if partitions := list(assigned):
            self._consumer.pause(*partitions)
            await self._seek(partitions)
            # At once, or a new group that stops before its first event would skip what comes meanwhile.
            await self.commit()
            self._consumer.resume(*partitions)
        self._on_ready()

    async def _seek(self, partitions: list[TopicPartition]) -> None:
        consumer, start, passed_over = self._consumer, self._start, 0
        first, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
        for where in partitions:
            offset = await consumer.committed(where) if self._group else start.offsets.get(where)
            if start.ignores_commits or (offset is None and start.from_start) or (offset or 0) > ends[where]:
                offset = first[where]
            elif offset is None:
                offset, passed_over = ends[where], passed_over + ends[where] - first[where]
            self.handled[where] = offset
            self.skip_to(where, first[where])
            consumer.seek(where, max(first[where], offset - LOOK_BACK))
        # From now on a partition without a position is a new one, and all that it holds is news.
        start.from_start, start.ignores_commits = True, False
        if self._group and passed_over:
            text = "The group %s is new, or its offsets have expired. It passes over %d earlier changes; see from_start"
            log.warning(text, self._group, passed_over)

    def skip_to(self, where: TopicPartition, offset: int) -> None:
        if (gone := offset - self.handled[where]) > 0:
            log.warning("%s[%d]: %d changes expired before they were read", *where, gone)
            self.handled[where] = offset

    async def commit(self) -> None:
        if self._group and self.handled and self.handled != self._committed:
            # A commit that loses to a rebalance costs repeats, never events.
            with suppress(errors.CommitFailedError, errors.IllegalStateError, TimeoutError):
                await asyncio.wait_for(self._consumer.commit(offsets := dict(self.handled)), _COMMIT_SECONDS)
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
                if (happened := parse_time(_event(value).time) or 0) >= since:
                    held.append((happened, value))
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
    await topics.partition_counts(settings, topic)  # at the start, a missing topic is a mistake
    repeats, start = Repeats(), _Start(from_start, starts or {})
    async with Offsets.connect(settings) as offsets:
        while True:
            watch, partitions = await retrying(partial(_watch, offsets, topic))
            async with connection.consumer(settings, group_id=group, auto_offset_reset="earliest") as consumer:
                positions = _Positions(consumer, group, start, on_ready)
                await positions.join(partitions)
                try:
                    async with aclosing(_new_events(consumer, positions, watch, repeats)) as events:
                        async for event in events:
                            yield event
                except TopicChanged as change:
                    log.warning("%s. %s", change, _ANEW if change.is_new else "Following them all")
                    start = _Start(True, dict(positions.handled), ignores_commits=change.is_new)
                    positions.handled = {} if change.is_new else positions.handled
                finally:
                    await positions.commit()


async def _watch(offsets: Offsets, topic: str) -> tuple[TopicWatch, list[TopicPartition]]:
    """Raises `Stalled` while the topic is missing, or still changing."""
    with suppress(TopicChanged):
        if counts := await offsets.partition_counts(topic):
            await (watch := TopicWatch(offsets, counts, read=[topic])).look()
            return watch, [TopicPartition(topic, number) for number in range(counts[topic])]
    raise reading.Stalled(f"{topic} is missing")


async def _new_events(
    consumer: AIOKafkaConsumer, positions: _Positions, watch: TopicWatch, repeats: Repeats
) -> AsyncGenerator[bytes, None]:
    trouble, look_at = None, 0.0
    while True:
        if time.monotonic() >= look_at:
            if (now := None if await attempt(watch.look) else "Kafka does not answer") != trouble:
                log.warning("%s", f"{now}, so no changes can come. Trying again" if now else "Changes can come again")
            trouble, look_at = now, time.monotonic() + LOOK_SECONDS
        batches = await consumer.getmany(timeout_ms=LOOK_SECONDS * 1000, max_records=2000)
        handled = positions.handled
        # Read at the positions of an old topic, a new one's records would be skipped, or make others look like repeats.
        await retrying(partial(watch.check, batches))
        for where, batch in batches.items():
            for record in batch:
                if handled is not positions.handled or where not in handled:
                    break  # a rebalance: the partition's owner reads on from the commit
                positions.skip_to(where, record.offset)
                if repeats.is_new(record.value) and record.offset >= handled[where]:
                    yield record.value
                handled[where] = max(handled[where], record.offset + 1)
        await positions.commit()
