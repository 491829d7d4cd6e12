"""Writes to the history from a thread, and keeps trying while the database is unreachable or full."""

import asyncio
import logging
import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from statusflow._util import retries, wall_clock
from statusflow.history.ingest import clocks, expiry, writing
from statusflow.history.ingest.batch import HistoryBatch, ReadPosition
from statusflow.history.storage import schema
from statusflow.history.storage.database import Database, DatabaseError, NoRoom, copy_of

EXPIRY_SECONDS = 3600
EXPIRY_SECONDS_IN_MEMORY = 30
_ROOM_PER_BYTE = 3
"""An entry takes about as much room as its message. The rest is a margin for indexes and half-empty pages."""

T = TypeVar("T")

log = logging.getLogger(__name__)


class Progress(NamedTuple):
    places: dict[tuple[str, int], ReadPosition]
    last_heard: dict[str, float]
    """The time up to which the history goes, for each cluster."""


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
        self._copy: str | None = None

    async def resume(self) -> Progress:
        """Reads how far the history goes. Later writes are refused if another copy of the database answers."""

        def read() -> tuple[str, Progress]:
            with self.database.reading() as connection:
                places = {
                    (one.topic, one.partition): ReadPosition(one.next_offset, one.newest, one.read_up_to / 1000)
                    for one in connection.execute(schema.positions.select())
                }
                now = wall_clock.now()
                latest = now if clocks.stretch_ahead(connection, schema.milliseconds(now)) else math.inf
                heard = connection.execute(schema.clusters.select())
                last_heard = {one.cluster: min(one.until / 1000, latest) for one in heard}
                return copy_of(connection), Progress(places, last_heard)

        self._copy, progress = await self.until_done(read)
        self.writes += 1
        self.on_stored(0)
        return progress

    async def store(self, batch: HistoryBatch) -> None:
        """Retries until the batch is stored. After `OtherCopy`, the caller must resume and store what is missing."""
        # Repeats count as a write too, because another replica may just have stored them.
        if (earliest := await self.until_done(lambda: self._store(batch))) is not None:
            self.writes += 1
            self.on_stored(earliest)

    def _store(self, batch: HistoryBatch) -> float | None:
        try:
            return writing.store(self.database, batch, self._copy)
        except NoRoom:
            if not self.database.volume():
                raise
        size = sum(map(len, (*batch.events, *batch.revisions, *batch.records)))
        has_removed = expiry.make_room(self.database, size * _ROOM_PER_BYTE)
        earliest = writing.store(self.database, batch, self._copy)
        return 0 if has_removed else earliest

    async def keep_expiring(self) -> None:
        """Keeps removing old entries. It also adds the index that a file of an earlier release lacks.

        The first round comes soon, because a process may be restarted more often than hourly.
        """
        wait = EXPIRY_SECONDS_IN_MEMORY
        while True:
            await asyncio.sleep(wait)
            try:
                await asyncio.to_thread(expiry.expire, self.database, self._retention)
                wait = EXPIRY_SECONDS_IN_MEMORY if self.database.is_in_memory else EXPIRY_SECONDS
                await asyncio.to_thread(self.database.add_report_index)
            except DatabaseError as error:
                log.debug("The history's upkeep failed: %s", error)

    def report(self, trouble: str | None) -> None:
        if trouble and trouble != self.trouble:
            log.warning("The history is falling behind: %s. Trying again", trouble)
        elif self.trouble and not trouble:
            log.info("The history is being written again")
        self.trouble = trouble

    async def until_done(self, work: Callable[[], T]) -> T:
        """Runs the work in a thread, and retries it for as long as the database fails."""
        result = await retries.until_done(
            lambda: asyncio.to_thread(work),
            outlast=lambda error: isinstance(error, DatabaseError),
            tell=lambda error: self.report(str(error)),
        )
        self.report(None)
        return result
