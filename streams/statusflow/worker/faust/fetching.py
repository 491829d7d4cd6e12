"""Patches how aiokafka unpacks a fetch, so that no foreign record can stop a worker or exhaust its memory.

1. A header's name that is not UTF-8 is read with replacement characters. aiokafka raises, at every restart.
2. One `getmany` unpacks only so many bytes of a partition. aiokafka's limit is on the compressed size.
3. A batch that cannot be unpacked, or exceeds `MAX_BATCH_BYTES`, becomes one record with the header `UNREADABLE`.

`tests/worker/faust/private_names.py` lists what this relies on.
"""

import mmap
from collections.abc import Callable, Iterator
from typing import Any

import cramjam
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.record import default_records, memory_records

UNPACKED_AT_ONCE = 2**20
MAX_BATCH_BYTES = 128 * 2**20
UNREADABLE = "statusflow-unreadable"
_RECORD_OVERHEAD = 100


class _Unreadable(Exception):
    pass


def _bounded(codec: Any) -> Callable[[bytes], bytes]:
    def unpack(packed: bytes) -> bytes:
        with mmap.mmap(-1, MAX_BATCH_BYTES) as room:  # only the pages that are written take memory
            try:
                return room[: int(codec.decompress_into(packed, room))]
            except cramjam.DecompressionError:
                raise _Unreadable from None

    return unpack


class _ForgivingBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _ForgivingBytes(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return super().decode(encoding, "replace")


class _ForgivingBatch(default_records._DefaultRecordBatchPy):
    _buffer: bytearray

    def _maybe_uncompress(self) -> None:
        super()._maybe_uncompress()
        self._buffer = _ForgivingBytes(self._buffer)


class _Batches(memory_records._MemoryRecordsPy):
    """Iterates over the batches of a fetch, and can give the last one again."""

    again: _ForgivingBatch | None = None

    def has_next(self) -> bool:
        return self.again is not None or bool(super().has_next())

    def next_batch(self) -> Any:
        if batch := self.again:
            self.again = None
            return batch
        self.last = self._next_slice
        return super().next_batch()


class _Records(fetcher.PartitionRecords):
    next_fetch_offset: int

    def _unpack_records(self) -> Iterator[ConsumerRecord]:
        while True:
            try:
                yield from super()._unpack_records()
                return
            except UnicodeDecodeError:
                self._records.again = _ForgivingBatch(self._records.last)
            except _Unreadable:
                batch = _ForgivingBatch(self._records.last)
                self.next_fetch_offset, headers = batch.next_offset, ((UNREADABLE, b""),)
                last = batch.next_offset - 1, batch.max_timestamp, batch.timestamp_type
                yield ConsumerRecord(*self._tp, *last, None, b"", None, -1, 0, headers)


class _Result(fetcher.FetchResult):
    _partition_records: Any

    def getall(self, max_records: int | None = None) -> list[ConsumerRecord]:
        if not (self.check_assignment(self._topic_partition) and self.has_more()):
            return []
        found, room, is_left = [], UNPACKED_AT_ONCE, False
        for record in self._partition_records:
            found.append(record)
            room -= record.serialized_key_size + record.serialized_value_size + _RECORD_OVERHEAD
            if record.headers:
                room -= sum(len(name) + len(value or b"") + _RECORD_OVERHEAD for name, value in record.headers)
            if is_left := room <= 0 or len(found) == max_records:
                break
        self._update_position()
        if not is_left:
            self._partition_records = None
        return found


def has_more(consumer: AIOKafkaConsumer, where: TopicPartition) -> bool:
    """Returns whether the last fetch left more to read. Transaction markers and open transactions do not count."""
    state = consumer._subscription.subscription.assignment.state_value(where)
    return bool(state.has_valid_position and (state.lso or 0) > state.position)


def install() -> None:
    """Installs the changes, for every consumer of this process."""
    from aiokafka.record._crecords import default_records as compiled

    fetcher.MemoryRecords, fetcher.PartitionRecords, fetcher.FetchResult = _Batches, _Records, _Result
    for module in (default_records, compiled):
        # Snappy cannot pack more than about 20 to 1.
        module.gzip_decode, module.lz4_decode = _bounded(cramjam.gzip), _bounded(cramjam.lz4)
        module.zstd_decode = _bounded(cramjam.zstd)
