"""Clusters into the in-process engine, with the wall clock for its timers."""

import asyncio
import gzip
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from statusflow.engine.intake import Rules
from statusflow.engine.local import LocalEngine
from statusflow.envelopes.decode import decode, rejection
from statusflow.envelopes.events import Rejected, WatchEvent
from statusflow.envelopes.trim import trimmed
from statusflow.errors import StatusflowError, UsageError
from statusflow.settings import Settings
from statusflow.sources.kubernetes.source import Source, together

TICK_SECONDS = 0.5
_SLICE = 200  # events between two chances for the screen and the signals

Record = Callable[[list[bytes]], None]


class Live:
    def __init__(self, settings: Settings, rules: Rules) -> None:
        self.source = Source(settings, rules)
        self.engine = LocalEngine(settings.policy(), rules, settings.cluster)
        self.has_started = False
        self._blocks = rules.blocks

    async def run(self, on_changes: Callable[[list[bytes]], None], record: Record | None = None) -> None:
        """Until it is cancelled. Fails if nothing can be watched at the start; later trouble is waited out."""
        await together(self.source.run(), self._resolve(on_changes, record))

    async def _resolve(self, on_changes: Callable[[list[bytes]], None], record: Record | None) -> None:
        source = self.source
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK_SECONDS):
                    await source.backlog.wait()
            # All that was heard before `now` is in this batch, so no timer fires ahead of an event.
            now, batch = round(time.time(), 3), [observation.event for observation in source.backlog.take()]
            for start in range(0, len(batch), _SLICE):
                events = self._trimmed(batch[start : start + _SLICE])
                if record:
                    record([line for _, line in events])
                changes, rejected = await asyncio.to_thread(self._step, events) if self._blocks else self._step(events)
                for event, why in rejected:
                    source.states.rejected(event.cluster or "", event.group_kind, why)
                on_changes(changes)
                await asyncio.sleep(0)
            on_changes(self.engine.advance(now).changes)

            self.has_started = self.has_started or source.has_prospects
            if source.settled and not self.has_started:
                raise StatusflowError(self._why_nothing())

    def _trimmed(self, events: list[WatchEvent]) -> list[tuple[WatchEvent, bytes]]:
        """As `collect` would publish them, so that a rule sees here what it will see in a worker."""
        found = []
        for event in events:
            try:
                found.append((event, trimmed(event)))
            except (ValueError, RecursionError) as error:
                self.source.states.rejected(event.cluster or "", event.group_kind, rejection(error))
        return found

    def _step(self, events: list[tuple[WatchEvent, bytes]]) -> tuple[list[bytes], list[tuple[WatchEvent, Rejected]]]:
        changes, rejected = [], []
        for event, line in events:
            published = self.engine.receive(decode(line), event.time)
            changes += published.changes
            rejected += [(event, why) for why in published.rejected]
        return changes, rejected

    def _why_nothing(self) -> str:
        problems = "; ".join(self.source.states.problems())
        hint = ". If your role covers only some namespaces, add --namespace" if "no permission" in problems else ""
        return f"nothing can be watched. {problems}{hint}"


@contextmanager
def recording(path: Path) -> Iterator[Record]:
    """Appends, so that running a command again costs no earlier recording. A name that ends in .gz is compressed."""

    def write(lines: list[bytes]) -> None:
        try:
            stream.write(b"".join(line + b"\n" for line in lines))
            stream.flush()
        except OSError as error:
            raise StatusflowError(f"{path}: {error.strerror}") from None

    with ExitStack() as stack:
        try:
            file = open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        stack.callback(_close, file.close)
        stream = gzip.GzipFile(fileobj=file, mode="ab", compresslevel=6) if path.suffix == ".gz" else file
        stack.callback(_close, stream.close)
        if os.fstat(file.fileno()).st_size:
            write([b""])  # the last line may have been cut off
        yield write


def _close(close: Callable[[], None]) -> None:
    with suppress(OSError):  # a full disk, of which `write` has told
        close()
