"""Holds the partitions of the table that this worker owns. They are the store of its Faust table."""

import asyncio
import gc
from collections.abc import Iterable, Iterator, Mapping

from statusflow._util import garbage
from statusflow.engine.evaluate.effects import Effects
from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.partition import Partition
from statusflow.engine.state.rows import Row, StatusRow
from statusflow.kafka.batches import PartitionBatch
from statusflow.metrics.labels import Labeller
from statusflow.metrics.root_counts import RootCounts
from statusflow.worker.changelog.recovery import Recovery


class OwnedPartition:
    def __init__(self, evaluator: Evaluator, labeller: Labeller) -> None:
        self.rows = Partition(evaluator)
        self.counts = RootCounts(labeller)
        self.recovery = Recovery()
        self.restored = 0
        """All of the changelog below this offset is in `rows` or `recovery`."""
        self._labeller = labeller

    def restore(self, batch: PartitionBatch) -> None:
        self.recovery.read((record for record in batch.records if record.offset >= self.restored), self.rows)
        self.restored = max(self.restored, batch.end)

    async def finish_restoring(self, committed: int) -> None:
        """Merges the rows that were read into those already held. It can be interrupted and called again."""
        if found := self.recovery.found:
            kept = [row for row in self.rows.rows() if row.key not in found]
            _drop_rows([self])
            for row in kept:
                self._load(row)
        for count, row in enumerate(self.recovery.rows(committed), 1):
            self._load(row)
            if count % 1000 == 0:
                await asyncio.sleep(0)  # probes must be answered meanwhile
            if count % 20_000 == 0:
                garbage.give_back()  # otherwise a large partition is held twice, encoded and decoded
        self.rows.finish_loading()
        garbage.give_back()

    def clear(self) -> None:
        self.rows, self.counts = Partition(self.rows.evaluator), RootCounts(self._labeller)

    def _load(self, row: Row) -> None:
        self.rows.load(row)
        if isinstance(row, StatusRow):
            self.counts.replace(None, row.record)

    def count(self, effects: Effects) -> None:
        """Updates the counts of roots. Removed rows need no update, because Deleted roots are not counted."""
        for status, before in effects.statuses.items():
            self.counts.replace(before, status.record)


def _drop_rows(partitions: list[OwnedPartition]) -> None:
    """Frees the rows. A partition and its indexes refer to each other, and a worker rarely collects garbage."""
    held_any = any(owned.rows for owned in partitions)
    for owned in partitions:
        owned.clear()
    if held_any:
        gc.collect()  # once for all, because it walks the whole table


class OwnedPartitions(Mapping[str, Row]):
    """All owned partitions. As a mapping, it holds all of their rows."""

    def __init__(self, evaluator: Evaluator, labeller: Labeller) -> None:
        self.by_number: dict[int, OwnedPartition] = {}
        self._evaluator, self._labeller = evaluator, labeller

    def assign(self, numbers: Iterable[int], *, keep: bool) -> None:
        """Sets the owned partitions.

        `keep` keeps their rows, which is safe only if nobody else owned them in between.
        """
        before, kept = self.by_number, self.by_number if keep else {}
        self.by_number = {n: kept.get(n) or OwnedPartition(self._evaluator, self._labeller) for n in sorted(numbers)}
        _drop_rows([owned for number, owned in before.items() if self.by_number.get(number) is not owned])

    def __getitem__(self, key: str) -> Row:
        for partition in self.by_number.values():
            if row := partition.rows.get(key):
                return row
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return (key for partition in self.by_number.values() for key in partition.rows)

    def __len__(self) -> int:
        return sum(len(partition.rows) for partition in self.by_number.values())
