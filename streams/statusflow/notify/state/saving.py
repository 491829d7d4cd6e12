"""Stores the notification logs before their notices are sent, unless the store itself is what has broken."""

import asyncio
import logging
from collections.abc import Sequence

from statusflow.notify.state.notification_log import NotificationLog
from statusflow.notify.state.stores import StoreFailed, Write

WRITE_SECONDS = 5
RETRY_SECONDS = 2

log = logging.getLogger(__name__)


class Saver:
    """Stores changed rows in the background.

    Kafka may be down or the disk full, and people must be notified of exactly that. So a write that does not finish
    blocks nothing, and its rows wait in memory. If the process is killed then, it repeats what it sent in that time.
    """

    def __init__(self, logs: Sequence[NotificationLog], write: Write) -> None:
        self.is_behind = False
        self._logs, self._write = logs, write
        self._rows: dict[str, bytes | None] = {}
        self._has_work, self._is_done = asyncio.Event(), asyncio.Event()
        self._is_done.set()

    async def save(self) -> None:
        """Returns once all changes so far are stored, or at once while the store is known to be behind."""
        for notifications in self._logs:
            self._add(notifications.take_unsaved())
        if self.is_behind:
            return
        try:
            async with asyncio.timeout(WRITE_SECONDS):
                await self._is_done.wait()
        except TimeoutError:
            self._fall_behind(f"no answer within {WRITE_SECONDS} s")

    async def run(self) -> None:
        while True:
            await self._has_work.wait()
            while self._rows:
                rows, self._rows = self._rows, {}
                try:
                    await self._write(rows)
                except StoreFailed as failure:
                    later, self._rows = self._rows, rows
                    self._add(later)
                    self._fall_behind(str(failure))
                    await asyncio.sleep(RETRY_SECONDS)
            if self.is_behind:
                log.info("The notification state is being stored again")
            self.is_behind = False
            self._has_work.clear()
            self._is_done.set()

    def _add(self, rows: dict[str, bytes | None]) -> None:
        for key, row in rows.items():
            self._rows.pop(key, None)
            self._rows[key] = row
        if rows:
            self._is_done.clear()
            self._has_work.set()

    def _fall_behind(self, why: str) -> None:
        if not self.is_behind:
            log.warning(
                "The notification state cannot be stored: %s. Sending goes on, but a restart may repeat some messages",
                why,
            )
        self.is_behind = True
        self._is_done.set()
