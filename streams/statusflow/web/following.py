"""Fills a board from the `current` and `changes` topics."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import aclosing

from aiokafka import ConsumerRecord

from statusflow.errors import StatusflowError, UsageError
from statusflow.kafka import changes, reading
from statusflow.kafka.topics import Topics
from statusflow.settings import Settings
from statusflow.web.board import Board

RETRY_SECONDS = 2
CHECK_SECONDS = 5

log = logging.getLogger(__name__)


async def follow(settings: Settings, board: Board) -> None:
    """For ever. While Kafka or a topic is missing the board keeps what it has, and says why nothing is new."""
    while True:
        try:
            await _follow_until_failure(settings, board)
        except UsageError:
            raise
        except StatusflowError as error:
            _report(board, str(error))
        await asyncio.sleep(RETRY_SECONDS)


async def _follow_until_failure(settings: Settings, board: Board) -> None:
    following = asyncio.Event()
    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_follow_changes(settings, board, following))
            # Changes first: what happens while `current` is being read must not fall between the two.
            await following.wait()
            await _follow_current(settings, board)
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


async def _follow_current(settings: Settings, board: Board) -> None:
    topic, loop = Topics(settings.prefix).current, asyncio.get_running_loop()
    async with reading.reader(settings, topic) as consumer:
        # On a second reading the tombstones of some roots may have been compacted away, so it starts from nothing.
        fresh = Board()
        async for batch in reading.read_until(consumer):
            _apply(fresh, batch)
        board.take_roots(fresh)
        board.mark_caught_up()
        log.info("Caught up with %s: %d roots", topic, len(board))

        while True:
            check_at = loop.time() + CHECK_SECONDS
            while loop.time() < check_at:
                for batch in (await consumer.getmany(timeout_ms=1000, max_records=2000)).values():
                    _apply(board, batch)
            _report(board, await reading.silence(consumer))


def _apply(board: Board, batch: Iterable[ConsumerRecord]) -> None:
    for record in batch:
        if record.key:
            board.apply_record(record.key.decode(errors="replace"), record.value)


def _report(board: Board, trouble: str | None) -> None:
    if trouble and trouble != board.trouble:
        log.warning("%s. Trying again", trouble)
    elif board.trouble and not trouble:
        log.info("Kafka answers again")
    board.mark_trouble(trouble)
