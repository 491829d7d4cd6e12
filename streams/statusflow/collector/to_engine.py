"""Feeds the events of clusters to an engine in this process, whose timers follow the wall clock."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from statusflow._util import wall_clock
from statusflow._util.tasks import together
from statusflow.collector.files.recording import WriteBatch
from statusflow.collector.kubernetes.discovery.selection import Question
from statusflow.collector.log_lines import without_line
from statusflow.collector.systems import watches_for
from statusflow.engine.local import LocalEngine, Published
from statusflow.engine.route.intake import Rules
from statusflow.engine.route.trimming import trimmed
from statusflow.errors import StatusflowError
from statusflow.ingest.envelopes.decode import decode, rejection
from statusflow.ingest.events import Heartbeat, Rejected, WatchEvent
from statusflow.settings import Settings

TICK_SECONDS = 0.5
_LISTING_TICK_SECONDS = 0.02  # the end of the first list is polled for, and a command may be waiting
_SLICE = 200  # the number of events after which the screen and signal handlers get to run


class LiveEngine:
    def __init__(
        self, settings: Settings, rules: Rules, question: Question | None = None, *, records_lines: bool = False
    ) -> None:
        """A recording gets log lines only if `records_lines` is set, even if the engine gets them."""
        self.source = watches_for(settings, rules, question)
        self.engine = LocalEngine(settings.policy(), rules, settings.cluster)
        self.has_started = False
        self.has_listed = False
        """The engine has taken in all of the first list."""
        self.heartbeats: list[Heartbeat] = []
        """One for each cluster that is being watched. The engine has taken in all events that came before them."""
        self._rules, self._blocks, self._backdates = rules, rules.blocks, settings.direct
        self._records_lines = records_lines
        self._evidence_taken = 0

    async def run(self, on_published: Callable[[Published], None], record: WriteBatch | None = None) -> None:
        """Runs until it is cancelled. Fails if nothing can be watched at the start, and waits out later trouble."""
        await together(self.source.run(), self._resolve(on_published, record))

    async def take_in_evidence(self) -> None:
        """Waits briefly for pending look-ups, and then until what they found is published. Call it beside `run`."""
        await self.source.finish_lookups()
        found = self.source.evidence_count
        while self._evidence_taken < found:
            await asyncio.sleep(_LISTING_TICK_SECONDS)

    async def _resolve(self, on_published: Callable[[Published], None], record: WriteBatch | None) -> None:
        source = self.source
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK_SECONDS if self.has_listed else _LISTING_TICK_SECONDS):
                    await source.backlog.wait()
            is_listed, beats, evidence = source.settled, source.heartbeats.take(), source.evidence_count
            # Everything that was heard before `now` is in this batch, so no timer fires ahead of an event.
            now, batch = round(wall_clock.now(), 3), [observation.event for observation in source.backlog.take()]
            for start in range(0, len(batch), _SLICE):
                events = self._trimmed(batch[start : start + _SLICE])
                if record:
                    record([self._recorded(event, line) for event, line in events])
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
            self._evidence_taken = evidence

    def _recorded(self, event: WatchEvent, line: bytes) -> bytes:
        kept = event if self._records_lines else without_line(event)
        return line if kept is event else trimmed(kept, self._rules)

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
        hint = f". {self.source.narrowing_hint}" if "no permission" in problems else ""
        return f"nothing can be watched. {problems}{hint}"
