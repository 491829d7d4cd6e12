"""Runs a command's coroutine until it ends or the user ends it."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

from statusflow.errors import StatusflowError

T = TypeVar("T")

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def until_stopped(work: Coroutine[Any, Any, T]) -> T | None:
    """The first Ctrl-C, SIGTERM or hang-up cancels `work`, which cleans up as it unwinds. Then the result is None."""

    async def main() -> T | None:
        task = asyncio.ensure_future(work)
        for number in STOP_SIGNALS:
            # A second cancellation would interrupt the clean-up.
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        await asyncio.wait([task])
        if task.cancelled() and not task.cancelling():
            raise StatusflowError("the command was cancelled from within, although nobody asked it to stop")
        return None if task.cancelled() else task.result()

    return asyncio.run(main())


def interrupt_on_signals() -> None:
    """For code without an event loop: the first stop signal raises KeyboardInterrupt, and later ones are ignored."""

    def interrupt(*_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        signal.signal(number, interrupt)
