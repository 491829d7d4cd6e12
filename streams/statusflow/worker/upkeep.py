"""Keeps the two compacted topics true.

Nothing fences a frozen worker: when it wakes it may write old rows and records over newer ones. Readers rank them by
offset and version, but compaction keeps whatever came last. So a partition's owner reads what others wrote there, and
writes the newer value again. It also tombstones rows that have nothing left.
"""

import logging

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from statusflow.engine import keys
from statusflow.engine.row import Message, Topic
from statusflow.kafka import reading
from statusflow.kafka.sending import Parcel
from statusflow.model import wire
from statusflow.model.times import sortable
from statusflow.monitoring.worker import WorkerMetrics
from statusflow.worker.batches import Gate
from statusflow.worker.delivery import Delivery
from statusflow.worker.membership import Membership
from statusflow.worker.offsets import Offsets
from statusflow.worker.tables import Rows, Shard, stored_offset

log = logging.getLogger(__name__)


def _recency(value: bytes) -> wire.Recency:
    """What is no record ranks below every record."""
    try:
        return wire.recency(msgspec.json.decode(value, type=wire.Snapshot))
    except (ValueError, RecursionError):
        return "", 0


class _Findings:
    """The last write of each key, in what others wrote to one shard's partitions."""

    def __init__(self, *, whole: bool) -> None:
        self.whole = whole
        """`current` was read from its beginning, so a key that is missing here is missing there."""
        self.rows: dict[str, tuple[int, bool]] = {}
        """The offset, and whether it is a row rather than a tombstone."""
        self.records: dict[str, wire.Recency | None] = {}


class Upkeep:
    def __init__(
        self,
        gate: Gate,
        rows: Rows,
        membership: Membership,
        offsets: Offsets,
        reader: AIOKafkaConsumer,
        delivery: Delivery,
        metrics: WorkerMetrics,
    ) -> None:
        self._gate, self._rows, self._membership, self._offsets = gate, rows, membership, offsets
        self._reader, self._delivery, self._metrics = reader, delivery, metrics
        self._topics = delivery.topics

    async def bury(self) -> None:
        """Only once the commit has passed a row: a replay of its facts would otherwise raise it again, half made."""
        async with self._gate.table_lock:
            parcel = Parcel()
            for shard in self._rows.shards.values() if self._gate.is_open else ():
                committed = self._membership.committed.get(TopicPartition(self._topics.facts, shard.number), 0)
                for key in list(shard.emptied):
                    row = shard.rows.get(key)
                    if not (row and row.is_empty):
                        shard.emptied.discard(key)
                    elif row.offset < committed:
                        self._delivery.add_row_tombstone(parcel, shard, key, shard.rows.pop(key).offset)
            await self._delivery.send(parcel)

    async def repair(self) -> None:
        if not self._gate.is_open:
            return
        shards, topics = self._rows.shards, self._topics
        for shard in shards.values():
            shard.audited.setdefault(topics.changelog, shard.restored)
        ends = await self._offsets.ends(
            [TopicPartition(t, n) for t in (topics.changelog, topics.current) for n in shards]
        )
        # A write of our own that was in flight just now is accounted for once its writer lets go of the lock.
        async with self._gate.table_lock:
            unread = {
                where: end for where, end in ends.items() if shards[where.partition].audited.get(where.topic, -1) < end
            }
        if not unread and not any(shard.outdated for shard in shards.values()):
            return

        findings = {number: _Findings(whole=topics.current not in shard.audited) for number, shard in shards.items()}
        await self._read(unread, shards, findings)
        # A worker that is itself the stale one must not "repair" its successor's work. The group refuses its commit.
        if not await self._membership.commit(even_if_unchanged=True):
            return
        async with self._gate.table_lock:
            if not self._gate.is_open or shards is not self._rows.shards:
                return
            # Up to the very end, so that our own writes follow on and need not be read.
            ends = await self._offsets.ends(unread)
            await self._read(ends, shards, findings, starts=unread)
            parcel = Parcel()
            for number, shard in shards.items():
                self._repair_rows(parcel, shard, findings[number])
                self._repair_records(parcel, shard, findings[number])
            for where, end in ends.items():
                shards[where.partition].audited[where.topic] = end
            await self._delivery.send(parcel)
        for (topic, number), records in parcel.records.items():
            log.info("Wrote %d records of %s[%d] again, which were stale or missing", len(records), topic, number)
            self._metrics.repaired(topic, len(records))

    async def _read(
        self,
        ends: dict[TopicPartition, int],
        shards: dict[int, Shard],
        findings: dict[int, _Findings],
        starts: dict[TopicPartition, int] | None = None,
    ) -> None:
        starts = starts or {where: shards[where.partition].audited.get(where.topic, 0) for where in ends}
        ends = {where: end for where, end in ends.items() if starts[where] < end}
        if not ends:
            return
        self._reader.assign(list(ends))
        try:
            for where in ends:
                self._reader.seek(where, starts[where])
            async for batch in reading.read_until(self._reader, ends):
                self._note(batch, findings[batch[0].partition])
        finally:
            self._reader.unsubscribe()

    def _note(self, batch: list[ConsumerRecord], findings: _Findings) -> None:
        for record in batch:
            key = (record.key or b"").decode(errors="replace")
            if record.topic == self._topics.changelog:
                findings.rows[key] = stored_offset(record), record.value is not None
            elif record.value is None:
                findings.records[key] = None
            else:
                findings.records[key] = _recency(record.value)

    def _repair_rows(self, parcel: Parcel, shard: Shard, findings: _Findings) -> None:
        """A write that is ahead of us is left alone: it is what we will write ourselves."""
        handled = self._gate.handled.get(TopicPartition(self._topics.facts, shard.number), 0)
        stale, shard.outdated = shard.outdated, {}
        for key, (offset, is_row) in findings.rows.items():
            row = shard.rows.get(key)
            if (offset < row.offset) if row else (is_row and offset < handled):
                stale[key] = max(offset, stale.get(key, -1))
        for key, offset in stale.items():
            if row := shard.rows.get(key):
                self._delivery.add_row(parcel, shard, key, row)
            else:
                self._delivery.add_row_tombstone(parcel, shard, key, offset)

    def _repair_records(self, parcel: Parcel, shard: Shard, findings: _Findings) -> None:
        suspects = shard.rows if findings.whole else {keys.row_key_of_record(key) or "" for key in findings.records}
        ours = {r.resource.record_key(): r for key in suspects if (row := shard.rows.get(key)) for r in row.records()}
        for key, record in ours.items():
            if findings.whole or key in findings.records:
                seen = findings.records.get(key)
                if seen is None or seen < (sortable(record.first_seen), record.version):
                    self._delivery.add_record(parcel, shard, record)
        for key, seen in findings.records.items():
            if seen and key not in ours:
                self._delivery.add_message(parcel, shard, Message(Topic.CURRENT, key, None))
