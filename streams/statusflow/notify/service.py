"""Runs the dispatcher and a sender for each receiver, over a read model that the caller keeps up to date."""

import asyncio
import logging
import time
from collections.abc import Container, Sequence
from pathlib import Path

import platformdirs

from statusflow._util.tasks import together
from statusflow.errors import UsageError
from statusflow.incidents import blind_spots
from statusflow.incidents.groups import stable_id
from statusflow.incidents.policy import IncidentPolicy
from statusflow.notify import config, receivers
from statusflow.notify.dispatch import dispatcher
from statusflow.notify.dispatch.receiver_state import ReceiverState, Traits, WaitTimes
from statusflow.notify.dispatch.sightings import Sightings
from statusflow.notify.receivers.base import Receiver, Undelivered
from statusflow.notify.sender import DeliveryTiming, Sender
from statusflow.notify.state import stores
from statusflow.notify.state.notification_log import NotificationLog
from statusflow.notify.state.rows import Alert, Notice, NoticeStep, Resolution
from statusflow.notify.state.saving import Saver
from statusflow.records.read_model import ReadModel
from statusflow.settings import Settings

STEP_SECONDS = 0.5

log = logging.getLogger(__name__)


def make_receivers(settings: Settings, configured: config.Config) -> list[Receiver]:
    if not configured.receivers:
        raise UsageError(
            "no receiver is configured. Give --alertmanager URL, set STATUSFLOW_SLACK_URL or STATUSFLOW_APPRISE_URL, "
            "or name receivers in the settings file"
        )
    made = [receivers.make(receiver) for receiver in configured.receivers]
    for receiver in made:
        receiver.page_url = settings.page_url
    return made


def make_receiver_states(
    settings: Settings,
    configured: config.Config,
    model: ReadModel,
    logs: Sequence[NotificationLog],
    pagers: Container[str],
) -> tuple[Sightings, list[ReceiverState]]:
    """`logs` are in the order of the receivers. `pagers` are the names of those that keep their alerts open."""
    sightings = Sightings(model, configured.routes, IncidentPolicy.of(settings))
    stuck_after = max([settings.stuck_after, *settings.stuck_after_by_kind.values()])
    wait_times, states = WaitTimes(settings.flapping_window, stuck_after), []
    for one, notifications in zip(configured.receivers, logs, strict=True):
        traits = Traits(0 if one.groups_itself else one.digest_after, one.groups_itself, one.name in pagers)
        states.append(ReceiverState(one.name, notifications, sightings, wait_times, traits))
    return sightings, states


class Notifier:
    """The constructor raises `UsageError` if a receiver or a route is wrong."""

    def __init__(self, settings: Settings, model: ReadModel, timing: DeliveryTiming | None = None) -> None:
        self.model = model
        self.is_active = False
        self.saver: Saver | None = None
        self._settings, self._config = settings, config.load(settings)
        self.senders = [
            Sender(receiver, timing or DeliveryTiming()) for receiver in make_receivers(settings, self._config)
        ]
        self._logs: list[NotificationLog] = []
        """The logs from the last time that this process was the active one."""
        self._unstored: list[tuple[Receiver, Alert]] = []
        """The alerts which said that Kafka is away, and which were not stored before this process stopped work."""

    def link_to(self, page_url: str) -> None:
        """Makes messages link to this address, unless the settings give another."""
        for sender in self.senders:
            sender.receiver.page_url = self._settings.page_url or page_url

    async def run(self) -> None:
        settings = self._settings
        if settings.state or settings.direct:
            await stores.in_file(settings.state.expanduser() if settings.state else _usual_file(settings), self._work)
        else:
            await together(stores.in_kafka(settings, self._work), self._resolve_unstored())

    async def _work(self, stored: dict[str, bytes], write: stores.Write) -> None:
        self._load(stored)
        pagers = {sender.receiver.name for sender in self.senders if sender.receiver.keeps_alerts_open}
        sightings, states = make_receiver_states(self._settings, self._config, self.model, self._logs, pagers)
        saver = self.saver = Saver(self._logs, write)

        async def decide() -> None:
            while True:
                if self.model.caught_up:
                    sightings.refresh(now := round(time.time(), 3))
                    for state, sender in zip(states, self.senders, strict=True):
                        dispatcher.step(state, now)
                        sender.wake()
                    await saver.save()
                    self.is_active = True
                await asyncio.sleep(STEP_SECONDS)

        senders = list(zip(self.senders, self._logs, strict=True))
        try:
            await together(decide(), saver.run(), *(sender.run(told, saver.save) for sender, told in senders))
        finally:
            self.is_active, self.saver = False, None
            for sender, told in senders:
                if saver.is_behind and (tracked := told.alert_of(blind_spots.id_for(""))):
                    self._unstored.append((sender.receiver, tracked.alert))

    def _load(self, stored: dict[str, bytes]) -> None:
        for name in sorted({key.partition("/")[0] for key in stored} - {one.receiver.name for one in self.senders}):
            if count := len(NotificationLog(name, stored).open_alerts()):
                log.warning("The receiver %s was removed. If it is a pager, close its %s open alerts", name, count)
        if stored or not any(notifications.started for notifications in self._logs):
            self._logs = [NotificationLog(sender.receiver.name, stored) for sender in self.senders]
            return
        log.warning("The notification state was lost. It is being stored again from this process's memory")
        self._unstored.clear()
        for notifications in self._logs:
            notifications.mark_all_unsaved()

    async def _resolve_unstored(self) -> None:
        """Resolves the alerts that could not be stored, because the next active process does not know of them."""
        while True:
            await asyncio.sleep(STEP_SECONDS)
            now = time.time()
            if self._unstored and now - self.model.freshness.workers_heard <= self._settings.stale_after:
                receiver, alert = self._unstored[0]
                id = stable_id(receiver.name, alert.key, str(alert.opened_at))
                try:
                    await receiver.send(Notice(id, NoticeStep.RESOLVED, now, alert, Resolution.RECOVERED), ())
                    self._unstored.pop(0)
                except Undelivered:
                    self._unstored.append(self._unstored.pop(0))
                    await asyncio.sleep(self._settings.stale_after)


def _usual_file(settings: Settings) -> Path:
    """Returns the default state file.

    Each choice of clusters, namespaces and kinds has its own, because a process that watches something else would take
    all the stored tops for deleted.
    """
    from statusflow.collector.kubernetes.auth import credentials

    clusters = [f"{target.cluster}={target.context}@{target.files}" for target in credentials.targets(settings)]
    watched = stable_id(*clusters, *sorted(settings.namespaces), *sorted(settings.kinds), settings.selector or "")
    return platformdirs.user_state_path("statusflow") / f"notify-{watched[:8]}.db"
