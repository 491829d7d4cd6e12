"""Fills the history from Kafka.

`changes` and `revisions` are read from the places that were stored with their last entries. `current` and `freshness`
are compacted, and are read whole at each start: they give the state of roots that have been quiet, and the gaps.
Any failure leads to a new start. So does a database that may have lost its last commits, and those places with them.
"""

import asyncio
import time
from collections.abc import Iterable, Mapping, Sequence

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from statusflow._util import retries, wall_clock
from statusflow.engine.state.rewinding import TOLERANCE_SECONDS
from statusflow.errors import BrokerError, may_pass
from statusflow.history.ingest import expiry
from statusflow.history.ingest.batch import Batch, Census, Heard, Loss, Place
from statusflow.history.ingest.recorder import Recorder
from statusflow.kafka import connection, positions, reading, topics
from statusflow.kafka.positions import Position, Replaced
from statusflow.records import freshness
from statusflow.records.entries import id_of
from statusflow.records.readings import seconds
from statusflow.settings import Settings

CHECK_SECONDS = 5
PAUSE_SECONDS = 0.2
RECORDS_AT_ONCE = 4000

EXPIRED_UNREAD = "Kafka no longer held its changes"
STARTED_ANEW = "Kafka lost its changes"


async def follow(settings: Settings, recorder: Recorder) -> None:
    """For ever."""
    await retries.until_done(
        lambda: _follow_until_failure(settings, recorder),
        outlast=may_pass,
        tell=lambda error: recorder.report(str(error)),
    )


async def _follow_until_failure(settings: Settings, recorder: Recorder) -> None:
    names = topics.Topics(settings.prefix)
    counts = await topics.partition_counts(settings, names.changes, names.current, names.revisions, names.freshness)
    # A position that no longer exists must be an error, and not a silent skip.
    async with connection.consumer(settings, auto_offset_reset="none") as consumer:
        consumer.assign([TopicPartition(name, number) for name, count in counts.items() for number in range(count)])
        await _Reader(consumer, names, recorder).run()


