"""Fills the history from Kafka.

`changes` and `revisions` are read from the places that were stored with their last entries. `current` and `freshness`
are compacted, and are read whole at each start: they give the state of roots that have been quiet, and the gaps.
After any failure the reading starts again from the stored places. That includes a database which may have lost its
last commits, because it has then lost the places that were stored with them too.
"""

import asyncio
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from aiokafka import ConsumerRecord, TopicPartition

from statusflow._util import retries, wall_clock
from statusflow.engine.state.rewinding import TOLERANCE_SECONDS
from statusflow.errors import may_pass
from statusflow.history.ingest import expiry
from statusflow.history.ingest.batch import Heard, HistoryBatch, LostSpan, PresenceCheck, ReadPosition
from statusflow.history.ingest.recorder import Recorder
from statusflow.kafka import topics
from statusflow.kafka.follower import Follower, Records
from statusflow.kafka.topic_watch import LogStart
from statusflow.records import freshness
from statusflow.records.derived_fields import seconds
from statusflow.records.entries import id_of
from statusflow.settings import Settings

PROGRESS_SECONDS = 5
PAUSE_SECONDS = 0.2
RECORDS_AT_ONCE = 4000

EXPIRED_UNREAD = "Kafka no longer held its changes"
STARTED_ANEW = "Kafka lost its changes"


async def follow(settings: Settings, recorder: Recorder) -> None:
    """Runs for ever, and reports failures to the recorder."""
    await retries.until_done(
        lambda: _follow_until_failure(settings, recorder),
        outlast=may_pass,
        tell=lambda error: recorder.report(str(error)),
    )


async def _follow_until_failure(settings: Settings, recorder: Recorder) -> None:
    names = topics.Topics(settings.prefix)
    read = names.changes, names.current, names.revisions, names.freshness
    # A position that no longer exists must be an error, and not a silent skip.
    async with Follower.watching(settings, *read, batch_size=RECORDS_AT_ONCE, auto_offset_reset="none") as follower:
        await _Ingester(follower, names, recorder).run()


