"""Trying again: at a steady pace until something works, or with waits that double."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

PAUSE_SECONDS = 2
LONGEST_RETRY_AFTER = 300.0

T = TypeVar("T")


async def until_done(
    job: Callable[[], Awaitable[T]],
    *,
    outlast: Callable[[BaseException], bool],
    tell: Callable[[BaseException | None], object] = lambda error: None,
    pause: float = PAUSE_SECONDS,
) -> T:
    """Retries `job` after each error for which `outlast` is true, and passes that error to `tell`. Raises any other."""

    async def run() -> T:  # tenacity awaits only what is declared async
        return await job()

    def before_sleep(state: tenacity.RetryCallState) -> None:
        tell(state.outcome.exception() if state.outcome else None)

    retry, wait = tenacity.retry_if_exception(outlast), tenacity.wait_fixed(pause)
    return await tenacity.AsyncRetrying(retry=retry, wait=wait, before_sleep=before_sleep)(run)


class Backoff:
    """Doubling waits for a loop that calls `reset` after a success. Jitter keeps clients from retrying all at once."""

    def __init__(self, first_wait: float = 0.5, longest_wait: float = 30) -> None:
        self._tries = 0
        self._first_wait, self._longest_wait = first_wait, longest_wait

    def reset(self) -> None:
        self._tries = 0

    def next_wait(self, retry_after: float = 0) -> float:
        ceiling = min(self._longest_wait, self._first_wait * 2 ** min(self._tries, 20))
        self._tries += 1
        return min(retry_after, LONGEST_RETRY_AFTER) + random.uniform(ceiling / 2, ceiling)

    async def wait(self, retry_after: float = 0) -> None:
        await asyncio.sleep(self.next_wait(retry_after))