class _Reader:
    def __init__(self, consumer: AIOKafkaConsumer, names: topics.Topics, recorder: Recorder) -> None:
        self._consumer, self._names, self._recorder = consumer, names, recorder
        self._all: list[TopicPartition] = sorted(consumer.assignment())
        self._streams = [where for where in self._all if where.topic in (names.changes, names.revisions)]
        self._positions = {where: Position() for where in self._all}
        self._present: set[str] = set()
        self._present_at_check: frozenset[str] = frozenset()
        self._has_caught_up = False

    async def run(self) -> None:
        places, last_heard = await self._recorder.resume()
        await self._resume(places, max(last_heard.values(), default=0))
        # The events first: a record that came before its event would be stored beside it.
        await self._catch_up(self._streams)
        await self._catch_up(self._all)
        self._recorder.is_filling, self._has_caught_up = False, True

        census: Census | None = Census(self._present, last_heard)
        while True:
            check_at = time.monotonic() + CHECK_SECONDS
            while time.monotonic() < check_at:
                if await self._take(self._all) < RECORDS_AT_ONCE:
                    await asyncio.sleep(PAUSE_SECONDS)  # or a trickle would take a transaction for each event
            await self._check(census)
            census = None

    async def _resume(self, places: Mapping[tuple[str, int], Place], last_heard: float) -> None:
        """Seeks, and records what can no longer be read."""
        consumer, now = self._consumer, wall_clock.now()
        stored = {TopicPartition(*where): place for where, place in places.items()}
        known = {where: Position(*stored[where][:2]) for where in self._streams if where in stored}
        replaced = await positions.replaced(consumer, known)
        starts, ends = await consumer.beginning_offsets(self._all), await consumer.end_offsets(self._all)
        oldest = await consumer.offsets_for_times(dict.fromkeys(self._streams, 0))
        resumed_at = {where: first.timestamp / 1000 for where, first in oldest.items() if first}

        lost: dict[str, list[TopicPartition]] = {EXPIRED_UNREAD: [], STARTED_ANEW: []}
        for where in self._all:
            position = known.get(where, Position())
            if where in replaced or (where in self._streams and position.offset < starts[where]):
                lost[STARTED_ANEW if where in replaced else EXPIRED_UNREAD].append(where)
            if where in replaced or position.offset < starts[where]:
                position = Position(starts[where])
            self._positions[where] = position
            consumer.seek(where, position.offset)

        losses = []
        for reason, partitions in lost.items():
            if partitions:
                read = (stored[where].read_up_to if where in stored else last_heard for where in partitions)
                since = min(moment if moment <= now else last_heard for moment in read)  # a clock may have been ahead
                # Retention cuts all partitions at about one time, which a quiet one's first record may lie far past.
                until = min((resumed_at[where] for where in partitions if where in resumed_at), default=now)
                losses.append(Loss(since, max(since, min(until, now)), reason))
        if self._recorder.database.is_in_memory and not stored:
            losses += await self._skip_what_would_not_fit(ends)
        await self._recorder.store(Batch(losses=losses, places=self._places(lost[STARTED_ANEW], now)))

    async def _skip_what_would_not_fit(self, ends: Mapping[TopicPartition, int]) -> list[Loss]:
        """Gives up the oldest hours, the same ones in every partition."""
        since, span = 0.0, 128 * 86400.0
        starts = {where: self._positions[where].offset for where in self._streams}
        while sum(ends[where] - start for where, start in starts.items()) > expiry.MOST_IN_MEMORY and span > 1:
            since, span = wall_clock.now() - span, span / 1.5
            found = await self._consumer.offsets_for_times(dict.fromkeys(self._streams, int(since * 1000)))
            starts = {where: first.offset if first else ends[where] for where, first in found.items()}
        for where, start in starts.items():
            self._positions[where] = Position(start)
            self._consumer.seek(where, start)
        return [Loss(0, since, "it is more than is kept in memory")] if since else []

    async def _catch_up(self, partitions: Sequence[TopicPartition]) -> None:
        ends, moved = await self._consumer.end_offsets(partitions), time.monotonic()
        while behind := [where for where in partitions if await self._consumer.position(where) < ends[where]]:
            if await self._take(behind):
                moved = time.monotonic()
            elif time.monotonic() - moved > reading.STALL_SECONDS:
                raise reading.Stalled(f"Kafka sent nothing of {behind[0].topic} for {reading.STALL_SECONDS} s")

    async def _take(self, partitions: Sequence[TopicPartition]) -> int:
        """Stores one fetch with its places, and gives its size."""
        fetched = await self._consumer.getmany(*partitions, timeout_ms=500, max_records=RECORDS_AT_ONCE)
        # A worker writes at least every few seconds, and stamps each record by its own clock.
        ages = (wall_clock.now() - records[-1].timestamp / 1000 for records in fetched.values())
        batch = Batch(trusts_clock=self._has_caught_up and any(abs(age) <= TOLERANCE_SECONDS for age in ages))
        for where, records in fetched.items():
            self._add(batch, where.topic, records)
            position = self._positions[where] = self._positions[where].after(records)
            if where in self._streams:
                batch.places[where] = Place(position.offset, position.newest, records[-1].timestamp / 1000)
        if fetched:
            await self._recorder.store(batch)
        return sum(map(len, fetched.values()))

    def _add(self, batch: Batch, topic: str, records: Sequence[ConsumerRecord]) -> None:
        names, values = self._names, [record.value for record in records if record.value]
        if topic == names.changes:
            batch.events += values
        elif topic == names.revisions:
            batch.revisions += values
        elif topic == names.current:
            batch.records += values
            for record in records:
                id = id_of((record.key or b"").decode(errors="replace"))
                (self._present.add if record.value else self._present.discard)(id)
        else:
            for word in filter(None, map(freshness.read_word, values)):
                if word.cluster is not None and (heard := seconds(str(word.heard))):
                    batch.heard.append(Heard(word.cluster, heard, seconds(str(word.watching_since or "")) or None))

    async def _check(self, census: Census | None) -> None:
        """Also notes how far quiet partitions have been read, so that a later loss is not dated back too far."""
        now = wall_clock.now()
        if silence := await reading.silence(self._consumer):
            raise BrokerError(silence)
        if replaced := await positions.replaced(self._consumer, self._positions):
            raise Replaced(f"{min(replaced).topic} has started anew")
        ends = await self._consumer.end_offsets(self._streams)
        at_end = [where for where in self._streams if self._positions[where].offset >= ends[where]]
        appeared, self._present_at_check = self._present - self._present_at_check, frozenset(self._present)
        await self._recorder.store(Batch(places=self._places(at_end, now), census=census, appeared=appeared))

    def _places(self, partitions: Iterable[TopicPartition], read_up_to: float) -> dict[tuple[str, int], Place]:
        found = ((where, self._positions[where]) for where in partitions)
        return {where: Place(position.offset, position.newest, read_up_to) for where, position in found}