class _Ingester:
    def __init__(self, follower: Follower, names: topics.Topics, recorder: Recorder) -> None:
        self._follower, self._names, self._recorder = follower, names, recorder
        self._streams = [where for where in follower.partitions if where.topic in (names.changes, names.revisions)]
        self._places: dict[TopicPartition, ReadPosition] = {}
        """How far each partition of `changes` and `revisions` has been read."""
        self._present: set[str] = set()
        self._present_at_check: frozenset[str] = frozenset()
        self._has_caught_up = False

    async def run(self) -> None:
        places, last_heard = await self._recorder.resume()
        await self._resume(places, max(last_heard.values(), default=0))
        # The events are read first, or a record would be stored as a revision in addition to its event.
        for partitions in (self._streams, self._follower.partitions):
            async for records in self._follower.catch_up(partitions):
                await self._store(records)
        self._recorder.is_filling, self._has_caught_up = False, True

        presence: PresenceCheck | None = PresenceCheck(self._present, last_heard)
        note_at = time.monotonic() + PROGRESS_SECONDS
        async for records in self._follower.follow():
            if records:
                await self._store(records)
            if len(records) < RECORDS_AT_ONCE:
                await asyncio.sleep(PAUSE_SECONDS)  # so that a slow stream does not take one transaction for each event
            if time.monotonic() >= note_at:
                await self._note_progress(presence)
                presence, note_at = None, time.monotonic() + PROGRESS_SECONDS

    async def _resume(self, places: Mapping[tuple[str, int], ReadPosition], last_heard: float) -> None:
        """Seeks to the stored places, and records what can no longer be read."""
        follower, now = self._follower, wall_clock.now()
        stored = {TopicPartition(*where): place for where, place in places.items()}
        replaced = follower.replaced_since(
            {where: LogStart.after_reading(at.next_offset, at.newest) for where, at in stored.items() if at.newest}
        )
        starts, ends = await follower.beginnings(follower.partitions), await follower.ends(self._streams)
        oldest = await follower.first_since(self._streams, 0)
        resumed_at = {where: first.timestamp / 1000 for where, first in oldest.items()}

        for where, start in starts.items():
            follower.seek(where, start)
        lost: dict[str, list[TopicPartition]] = {EXPIRED_UNREAD: [], STARTED_ANEW: []}
        for where in self._streams:
            place = stored.get(where, ReadPosition(0, 0, 0))
            if where in replaced or place.next_offset < starts[where]:
                lost[STARTED_ANEW if where in replaced else EXPIRED_UNREAD].append(where)
                place = ReadPosition(starts[where], 0, 0)
            self._seek(where, place)

        losses = []
        for reason, partitions in lost.items():
            if partitions:
                read = (stored[where].read_up_to if where in stored else last_heard for where in partitions)
                since = min(moment if moment <= now else last_heard for moment in read)  # a clock may have been ahead
                # Retention cuts all partitions at about one time, which a quiet one's first record may lie far past.
                until = min((resumed_at[where] for where in partitions if where in resumed_at), default=now)
                losses.append(LostSpan(since, max(since, min(until, now)), reason))
        if self._recorder.database.is_in_memory and not stored:
            losses += await self._skip_what_would_not_fit(ends)
        await self._recorder.store(HistoryBatch(losses=losses, places=self._read_up_to(lost[STARTED_ANEW], now)))

    async def _skip_what_would_not_fit(self, ends: Mapping[TopicPartition, int]) -> list[LostSpan]:
        """Skips the oldest hours, and the same ones in every partition, until the rest fits in memory."""
        since, span = 0.0, 128 * 86400.0
        starts = {where: self._places[where].next_offset for where in self._streams}
        while sum(ends[where] - start for where, start in starts.items()) > expiry.MOST_IN_MEMORY and span > 1:
            since, span = wall_clock.now() - span, span / 1.5
            found = await self._follower.first_since(self._streams, since)
            starts = {where: found[where].offset if where in found else ends[where] for where in self._streams}
        for where, start in starts.items():
            self._seek(where, ReadPosition(start, 0, 0))
        return [LostSpan(0, since, "it is more than is kept in memory")] if since else []

    def _seek(self, where: TopicPartition, place: ReadPosition) -> None:
        self._places[where] = place
        self._follower.seek(where, place.next_offset)

    async def _store(self, fetched: Records) -> None:
        """Stores the records and the places after them in one transaction."""
        by_partition = {where: list(records) for where, records in groupby(fetched, _partition_of)}
        # A worker writes at least every few seconds, and stamps each record by its own clock.
        ages = (wall_clock.now() - records[-1].timestamp / 1000 for records in by_partition.values())
        batch = HistoryBatch(trusts_clock=self._has_caught_up and any(abs(age) <= TOLERANCE_SECONDS for age in ages))
        for where, records in by_partition.items():
            self._add(batch, where.topic, records)
            if where in self._places:
                newest = max(self._places[where].newest, *(record.timestamp for record in records))
                place = ReadPosition(records[-1].offset + 1, newest, records[-1].timestamp / 1000)
                batch.places[where] = self._places[where] = place
        await self._recorder.store(batch)

    def _add(self, batch: HistoryBatch, topic: str, records: Sequence[ConsumerRecord]) -> None:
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
            for word in filter(None, map(freshness.decode_freshness, values)):
                if word.cluster is not None and (heard := seconds(str(word.heard))):
                    batch.heard.append(Heard(word.cluster, heard, seconds(str(word.watching_since or "")) or None))

    async def _note_progress(self, presence: PresenceCheck | None) -> None:
        """Stores how far quiet partitions have been read, so that a later loss is not dated back too far."""
        now = wall_clock.now()
        await self._follower.confirm(self._streams)
        ends = await self._follower.ends(self._streams)
        at_end = [where for where in self._streams if self._places[where].next_offset >= ends[where]]
        appeared, self._present_at_check = self._present - self._present_at_check, frozenset(self._present)
        await self._recorder.store(
            HistoryBatch(places=self._read_up_to(at_end, now), presence=presence, appeared=appeared)
        )

    def _read_up_to(self, partitions: Iterable[TopicPartition], moment: float) -> dict[tuple[str, int], ReadPosition]:
        return {where: self._places[where]._replace(read_up_to=moment) for where in partitions}


def _partition_of(record: ConsumerRecord) -> TopicPartition:
    return TopicPartition(record.topic, record.partition)
