"""Writes to the history beside an event loop, and outlasts a database that is away or full."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, TypeVar

import sqlalchemy as sql

from statusflow import retries
from statusflow.history import expiry, schema, writing
from statusflow.history.batch import Batch, Place
from statusflow.history.database import Database, DatabaseError

EXPIRY_SECONDS = 3600
EXPIRY_SECONDS_IN_MEMORY = 30

T = TypeVar("T")

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, database: Database, retention: float) -> None:
        self.database = database
        self.trouble: str | None = None
        """Why the history is falling behind."""
        self.is_filling = True
        """It has yet to catch up with its source."""
        self.writes = 0
        """Grows whenever an answer may have changed."""
        self.on_stored: Callable[[float], None] = lambda earliest: None
        self._retention = retention

    async def store(self, batch: Batch) -> None:
        """Tries until it is stored."""
        # Also for repeats: another replica may just have stored them.
        if (earliest := await self._patiently(lambda: writing.store(self.database, batch))) is not None:
            self.writes += 1
            self.on_stored(earliest)

    async def places(self) -> dict[tuple[str, int], Place]:
        found = await self._rows(schema.positions)
        return {(one.topic, one.partition): Place(one.next_offset, one.newest, one.read_up_to / 1000) for one in found}

    async def last_heard(self) -> dict[str, float]:
        return {one.cluster: one.until / 1000 for one in await self._rows(schema.clusters)}

    async def keep_expiring(self) -> None:
        """For ever. It begins soon, since a process may be restarted more often than it would come round."""
        wait = EXPIRY_SECONDS_IN_MEMORY
        while True:
            await asyncio.sleep(wait)
            try:
                await asyncio.to_thread(expiry.expire, self.database, self._retention)
                wait = EXPIRY_SECONDS_IN_MEMORY if self.database.is_in_memory else EXPIRY_SECONDS
            except DatabaseError as error:
                log.debug("Nothing could be expired: %s", error)

    def report(self, trouble: str | None) -> None:
        if trouble and trouble != self.trouble:
            log.warning("The history is falling behind: %s. Trying again", trouble)
        elif self.trouble and not trouble:
            log.info("The history is being written again")
        self.trouble = trouble

    async def _rows(self, table: sql.Table) -> list[Any]:
        def read() -> list[Any]:
            with self.database.reading() as connection:
                return list(connection.execute(table.select()))

        return await self._patiently(read)

    async def _patiently(self, work: Callable[[], T]) -> T:
        result = await retries.until_done(
            lambda: asyncio.to_thread(work),
            outlast=lambda error: isinstance(error, DatabaseError),
            tell=lambda error: self.report(str(error)),
        )
        self.report(None)
        return result
