"""Fills a board from the `current` and `changes` topics."""

import asyncio
from contextlib import aclosing

from statusflow.kafka import changes
from statusflow.settings import Settings
from statusflow.view import from_kafka
from statusflow.web.board import Board


async def follow(settings: Settings, board: Board) -> None:
    await from_kafka.keep_trying(board, lambda: _follow_until_failure(settings, board))


async def _follow_until_failure(settings: Settings, board: Board) -> None:
    following = asyncio.Event()
    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_follow_changes(settings, board, following))
            # Changes first: what happens while `current` is being read must not fall between the two.
            await following.wait()
            await from_kafka.follow(settings, board)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def _follow_changes(settings: Settings, board: Board, following: asyncio.Event) -> None:
    def ready() -> None:
        if board.caught_up:
            board.journal.note_gap()
        following.set()

    async with aclosing(changes.follow(settings, on_ready=ready)) as events:
        async for event in events:
            board.apply_change(event)
