"""Coroutines that live and end together."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Coroutine
from concurrent.futures import Future
from contextlib import aclosing, suppress
from typing import Any, TypeVar, cast

from statusflow.errors import StatusflowError

CLOSING_SECONDS = 15

T = TypeVar("T")


async def together(*work: Coroutine[Any, Any, None], closing_seconds: float = CLOSING_SECONDS) -> None:
    """Until one ends or fails. Unlike a task group it raises that error itself, for the command line to print."""
    tasks = [asyncio.ensure_future(one) for one in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        # The timeout cancels them again: a client can swallow a cancellation that comes as it connects or closes.
        with suppress(TimeoutError):
            async with asyncio.timeout(closing_seconds):
                await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()


async def in_own_thread(source: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
    """Runs a generator on a loop of its own, one step each time that it is asked.

    `asyncio.run` cancels every task before it closes generators, and a client whose tasks are gone cannot say goodbye.
    Nor does a caller that blocks its loop keep that client from its heartbeats.
    """
    started: Future[tuple[asyncio.AbstractEventLoop, asyncio.Task[Any], asyncio.Queue[Future[T]]]] = Future()

    async def serve() -> None:
        wishes: asyncio.Queue[Future[T]] = asyncio.Queue()
        started.set_result((asyncio.get_running_loop(), cast(asyncio.Task[Any], asyncio.current_task()), wishes))
        with suppress(asyncio.CancelledError):
            async with aclosing(source):
                while (wish := await wishes.get()).set_running_or_notify_cancel():
                    try:
                        wish.set_result(await anext(source))
                    except Exception as error:
                        wish.set_exception(error)
                    except asyncio.CancelledError:
                        # Ours, or that of a client's own future, which aiokafka lets escape.
                        wish.set_exception(StatusflowError("the connection was broken off"))
                        raise
                await asyncio.Event().wait()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="statusflow", daemon=True)
    thread.start()
    loop, task, wishes = started.result()
    try:
        while True:
            wish: Future[T] = Future()
            loop.call_soon_threadsafe(wishes.put_nowait, wish)
            try:
                found = await asyncio.wrap_future(wish)
            except StopAsyncIteration:
                return
            yield found
    finally:
        with suppress(RuntimeError):  # it has ended by itself
            loop.call_soon_threadsafe(task.cancel)
        # It blocks, for two round trips as a rule: an await here could be cancelled too.
        thread.join(CLOSING_SECONDS)
