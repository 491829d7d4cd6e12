"""Repairs stale and missing writes in the changelog and in `current`.

Nothing fences a frozen worker: when it wakes it may write old rows and records over newer ones. Readers rank them by
offset and version, but compaction keeps whatever came last. So a worker follows its partitions of the changelog and all
of `current`. Where the last write of one of its own keys is stale or missing, it writes the right value again.
"""

import logging
from collections import defaultdict, deque
from dataclasses import dataclass, field

import msgspec
from aiokafka import ConsumerRecord, TopicPartition

from statusflow.engine.state import keys
from statusflow.engine.state.rows import StatusRow
from statusflow.kafka.follower import Follower
from statusflow.kafka.offsets import Offsets
from statusflow.metrics.worker import WorkerMetrics
from statusflow.model import wire
from statusflow.worker.changelog.commit import Committer
from statusflow.worker.changelog.recovery import stored_offset
from statusflow.worker.changelog.turn import Turn
from statusflow.worker.faust.hooks import App
from statusflow.worker.membership import Membership
from statusflow.worker.partitions import OwnedPartition

PartitionKey = tuple[int, str]
"""A partition of the topic, and a key."""

_snapshot = msgspec.json.Decoder(wire.Snapshot).decode
_NO_RECORD = ("", 0)

log = logging.getLogger(__name__)


@dataclass
class _Audit:
    """What has been read under one assignment. A last write is held only until it is known to be right."""

    owned: dict[int, OwnedPartition]
    positions: dict[TopicPartition, int]
    rows: dict[PartitionKey, tuple[int, bool]] = field(default_factory=dict)
    """The offset of each key's last write, and whether that was a row rather than a tombstone."""
    records: dict[PartitionKey, wire.Recency | None] = field(default_factory=dict)
    """The recency of each key's last write, or None for a tombstone."""
    own_writes: defaultdict[TopicPartition, deque[range]] = field(default_factory=lambda: defaultdict(deque))
    """The offsets of the batches that we delivered."""
    knows_current: bool = False


