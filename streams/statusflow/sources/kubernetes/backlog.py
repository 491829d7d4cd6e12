"""What was heard and is not yet dealt with. When it is full the watches stop reading, and TCP stops the server."""

import asyncio

from statusflow.sources.kubernetes.inventory import Observation


class Backlog:
    def __init__(self, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._waiting: list[Observation] = []
        self._has_room, self._has_work = asyncio.Event(), asyncio.Event()
        self._has_room.set()

    async def room(self) -> None:
        """Apart from `put`, so that no cancellation can come between a change of the inventory and its event."""
        while not self._has_room.is_set():
            await self._has_room.wait()

    def put(self, observation: Observation) -> None:
        self._waiting.append(observation)
        self.size += len(observation.event.raw)
        self._has_work.set()
        if self.size >= self._limit:
            self._has_room.clear()

    async def wait(self) -> None:
        """Until there is something to take."""
        await self._has_work.wait()

    def take(self) -> list[Observation]:
        """All that waits, in the order in which it was heard."""
        taken, self._waiting, self.size = self._waiting, [], 0
        self._has_work.clear()
        self._has_room.set()
        return taken
