"""Reads the `changes` topic for a subscriber, which gets each event once, and each root's events in order."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass

import msgspec
from aiokafka import ConsumerRebalanceListener, TopicPartition, errors

from statusflow._util import retries
from statusflow.kafka import connection, topics
from statusflow.kafka.follower import NO_ANSWER, Follower, WatchPolicy
from statusflow.kafka.topic_watch import TopicChanged
from statusflow.model.times import parse_time, sortable
from statusflow.settings import Settings

MAX_REMEMBERED = 500_000
SORTED_AT_ONCE = 200_000
LOOK_BACK = 20_000
"""How many records before its starting point a reader goes over, in each partition, to recognise their repeats."""
_COMMIT_SECONDS = 5
_STARTING_OVER = "Changes that had not been read are lost. Following the new topic from its start"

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
    """Recognises repeated events: an event is new only if its (first_seen, sequence) is the highest of its root."""

    def __init__(self) -> None:
        self._highest: OrderedDict[_Resource, tuple[str, int]] = OrderedDict()

    def is_new(self, value: bytes | None) -> bool:
        try:
            data = _event(value or b"").data
        except (ValueError, RecursionError):
            log.warning("skipped a record in the changes topic that is not a statusflow event")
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
    """Whether a partition without a position is read from its beginning, and not from its end."""
    offsets: Mapping[TopicPartition, int]
    """The positions of a reader without a group."""
    ignores_commits: bool = False
    """The topic was replaced, so the group's commits may belong to the old one."""


class _Positions(ConsumerRebalanceListener):  # type: ignore[misc]
    """Keeps, for each partition, the offset below which every event has been handled. A group commits these."""

    def __init__(self, follower: Follower, group: str | None, start: _Start, on_ready: Callable[[], None]) -> None:
        self.handled: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}
        self._follower, self._consumer = follower, follower.consumer
        self._group, self._start, self._on_ready = group, start, on_ready

    async def join(self) -> None:
        if self._group:
            self._follower.join_group(self)
        else:
            await self.on_partitions_assigned(self._follower.partitions)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        await self.commit()
        self.handled = {}

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        if partitions := list(assigned):
            self._consumer.pause(*partitions)
            await self._seek(partitions)
            # Without this commit, a new group that stops before its first event would skip what comes meanwhile.
            await self.commit()
            self._consumer.resume(*partitions)
        self._on_ready()

    async def _seek(self, partitions: list[TopicPartition]) -> None:
        follower, start, passed_over = self._follower, self._start, 0
        first, ends = await follower.beginnings(partitions), await follower.ends(partitions)
        for where in partitions:
            offset = await self._consumer.committed(where) if self._group else start.offsets.get(where)
            if start.ignores_commits or (offset is None and start.from_start) or (offset or 0) > ends[where]:
                offset = first[where]
            elif offset is None:
                offset, passed_over = ends[where], passed_over + ends[where] - first[where]
            self.handled[where] = offset
            self.skip_to(where, first[where])
            follower.seek(where, max(first[where], offset - LOOK_BACK))
        # From now on a partition without a position is a new one, so all of its events are unread.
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
    """Hands over the events since that time, or about the `last` so many. Gives the offsets to `follow` from."""
    repeats, held = Repeats(), list[tuple[float, bytes]]()

    def hand_over() -> None:
        for _, event in sorted(held, key=lambda timed: timed[0]):
            take(event)
        held.clear()

    async with Follower.open(settings, topics.Topics(settings.prefix).changes) as follower:
        ends = await follower.ends(follower.partitions)
        # An event is written after it happened, so none is missed.
        found = await follower.first_since(follower.partitions, since)
        share = last // len(ends) if last else max(ends.values())
        ranges = {where: (max(first.offset, ends[where] - share), ends[where]) for where, first in found.items()}
        async for batch in follower.read_ranges(ranges):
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
    """Yields events as JSON, for ever. With a group, an event counts as handled once the next one is asked for."""
    topic = topics.Topics(settings.prefix).changes
    await topics.partition_counts(settings, topic)  # at the start, a missing topic is a mistake
    repeats, start, policy = Repeats(), _Start(from_start, starts or {}), WatchPolicy(on_silence=_SilenceLog().note)

    async def open_follower() -> Follower:
        return await stack.enter_async_context(Follower.watching(settings, topic, policy=policy, group_id=group))

    while True:
        async with AsyncExitStack() as stack:
            follower = await retries.until_done(open_follower, outlast=_may_come_back, pause=0.5)
            positions = _Positions(follower, group, start, on_ready)
            await positions.join()
            try:
                async with aclosing(_new_events(follower, positions, repeats)) as events:
                    async for event in events:
                        yield event
            except TopicChanged as change:
                log.warning("%s. %s", change, _STARTING_OVER if change.is_new else "Following them all")
                start = _Start(True, dict(positions.handled), ignores_commits=change.is_new)
                positions.handled = {} if change.is_new else positions.handled
            finally:
                await positions.commit()


def _may_come_back(error: BaseException) -> bool:
    return isinstance(error, topics.MissingTopic) or connection.is_outage(error)


class _SilenceLog:
    """Logs when Kafka stops answering, and when it answers again."""

    def __init__(self) -> None:
        self._was_silent = False

    def note(self, is_silent: bool) -> None:
        if is_silent and not self._was_silent:
            log.warning("%s, so no changes can come. Trying again", NO_ANSWER)
        elif self._was_silent and not is_silent:
            log.warning("Changes can come again")
        self._was_silent = is_silent


async def _new_events(follower: Follower, positions: _Positions, repeats: Repeats) -> AsyncGenerator[bytes, None]:
    async for batch in follower.follow():
        handled = positions.handled
        for record in batch:
            where = TopicPartition(record.topic, record.partition)
            if handled is not positions.handled or where not in handled:
                continue  # after a rebalance, the partition's owner reads on from the commit
            positions.skip_to(where, record.offset)
            if repeats.is_new(record.value) and record.offset >= handled[where]:
                yield record.value
            handled[where] = max(handled[where], record.offset + 1)
        await positions.commit()
