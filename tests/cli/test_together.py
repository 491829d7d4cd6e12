"""Work that is told to end does so."""

import asyncio
from contextlib import suppress

from statusflow.tasks import together


def test_work_that_swallows_a_cancellation_is_cancelled_again():
    steps = []

    async def stubborn():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        steps.append("went on")
        try:
            await asyncio.Event().wait()
        finally:
            steps.append("ended")

    async def main():
        ending = asyncio.ensure_future(together(stubborn(), asyncio.sleep(0), closing_seconds=0.01))
        await asyncio.wait([ending], timeout=30)
        return ending.done(), list(steps)

    assert asyncio.run(main()) == (True, ["went on", "ended"])
