"""Runs the dispatcher and a sender for each receiver, over a read model that the caller keeps up to date."""

import asyncio
import time
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from statusflow._util.tasks import together
from statusflow.errors import UsageError
from statusflow.incidents.grouping import IncidentPolicy, id_of
from statusflow.notify import config, receivers
from statusflow.notify.dispatch import dispatcher
from statusflow.notify.dispatch.receiver_state import ReceiverState, WaitTimes
from statusflow.notify.dispatch.troubled_tops import TroubledTops
from statusflow.notify.receivers.base import Receiver
from statusflow.notify.sender import DeliveryTiming, Sender
from statusflow.notify.state import stores
from statusflow.notify.state.notification_log import NotificationLog
from statusflow.records.read_model import ReadModel
from statusflow.settings import Settings

STEP_SECONDS = 0.5


def make_receivers(settings: Settings, configured: config.Config) -> list[Receiver]:
    if not configured.receivers:
        raise UsageError(
            "there is nobody to tell. Give --alertmanager URL, set STATUSFLOW_SLACK_URL or STATUSFLOW_APPRISE_URL, "
            "or name receivers in the settings file"
        )
    made = [receivers.make(receiver) for receiver in configured.receivers]
    for receiver in made:
        receiver.page_url = settings.page_url
    return made


def make_receiver_states(
    settings: Settings, configured: config.Config, model: ReadModel, stored: Mapping[str, bytes]
) -> tuple[TroubledTops, list[ReceiverState]]:
    tops = TroubledTops(model, configured.routes, IncidentPolicy.of(settings))
    wait_times = WaitTimes(
        settings.flapping_window, max([settings.stuck_after, *settings.stuck_after_by_kind.values()])
    )
    return tops, [
        ReceiverState(one.name, NotificationLog(one.name, stored), tops, wait_times, groups_itself=one.groups_itself)
        for one in configured.receivers
    ]


class Notifier:
    """The constructor raises `UsageError` if a receiver or a route is wrong."""

    def __init__(self, settings: Settings, model: ReadModel, timing: DeliveryTiming | None = None) -> None:
        self.model = model
        self.is_active = False
        self._settings, self._config = settings, config.load(settings)
        self.senders = [
            Sender(receiver, timing or DeliveryTiming()) for receiver in make_receivers(settings, self._config)
        ]

    def link_to(self, page_url: str) -> None:
        """Makes messages link to this address, unless the settings give another."""
        for sender in self.senders:
            sender.receiver.page_url = self._settings.page_url or page_url

    async def run(self) -> None:
        settings = self._settings
        if settings.state or settings.direct:
            await stores.in_file(settings.state.expanduser() if settings.state else _usual_file(settings), self._work)
        else:
            await stores.in_kafka(settings, self._work)

    async def _work(self, stored: dict[str, bytes], write: stores.Write) -> None:
        tops, states = make_receiver_states(self._settings, self._config, self.model, stored)
        writing = asyncio.Lock()

        async def save() -> None:
            async with writing:
                if rows := {key: row for state in states for key, row in state.notifications.take_unsaved().items()}:
                    await write(rows)

        async def decide() -> None:
            while True:
                if self.model.caught_up:
                    tops.refresh()
                    now = round(time.time(), 3)
                    for state, sender in zip(states, self.senders, strict=True):
                        dispatcher.step(state, now)
                        sender.wake()
                    await save()
                    self.is_active = True
                await asyncio.sleep(STEP_SECONDS)

        try:
            senders = (
                sender.run(state.notifications, save) for state, sender in zip(states, self.senders, strict=True)
            )
            await together(decide(), *senders)
        finally:
            self.is_active = False


def _usual_file(settings: Settings) -> Path:
    """Returns the default state file.

    Each choice of clusters, namespaces and kinds has its own, because a process that watches something else would take
    all the stored tops for deleted.
    """
    from statusflow.collector.kubernetes.auth import credentials

    clusters = [f"{target.cluster}={target.context}@{target.files}" for target in credentials.targets(settings)]
    watched = id_of(*clusters, *sorted(settings.namespaces), *sorted(settings.kinds), settings.selector or "")
    return platformdirs.user_state_path("statusflow") / f"notify-{watched[:8]}.db"
