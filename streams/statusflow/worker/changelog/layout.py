"""Chooses the partition for each record. This must never change, because rows hold offsets and readers hold keys."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from statusflow.engine.state import keys
from statusflow.engine.state.keys import Address
from statusflow.kafka.topics import Topics


@dataclass(frozen=True)
class Layout:
    topics: Topics
    partitions: int
    """The number of partitions of the table. The fields below give that of each output topic."""
    current: int
    changes: int
    revisions: int
    actions: int
    metrics: int

    def partitions_of(self, shard: str) -> Sequence[int]:
        return _partitions_of(shard, self.partitions)

    def current_partition(self, root: Address) -> int:
        return _crc(keys.placement(root)) % self.current


@lru_cache(maxsize=4096)
def _partitions_of(shard: str, partitions: int) -> Sequence[int]:
    return range(partitions) if keys.is_in_every_partition(shard) else (_crc(shard) % partitions,)


def _crc(key: str) -> int:
    # In Python, CRC-32 is 100 times cheaper than Kafka's usual hash.
    return zlib.crc32(key.encode())
