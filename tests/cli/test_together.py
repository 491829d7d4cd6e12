"""Work that is told to end does so."""

import asyncio
from contextlib import suppress

import pytest

from statusflow._util.tasks import together


@pytest.mark.parametrize("ended_by", ["a sibling", "a signal"])
def test_work_that_swallows_a_cancellation_is_cancelled_again(ended_by):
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
        sibling_ends = asyncio.Event()
        ending = asyncio.ensure_future(together(stubborn(), sibling_ends.wait(), closing_seconds=0.01))
        asyncio.get_running_loop().call_soon(sibling_ends.set if ended_by == "a sibling" else ending.cancel)
        await asyncio.wait([ending], timeout=30)
        return ending.done(), list(steps)

    assert asyncio.run(main()) == (True, ["went on", "ended"])