class Repair:
    def __init__(
        self,
        app: App,
        membership: Membership,
        offsets: Offsets,
        follower: Follower,
        committer: Committer,
        metrics: WorkerMetrics,
    ) -> None:
        self._flow, self._table, self._membership, self._offsets = app.flow, app.table, membership, offsets
        self._follower, self._committer, self._metrics = follower, committer, metrics
        self._layout, self._topics = committer.layout, committer.layout.topics
        self._audit = _Audit({}, {})

    def note_delivery(self, where: TopicPartition, offset: int, count: int) -> None:
        """Notes our own write.

        If it landed right after the previous one, nobody wrote in between, so it is not read.
        """
        audit, owned = self._audit, self._table.owned.get(where.partition)
        if owned and where.topic == self._topics.changelog and offset == owned.restored:
            owned.restored += count
        if where in audit.positions:
            audit.own_writes[where].append(range(offset, offset + count))

    async def run(self) -> None:
        if not (self._flow.is_open and self._table.owned):
            return
        if self._audit.owned is not self._table.owned:
            self._audit = await self._start_audit()
        audit = self._audit

        await self._read(audit, skip_own=True)
        async with self._flow.table_lock:
            if not self._is_valid(audit):
                return
            self._expect_records(audit)
            rows, records = self._stale_rows(audit), self._stale_records(audit)
        if not (rows or records):
            return

        # Our own newer writes may have landed since the first read. They are delivered by now, so a second read shows
        # them.
        await self._read(audit, skip_own=False)
        # A worker that is itself the stale one must not "repair" its successor's work. The group refuses its commit.
        if not await self._membership.commit(even_if_unchanged=True):
            return
        async with self._flow.table_lock:
            if self._is_valid(audit):
                rows = {place: seen for place, seen in self._stale_rows(audit).items() if rows.get(place) == seen}
                still = self._stale_records(audit)
                await self._write(audit, rows, [p for p, seen in records.items() if p in still and still[p] == seen])

    def _is_valid(self, audit: _Audit) -> bool:
        return self._flow.is_open and audit.owned is self._table.owned

    async def _start_audit(self) -> _Audit:
        owned, topics = self._table.owned, self._topics
        positions = {TopicPartition(topics.changelog, number): found.restored for number, found in owned.items()}
        count = (await self._offsets.partition_counts(topics.current)).get(topics.current, 0)
        audit = _Audit(owned, positions | {TopicPartition(topics.current, number): 0 for number in range(count)})
        for number, found in owned.items():
            # Recovery found that the last write of each of these keys is older than the newest.
            audit.rows.update(((number, key), (offset - 1, True)) for key, offset in found.recovery.overwritten.items())
        return audit

    async def _read(self, audit: _Audit, *, skip_own: bool) -> None:
        ends = await self._offsets.ends(audit.positions)
        for where, written in audit.own_writes.items():
            while skip_own and written and written[0].start <= audit.positions[where]:
                audit.positions[where] = max(written.popleft().stop, audit.positions[where])
        ranges = {where: (audit.positions[where], end) for where, end in ends.items()}
        async for batch in self._follower.read_ranges(ranges):
            for record in batch:
                self._note(record, audit)
        for where, end in ends.items():
            audit.positions[where] = max(end, audit.positions[where])

    def _note(self, record: ConsumerRecord, audit: _Audit) -> None:
        key = (record.key or b"").decode(errors="replace")
        if record.topic == self._topics.changelog:
            audit.rows[record.partition, key] = stored_offset(record), record.value is not None
        elif (root := keys.root_of(key)) and self._owner(root[0], audit):
            audit.records[record.partition, key] = None if record.value is None else _recency(record.value)

    def _owner(self, root: keys.Address, audit: _Audit) -> OwnedPartition | None:
        return audit.owned.get(self._layout.partitions_of(keys.shard_of(root))[0])

    def _status(self, key: str, audit: _Audit) -> StatusRow | None:
        root = keys.root_of(key)
        owner = root and self._owner(root[0], audit)
        return owner.rows.statuses.get(root) if root and owner else None

    def _expect_records(self, audit: _Audit) -> None:
        """Marks the records that the first full read of `current` did not find as missing."""
        if not audit.knows_current:
            audit.knows_current = True
            for status in (status for owned in audit.owned.values() for status in owned.rows.statuses.values()):
                if status.record:
                    place = self._layout.current_partition(status.address), keys.record_key(status.record.resource)
                    audit.records.setdefault(place, None)

    def _stale_rows(self, audit: _Audit) -> dict[PartitionKey, tuple[int, bool]]:
        """Returns the rows whose last write is stale.

        A write that is ahead of us is fine, as we will write the same.
        """

        def is_stale(number: int, key: str, offset: int, is_row: bool) -> bool:
            if row := audit.owned[number].rows.get(key):
                return offset < row.offset
            return is_row and offset < self._committer.handled.get(TopicPartition(self._topics.facts, number), 0)

        audit.rows = {place: seen for place, seen in audit.rows.items() if is_stale(*place, *seen)}
        return dict(audit.rows)

    def _stale_records(self, audit: _Audit) -> dict[PartitionKey, wire.Recency | None]:
        stale, strays = {}, {}
        for (partition, key), seen in audit.records.items():
            status = self._status(key, audit)
            if not (status and status.record):
                if seen is not None:
                    stale[partition, key] = seen
            elif partition != self._layout.current_partition(status.address):
                # These are left if partitions were added to a topic of release 0.1. A tombstone would hide the root.
                if seen is not None:
                    strays[partition, key] = seen
            elif seen is None or seen < wire.recency(status.record):
                stale[partition, key] = seen  # type: ignore[assignment]
        audit.records = {**stale, **strays}
        return {**stale}

    async def _write(
        self, audit: _Audit, rows: dict[PartitionKey, tuple[int, bool]], records: list[PartitionKey]
    ) -> None:
        turn = Turn()
        for (number, key), (offset, _) in rows.items():
            del audit.rows[number, key]
            owned = audit.owned[number]
            newest = owned.recovery.overwritten.pop(key, offset)
            if row := owned.rows.get(key):
                turn.add_row(number, row)
            else:
                turn.tombstones.append((number, key, max(offset, newest)))
        for partition, key in records:
            del audit.records[partition, key]
            if status := self._status(key, audit):
                turn.records.append(status)
            else:
                turn.forgotten.append((key, partition))
        await self._committer.commit(turn)
        for topic, count in ((self._topics.changelog, len(rows)), (self._topics.current, len(records))):
            if count:
                log.info("Wrote %d records of %s again, which were stale or missing", count, topic)
                self._metrics.repaired(topic, count)


def _recency(value: bytes) -> wire.Recency:
    try:
        return wire.recency(_snapshot(value))
    except (ValueError, RecursionError):
        return _NO_RECORD
