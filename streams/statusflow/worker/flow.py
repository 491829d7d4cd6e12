"""Flow control between the consumer and the agents."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from statusflow.kafka.batches import PartitionBatch


@dataclass(frozen=True, slots=True)
class Work:
    """The batches that one fetch brought for one agent."""

    batches: list[PartitionBatch]
    finished: asyncio.Event


class FlowControl:
    """Allows the next fetch only once the previous one has been handled.

    So no batch can overtake one that Faust dropped in a rebalance, and a position never passes an unhandled record.
    """

    def __init__(self) -> None:
        self.is_open = False
        """The table is recovered for the present assignment, and input may flow."""
        self.table_lock = asyncio.Lock()
        """Held while rows are changed or written."""
        self.input_lock = asyncio.Lock()
        self._outstanding: list[Work] = []

    @property
    def is_waiting(self) -> bool:
        return any(not work.finished.is_set() for work in self._outstanding)

    def hand_out(self, batches: list[PartitionBatch]) -> Work:
        self._outstanding.append(work := Work(batches, asyncio.Event()))
        return work

    async def finish(self) -> None:
        """Waits until all work that was handed out is finished."""
        while self._outstanding:
            work = self._outstanding[0]
            await work.finished.wait()
            if self._outstanding and self._outstanding[0] is work:
                self._outstanding.pop(0)

    @asynccontextmanager
    async def admit(self, work: Work, lock: asyncio.Lock) -> AsyncIterator[list[PartitionBatch]]:
        """Yields the batches to handle, under the lock. There are none if a rebalance has cancelled them."""
        async with lock:
            yield [] if work.finished.is_set() else work.batches
            work.finished.set()

    async def close(self) -> None:
        """Cancels the work that has not begun, and waits for the work that has."""
        self.is_open = False
        for work in self._outstanding:
            work.finished.set()
        async with self.input_lock, self.table_lock:
            pass
