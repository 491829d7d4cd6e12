"""Delivers one receiver's notices, the oldest first.

Those of one incident keep their order, and each is retried until it arrives.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from statusflow._util.retries import Backoff
from statusflow.notify.receivers.base import Receiver, Refused, Undelivered
from statusflow.notify.state.notification_log import NotificationLog
from statusflow.notify.state.rows import Alert, Notice, NoticeStep

_TRIES_IN_A_ROW = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DeliveryTiming:
    first_retry: float = 1
    """The pause before the first retry. It doubles with each further one, up to half a minute."""
    remind_every: float = 30
    refused_for: float = 300
    """How long an incident waits after the receiver has refused its message. Other incidents are not held up."""
    finish_within: float = 5
    """How long a stop waits for the message in flight, which would otherwise be repeated."""


class Sender:
    def __init__(self, receiver: Receiver, timing: DeliveryTiming) -> None:
        self.receiver = receiver
        self.notifications = NotificationLog(receiver.name, {})
        self.sent: Counter[NoticeStep] = Counter()
        self.failures = 0
        self.fault: str | None = None
        self._timing = timing
        self._has_work = asyncio.Event()
        self._not_before: dict[str, float] = {}
        self._tries: Counter[str] = Counter()

    def wake(self) -> None:
        self._has_work.set()

    async def run(self, notifications: NotificationLog, save: Callable[[], Awaitable[None]]) -> None:
        self.notifications = notifications
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._remind())
                await self._deliver_all(save)
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            self.notifications, self.fault = NotificationLog(self.receiver.name, {}), None

    async def _deliver_all(self, save: Callable[[], Awaitable[None]]) -> None:
        backoff = Backoff(self._timing.first_retry)
        while True:
            notice = await self._next()
            await save()
            try:
                await self._shielded(self._deliver(notice, save))
            except Refused as refusal:
                self._failed(f"{refusal} for: {notice.alert.incident.title}")
                self._not_before[notice.alert.key] = time.time() + self._timing.refused_for
            except Undelivered as failure:
                self._failed(str(failure))
                self._tries[notice.id] += 1
                await backoff.wait(max(failure.retry_after, 0))
            else:
                backoff.reset()
                self._tries.pop(notice.id, None)
            await asyncio.sleep(self.receiver.pause)

    async def _next(self) -> Notice:
        while True:
            self._has_work.clear()
            now = time.time()
            self._not_before = {key: until for key, until in self._not_before.items() if until > now}
            ready = (notice for notice in self.notifications.waiting() if notice.alert.key not in self._not_before)
            if notice := min(ready, key=self._turn_of, default=None):
                return notice
            until = min(self._not_before.values(), default=math.inf)
            with suppress(TimeoutError):
                async with asyncio.timeout(min(until - now, 60)):
                    await self._has_work.wait()

    def _turn_of(self, notice: Notice) -> tuple[int, float]:
        """Not every failure says whose fault it is, so a message that keeps failing lets the others go first."""
        return self._tries[notice.id] // _TRIES_IN_A_ROW, notice.time

    async def _deliver(self, notice: Notice, save: Callable[[], Awaitable[None]]) -> None:
        receiver = self.receiver
        await receiver.send(notice, self._open() if notice.step is NoticeStep.RESOLVED else ())
        self.notifications.delivered(notice)
        await save()
        self.sent[notice.step] += 1
        self._works()
        log.info("%s: %s: %s", receiver.name, notice.step, notice.alert.incident.title)
        if notice.step is NoticeStep.OPENED and time.time() - notice.time > receiver.needs_time > 0:
            self._not_before[notice.alert.key] = time.time() + receiver.needs_time

    async def _shielded(self, work: Awaitable[None]) -> None:
        task = asyncio.ensure_future(work)
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:
            with suppress(Undelivered, TimeoutError):
                await asyncio.wait_for(task, self._timing.finish_within)
            raise

    async def _remind(self) -> None:
        while self.receiver.forgets:
            try:
                await self.receiver.remind(self._open())
            except Undelivered as failure:
                self._failed(str(failure))
            else:
                if not any(self.notifications.waiting()):
                    self._works()
            await asyncio.sleep(self._timing.remind_every)

    def _open(self) -> list[Alert]:
        return [tracked.alert for tracked in self.notifications.open_alerts()]

    def _failed(self, fault: str) -> None:
        self.failures += 1
        if fault != self.fault:
            log.warning("%s: %s. Trying again", self.receiver.name, fault)
        self.fault = fault

    def _works(self) -> None:
        if self.fault:
            log.info("%s works again", self.receiver.name)
        self.fault = None
