"""`notify --dry-run`: runs the dispatcher over a recording, by the recording's clock, and sends nothing."""

import math
from collections.abc import Iterator
from dataclasses import replace

from statusflow import custom_rules
from statusflow.engine import local
from statusflow.ingest.events import Decoded, Rejected
from statusflow.notify import config, formatting
from statusflow.notify.dispatch import dispatcher
from statusflow.notify.service import STEP_SECONDS, make_receiver_states
from statusflow.notify.state.rows import Notice
from statusflow.records.read_model import ReadModel
from statusflow.settings import Settings
from statusflow.sources.engine_feed import EngineFeed

Told = tuple[str, Notice]
"""A receiver's name, and a notice for it."""

UNROUTED = "(no route)"
"""This stands in place of a receiver's name on a notice that no route matches."""

_ANYONE = config.ReceiverConfig("anyone", "slack", {})


class DryRun:
    def __init__(self, settings: Settings) -> None:
        self.rejected: list[Rejected] = []
        """The events of the last document that could not be used."""
        configured, model = config.load(settings), ReadModel()
        if not configured.receivers:
            configured = config.Config([_ANYONE], replace(configured.routes, always=frozenset([_ANYONE.name])))
        routes = replace(configured.routes, last_resort=frozenset([UNROUTED]))
        configured = config.Config([*configured.receivers, replace(_ANYONE, name=UNROUTED)], routes)
        self._chats = {receiver.name for receiver in configured.receivers if receiver.is_chat}
        self._engine = local.for_replay(settings.policy(), custom_rules.load(settings.rules), settings.cluster)
        self._feed = EngineFeed(self._engine, model)
        self._tops, self._states = make_receiver_states(settings, configured, model, {})
        self._now, self._look_at = 0.0, math.inf

    def receive(self, items: list[Decoded]) -> Iterator[Told]:
        """Lets the time pass up to one document, applies the document, and yields the notices that fell due."""
        items = local.timed(items)
        time = max(self._now, local.latest_time(items))
        yield from self._pass(time, with_engine=True)
        self.rejected = self._engine.receive(items, time).rejected
        self._now = time
        if self._now and self._engine.unread:
            self._look_at = min(self._look_at, self._now + STEP_SECONDS)

    def finish(self) -> Iterator[Told]:
        """Yields the notices that are still held back at the end, as they would be sent if nothing changed any more."""
        self._engine.finish()
        self._look_at = min(self._look_at, self._now + STEP_SECONDS)
        longest = max(state.policy.hold + state.wait_times.group_wait for state in self._states)
        yield from self._pass(self._look_at + longest + STEP_SECONDS, with_engine=False)

    def _pass(self, until: float, *, with_engine: bool) -> Iterator[Told]:
        while True:
            timer = self._engine.partition.next_due(until) if with_engine and self._now else None
            timer = timer if timer and timer > self._now else math.inf
            due = min(timer, self._look_at, *(state.timers.next_due for state in self._states))
            if due > until:
                return
            self._now, self._look_at = max(self._now, due), math.inf
            if with_engine:
                self._engine.advance(self._now)
            yield from self._look()

    def _look(self) -> Iterator[Told]:
        self._feed.catch_up()
        self._tops.refresh()
        for state in self._states:
            dispatcher.step(state, self._now)
            while notices := list(state.notifications.waiting()):
                for notice in notices:
                    state.notifications.delivered(notice)
                    if state.name not in self._chats or formatting.is_for_people(notice):
                        yield state.name, notice
            if state.notifications.take_unsaved():
                self._look_at = self._now + STEP_SECONDS
