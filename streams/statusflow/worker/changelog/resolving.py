"""The resolve agent's work: it applies the facts topic to the partitions, and groups the effects into turns."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord

from statusflow.engine.evaluate.effects import Effects
from statusflow.engine.partition import Outcome, Partition
from statusflow.engine.state import formats, keys
from statusflow.engine.state.facts import Fact, Tick
from statusflow.engine.state.rows import StatusRow
from statusflow.kafka.batches import PartitionBatch, place_of
from statusflow.worker.changelog.turn import Turn

FACTS_PER_TURN = 2000


@dataclass
class Outcomes:
    facts: Counter[Outcome] = field(default_factory=Counter)
    went_back: Counter[str] = field(default_factory=Counter)
    """The number of facts of each cluster whose outcome was `WENT_BACK`."""


def resumption(statuses: Iterable[StatusRow], committed: int) -> Turn:
    """Returns the turn that a new owner must commit before any fact. It sends the doubtful outboxes and records.

    The previous owner may have died between its two writes. Replaying the facts is not enough, because a fact that
    moved a child away from a root no longer reaches that root.
    """
    doubtful = [status for status in statuses if status.offset >= committed]
    doubtful.sort(key=lambda status: (status.deleted_at is None, status.first_seen))  # namesakes share their key
    return Turn(outboxes=doubtful, records=doubtful)


class Resolving:
    def __init__(
        self,
        partition: Callable[[int], Partition],
        commit: Callable[[Turn], Awaitable[None]],
        on_committed: Callable[[int, Effects], None] = lambda number, effects: None,
        decode: Callable[[bytes], Fact | Tick] = formats.decode_fact,
    ) -> None:
        self._partition, self._commit, self._on_committed, self._decode = partition, commit, on_committed, decode

    async def handle(self, batches: list[PartitionBatch]) -> Outcomes:
        outcomes, pending, count = Outcomes(), defaultdict[int, Effects](Effects), 0
        for batch in batches:
            number = batch.where.partition
            partition = self._partition(number)
            for record in batch.records:
                fact = _decoded(record, self._decode)
                if isinstance(fact, Tick):
                    await self._write(pending, Turn())
                    for effects in partition.tick(fact, record.offset):
                        await self._write({number: effects}, Turn())
                    outcomes.facts[Outcome.APPLIED] += 1
                    continue
                outcome = partition.apply(fact, record.offset, pending[number])
                outcomes.facts[outcome] += 1
                if outcome is Outcome.WENT_BACK:
                    outcomes.went_back[keys.cluster_of(fact.address)] += 1
                count += 1
                if count % FACTS_PER_TURN == 0 or pending[number].is_full:
                    await self._write(pending, Turn())
        await self._write(pending, Turn(positions={batch.where: batch.end for batch in batches}))
        return outcomes

    async def _write(self, pending: dict[int, Effects], turn: Turn) -> None:
        """Commits the pending effects as part of `turn`, and empties `pending`."""
        for number, effects in pending.items():
            turn.add_effects(number, effects)
        await self._commit(turn)
        for number, effects in pending.items():
            self._on_committed(number, effects)
        pending.clear()


def _decoded(record: ConsumerRecord, decode: Callable[[bytes], Fact | Tick]) -> Fact | Tick:
    try:
        return decode(record.value or b"")
    except formats.FormatError as error:
        raise formats.FormatError(f"{place_of(record)}: {error}") from None
