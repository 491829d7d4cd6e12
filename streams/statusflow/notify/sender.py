"""Delivers one receiver's notices: critical news first, then other news, then resolutions, and each the oldest first.

Those of one incident keep their order, and each is retried until it arrives.
"""

import asyncio
import heapq
import logging
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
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
            notices = await self._next()
            await save()
            try:
                await self._shielded(self._deliver(notices, save))
            except Undelivered as failure:
                if isinstance(failure, Refused) and len(notices) == 1:
                    self._failed(f"{failure} for: {notices[0].alert.incident.title}")
                    self._not_before[notices[0].alert.key] = time.time() + self._timing.refused_for
                else:
                    self._failed(str(failure))
                    self._count_tries(notices)
                    await backoff.wait(max(failure.retry_after, 0))
            else:
                backoff.reset()
                # If several messages had failed, the receiver was at fault, so their counts are cleared.
                if len(self._tries) > 1 or notices[0].id in self._tries:
                    self._tries.clear()
            await asyncio.sleep(self.receiver.pause if self.receiver.takes(notices[0]) else 0)

    def _count_tries(self, notices: Sequence[Notice]) -> None:
        self._tries.update(notice.id for notice in notices)
        self._tries = Counter({one.id: tries for one in self.notifications.waiting() if (tries := self._tries[one.id])})

    async def _next(self) -> list[Notice]:
        """Returns as many notices as the receiver takes at once. One that has failed goes alone."""
        while True:
            self._has_work.clear()
            now = time.time()
            self._not_before = {key: until for key, until in self._not_before.items() if until > now}
            ready = (notice for notice in self.notifications.waiting() if notice.alert.key not in self._not_before)
            if notices := heapq.nsmallest(self.receiver.most_at_once, ready, key=self._sending_order):
                return notices[:1] if notices[0].id in self._tries or self.fault else notices
            until = min(self._not_before.values(), default=math.inf)
            with suppress(TimeoutError):
                async with asyncio.timeout(min(until - now, 60)):
                    await self._has_work.wait()

    def _sending_order(self, notice: Notice) -> tuple[int, bool, bool, float]:
        """Returns the sort key for sending. A message that keeps failing moves back, as it may be the cause."""
        is_over, is_critical = notice.step is NoticeStep.RESOLVED, "critical" in notice.alert.severities
        return self._tries[notice.id] // _TRIES_IN_A_ROW, is_over, not is_critical, notice.time

    async def _deliver(self, notices: Sequence[Notice], save: Callable[[], Awaitable[None]]) -> None:
        receiver = self.receiver
        resolves = receiver.forgets and any(notice.step is NoticeStep.RESOLVED for notice in notices)
        await receiver.send_all(notices, self._open() if resolves else ())
        for notice in notices:
            self.notifications.delivered(notice)
            if notice.step is NoticeStep.OPENED and time.time() - notice.time > receiver.needs_time > 0:
                self._not_before[notice.alert.key] = time.time() + receiver.needs_time
        await save()
        for notice in filter(receiver.takes, notices):
            log.info("%s: %s: %s", receiver.name, notice.step, notice.alert.incident.title)
            self.sent[notice.step] += 1
            self._works()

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
