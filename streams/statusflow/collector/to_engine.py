"""Feeds the events of clusters to an engine in this process, whose timers follow the wall clock."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from statusflow._util import wall_clock
from statusflow._util.tasks import together
from statusflow.collector.files.recording import WriteBatch
from statusflow.collector.kubernetes.discovery.selection import Question
from statusflow.collector.kubernetes.source import ClusterWatches
from statusflow.engine.local import LocalEngine, Published
from statusflow.engine.route.intake import Rules
from statusflow.engine.route.trimming import trimmed
from statusflow.errors import StatusflowError
from statusflow.ingest.envelopes.decode import decode, rejection
from statusflow.ingest.events import Heartbeat, Rejected, WatchEvent
from statusflow.settings import Settings

TICK_SECONDS = 0.5
_LISTING_TICK_SECONDS = 0.02  # the end of the first list wakes nobody, and a command may be waiting for it
_SLICE = 200  # events between two chances for the screen and the signals


class LiveEngine:
    def __init__(self, settings: Settings, rules: Rules, question: Question | None = None) -> None:
        self.source = ClusterWatches(settings, rules, question)
        self.engine = LocalEngine(settings.policy(), rules, settings.cluster)
        self.has_started = False
        self.has_listed = False
        """The engine has taken in all of the first list."""
        self.heartbeats: list[Heartbeat] = []
        """One for each cluster that is being watched. The engine has taken in all events that came before them."""
        self._rules, self._blocks, self._backdates = rules, rules.blocks, settings.direct

    async def run(self, on_published: Callable[[Published], None], record: WriteBatch | None = None) -> None:
        """Runs until it is cancelled. Fails if nothing can be watched at the start, and waits out later trouble."""
        await together(self.source.run(), self._resolve(on_published, record))

    async def _resolve(self, on_published: Callable[[Published], None], record: WriteBatch | None) -> None:
        source = self.source
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK_SECONDS if self.has_listed else _LISTING_TICK_SECONDS):
                    await source.backlog.wait()
            is_listed, beats = source.settled, source.heartbeats.take()
            # All that was heard before `now` is in this batch, so no timer fires ahead of an event.
            now, batch = round(wall_clock.now(), 3), [observation.event for observation in source.backlog.take()]
            for start in range(0, len(batch), _SLICE):
                events = self._trimmed(batch[start : start + _SLICE])
                if record:
                    record([line for _, line in events])
                made, rejected = await asyncio.to_thread(self._step, events) if self._blocks else self._step(events)
                for event, why in rejected:
                    source.states.rejected(event.cluster or "", event.group_kind, why)
                on_published(made)
                await asyncio.sleep(0)

            self.has_started = self.has_started or source.has_prospects
            if source.settled and not self.has_started:
                raise StatusflowError(self._why_nothing())
            if is_listed and not self.has_listed and self._backdates:
                self.engine.partition.backdate_waits()
            self.has_listed = self.has_listed or is_listed
            self.heartbeats = beats
            on_published(self.engine.advance(now))

    def _trimmed(self, events: list[WatchEvent]) -> list[tuple[WatchEvent, bytes]]:
        """Trims the events as `collect` does, so that a rule sees the same fields here as in a worker."""
        found = []
        for event in events:
            try:
                found.append((event, trimmed(event, self._rules)))
            except (ValueError, RecursionError) as error:
                self.source.states.rejected(event.cluster or "", event.group_kind, rejection(error))
        return found

    def _step(self, events: list[tuple[WatchEvent, bytes]]) -> tuple[Published, list[tuple[WatchEvent, Rejected]]]:
        made, rejected = Published(), []
        for event, line in events:
            published = self.engine.receive(decode(line), event.time)
            made.extend(published)
            rejected += [(event, why) for why in published.rejected]
        return made, rejected

    def _why_nothing(self) -> str:
        problems = "; ".join(self.source.states.problems())
        hint = ". If your role covers only some namespaces, add --namespace" if "no permission" in problems else ""
        return f"nothing can be watched. {problems}{hint}"
