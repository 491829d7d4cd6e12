"""Gives the terminal to the table while `live` runs, and leaves its last frame there."""

import asyncio
import logging
import os
import sys
from contextlib import suppress
from typing import Any, Self

from rich.console import Console
from textual.drivers.linux_driver import LinuxDriver

from statusflow.cli.answers.rows import Asked
from statusflow.cli.terminal.app import Frame, LiveApp
from statusflow.collector.kubernetes.failures import Reason
from statusflow.collector.to_engine import LiveEngine
from statusflow.errors import StatusflowError
from statusflow.records.read_model import ReadModel
from statusflow.sources.engine_feed import EngineFeed


class _Driver(LinuxDriver):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._file = sys.__stdout__  # Textual draws on standard error, which is where the log goes
        if not self.input_tty:
            self.fileno, _ = os.pipe()  # it would read the end of /dev/null over and over


class Screen:
    def __init__(self, session: LiveEngine, asked: Asked) -> None:
        self._session, self._model = session, ReadModel()
        self._feed = EngineFeed(session.engine, self._model)
        self._console = Console(highlight=False)
        self._app = LiveApp(self._look, asked)
        self._app.driver_class = _Driver

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            logging.disable()  # it would write across the table, which shows each problem itself
        return self

    def __exit__(self, *_: object) -> None:
        logging.disable(logging.NOTSET)
        with suppress(OSError):  # the terminal has hung up
            for line in self._app.last_frame:
                self._console.print(line, no_wrap=True, overflow="ellipsis")

    async def run(self) -> None:
        """Shows the table until the user quits."""
        source = self._session.source
        # An exec plugin may need the terminal, and an error at the start should stay on it.
        self._console.print(f"Connecting to {', '.join(source.clusters)}...", style="dim", markup=False)
        while not (self._session.has_started or len(source.inventory)):
            await asyncio.sleep(0.05)
        await self._app.run_async(mouse=False)  # so that text can be selected as usual
        if self._app.return_code:
            raise StatusflowError("the table could not be drawn. `live | cat` shows a line for each change")

    def _look(self) -> Frame:
        source = self._session.source
        self._feed.catch_up()
        problems = source.states.problems()
        if left_out := sum(count for (*_, reason), count in source.states.errors.items() if reason == Reason.REJECTED):
            problems.append(f"{left_out} events could not be used; run with 2>FILE to learn why")
        return Frame(self._model.roots(), problems, not source.settled)
