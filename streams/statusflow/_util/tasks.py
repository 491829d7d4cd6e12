"""Runs coroutines together, or a generator in its own thread."""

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
    """Runs all until one ends or fails, and cancels the rest. Unlike a task group, it raises the error unwrapped."""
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

    `asyncio.run` cancels every task before it closes generators, and a client without its tasks cannot close cleanly.
    The separate loop also keeps that client's heartbeats going while the caller blocks its own loop.
    """
    started: Future[tuple[asyncio.AbstractEventLoop, asyncio.Task[Any], asyncio.Queue[Future[T]]]] = Future()

    async def serve() -> None:
        requests: asyncio.Queue[Future[T]] = asyncio.Queue()
        started.set_result((asyncio.get_running_loop(), cast(asyncio.Task[Any], asyncio.current_task()), requests))
        with suppress(asyncio.CancelledError):
            async with aclosing(source):
                while (request := await requests.get()).set_running_or_notify_cancel():
                    try:
                        request.set_result(await anext(source))
                    except Exception as error:
                        request.set_exception(error)
                    except asyncio.CancelledError:
                        # We were cancelled, or aiokafka let the cancellation of one of its own futures escape.
                        request.set_exception(StatusflowError("the connection was broken off"))
                        raise
                await asyncio.Event().wait()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="statusflow", daemon=True)
    thread.start()
    loop, task, requests = started.result()
    try:
        while True:
            request: Future[T] = Future()
            loop.call_soon_threadsafe(requests.put_nowait, request)
            try:
                found = await asyncio.wrap_future(request)
            except StopAsyncIteration:
                return
            yield found
    finally:
        with suppress(RuntimeError):  # the loop has already ended
            loop.call_soon_threadsafe(task.cancel)
        # This blocks, usually for two round trips, because an await here could be cancelled too.
        thread.join(CLOSING_SECONDS)
