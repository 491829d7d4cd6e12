"""Holds the events that were heard and not yet handled.

When it is full the watches stop reading, and TCP's flow control then stops the server.
"""

import asyncio
import time

from statusflow.collector.kubernetes.inventory.announced import Observation


class Backlog:
    def __init__(self, limit: int) -> None:
        self.size = 0
        self.relieved_at = float("-inf")
        """When it last stopped being full, by the monotonic clock."""
        self._limit = limit
        self._waiting: list[Observation] = []
        self._has_room, self._has_work = asyncio.Event(), asyncio.Event()
        self._has_room.set()

    @property
    def is_full(self) -> bool:
        return not self._has_room.is_set()

    async def room(self) -> None:
        """Waits until there is room.

        It is separate from `put`, so that no cancellation can come between a change of the inventory and its event.
        """
        while self.is_full:
            await self._has_room.wait()

    def put(self, observation: Observation) -> None:
        self._waiting.append(observation)
        self.size += len(observation.event.raw)
        self._has_work.set()
        if self.size >= self._limit:
            self._has_room.clear()

    async def wait(self) -> None:
        """Waits until there is something to take."""
        await self._has_work.wait()

    def take(self) -> list[Observation]:
        """Takes all waiting events, in the order in which they were heard."""
        if self.is_full:
            self.relieved_at = time.monotonic()
        taken, self._waiting, self.size = self._waiting, [], 0
        self._has_work.clear()
        self._has_room.set()
        return taken
