"""The terminal while `live` shows its table: the alternate screen, the keys, and putting all back."""

import asyncio
import logging
import os
import re
import sys
import termios
import time
import tty
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Self

from rich.console import Console, Group
from rich.live import Live as Display

from statusflow.cli.frame import Frame, frame
from statusflow.cli.render import Asked
from statusflow.model.health import Health
from statusflow.model.times import format_time
from statusflow.sources.kubernetes.failures import Reason
from statusflow.sources.live import Live
from statusflow.view.entries import Entry
from statusflow.view.from_engine import EngineFeed
from statusflow.view.read_model import ReadModel

FRAME_SECONDS = 0.5
DELETED_SECONDS = 60
"""How long a deleted root stays in the table."""

_KEY = re.compile(rb"\x1b[\[O][0-9;]*.|.", re.DOTALL)


class Screen:
    """A context manager, at whose end the last frame stays in the terminal."""

    def __init__(self, session: Live, asked: Asked) -> None:
        self._session = session
        self._asked = asked
        self._all = False
        self._console = Console(highlight=False)
        self._frame: Frame | None = None
        self._top = 0
        self._quit = False
        self._pressed = asyncio.Event()
        self._model = ReadModel()
        self._feed = EngineFeed(session.engine, self._model)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            logging.disable()  # it would write across the table, which tells of each problem itself
        return self

    def __exit__(self, *_: object) -> None:
        logging.disable(logging.NOTSET)
        if self._frame:
            with suppress(OSError):  # the terminal has hung up
                self._console.print(Group(*self._frame.lines[:-1]))

    async def run(self) -> None:
        """Until the user quits."""
        source = self._session.source
        # An exec plugin may need the terminal, and an error at the start should stay on it.
        self._console.print(f"Connecting to {', '.join(source.clusters)}...", style="dim", markup=False)
        while not (self._session.has_started or len(source.inventory)):
            await asyncio.sleep(0.05)

        with ExitStack() as stack:
            display = Display(console=self._console, screen=True, auto_refresh=False, redirect_stderr=False)
            display.start()
            stack.callback(_unless_hung_up, display.stop)
            self._read_keys(stack)
            while not self._quit:
                self._frame = self._draw()
                self._top = self._frame.top
                display.update(Group(*self._frame.lines), refresh=True)
                with suppress(TimeoutError):
                    async with asyncio.timeout(FRAME_SECONDS):
                        await self._pressed.wait()
                self._pressed.clear()

    def _draw(self) -> Frame:
        source, now = self._session.source, time.time()
        known = self._roots(now)
        roots = [root for root in known if self._all or not root.minor or self._asked(root.group, root.kind)]
        problems = source.states.problems()
        if left_out := sum(count for (*_, reason), count in source.states.errors.items() if reason == Reason.REJECTED):
            problems.append(f"{left_out} events could not be used; run with 2>FILE to learn why")
        hidden = f"{len(known) - len(roots):,} hidden (press a)" if len(roots) < len(known) else ""
        note = "listing..." if not source.settled else hidden if known else "none matches yet"
        width, height = self._console.size
        return frame(roots, top=self._top, width=width, height=height, now=now, note=note, problems=problems)

    def _roots(self, now: float) -> list[Entry]:
        self._feed.catch_up()
        horizon = format_time(now - DELETED_SECONDS)
        return [root for root in self._model.roots() if root.health is not Health.DELETED or root.since > horizon]

    def _read_keys(self, stack: ExitStack) -> None:
        if not (sys.stdin and sys.stdin.isatty()):
            return
        loop, keyboard = asyncio.get_running_loop(), sys.stdin.fileno()
        before = termios.tcgetattr(keyboard)
        stack.callback(_unless_hung_up, lambda: termios.tcsetattr(keyboard, termios.TCSAFLUSH, before))
        tty.setcbreak(keyboard)
        loop.add_reader(keyboard, self._on_keys, keyboard)
        stack.callback(loop.remove_reader, keyboard)

    def _on_keys(self, keyboard: int) -> None:
        try:
            typed = os.read(keyboard, 1024)
        except OSError:
            typed = b""
        page = max(1, self._frame.shown if self._frame else 1)
        for key in _KEY.findall(typed or b"q"):
            match key.replace(b"\x1bO", b"\x1b["):
                case b"q":
                    self._quit = True
                case b"a":
                    self._all = not self._all
                case b"j" | b"\x1b[B":
                    self._top += 1
                case b"k" | b"\x1b[A":
                    self._top -= 1
                case b" " | b"\x1b[6~":
                    self._top += page
                case b"b" | b"\x1b[5~":
                    self._top -= page
                case b"g" | b"\x1b[H" | b"\x1b[1~":
                    self._top = 0
                case b"G" | b"\x1b[F" | b"\x1b[4~":
                    self._top = len(self._model)
        self._pressed.set()


def _unless_hung_up(restore: Callable[[], None]) -> None:
    with suppress(OSError, termios.error):
        restore()
