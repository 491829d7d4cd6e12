"""Flow control between the consumer and the agents."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from statusflow.kafka.reading import Batch

# A turn has a fixed cost, in the worker and the broker. Under a steady load, quicker turns would only be emptier.
MIN_TURN_SECONDS = 0.008


@dataclass(frozen=True, slots=True)
class Work:
    """All that one fetch brought for one agent."""

    batches: list[Batch]
    finished: asyncio.Event


class FlowControl:
    """Nothing more is fetched until the last fetch is finished with.

    So no batch can overtake one that Faust dropped, as it does in a rebalance, and a position never passes a record
    that was not handled.
    """

    def __init__(self) -> None:
        self.is_open = False
        """The table is recovered for the present assignment, and input may flow."""
        self.table_lock = asyncio.Lock()
        """Held while rows are changed or written."""
        self.input_lock = asyncio.Lock()
        self._outstanding: list[Work] = []
        self._handed_out_at = 0.0

    @property
    def is_waiting(self) -> bool:
        return any(not work.finished.is_set() for work in self._outstanding)

    def hand_out(self, batches: list[Batch]) -> Work:
        self._outstanding.append(work := Work(batches, asyncio.Event()))
        self._handed_out_at = time.monotonic()
        return work

    async def next_turn(self) -> None:
        """Waits until there may be another fetch."""
        while self._outstanding:
            work = self._outstanding[0]
            await work.finished.wait()
            if self._outstanding and self._outstanding[0] is work:
                self._outstanding.pop(0)
        if (rest := self._handed_out_at + MIN_TURN_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(rest)

    @asynccontextmanager
    async def admit(self, work: Work, lock: asyncio.Lock) -> AsyncIterator[list[Batch]]:
        """The batches to handle: none if a rebalance has voided them."""
        async with lock:
            yield [] if work.finished.is_set() else work.batches
            work.finished.set()

    async def close(self) -> None:
        """Voids the work that has not begun, and waits for that which has."""
        self.is_open = False
        for work in self._outstanding:
            work.finished.set()
        async with self.input_lock, self.table_lock:
            pass
