"""Fills a board and its history from Kafka."""

from collections import deque
from contextlib import aclosing

from statusflow.history import from_kafka as history
from statusflow.history.recorder import Recorder
from statusflow.kafka import changes
from statusflow.kafka.topics import MissingTopic
from statusflow.settings import Settings
from statusflow.tasks import together
from statusflow.view import from_kafka
from statusflow.view.from_kafka import Timing
from statusflow.web import journal
from statusflow.web.board import Board


async def follow(settings: Settings, board: Board, recorder: Recorder, timing: Timing = from_kafka.USUAL) -> None:
    await together(
        from_kafka.keep_trying(board, lambda: _follow_until_failure(settings, board, timing), timing),
        from_kafka.follow_freshness(settings, board),
        history.follow(settings, recorder),
        recorder.keep_expiring(),
    )


async def _follow_until_failure(settings: Settings, board: Board, timing: Timing) -> None:
    held: deque[bytes] = deque()
    try:
        # Changes first: what happens while `current` is being read must not fall between the two.
        starts = await changes.earlier(settings, held.append, last=journal.MAX_CHANGES)
    except MissingTopic:
        board.drop_roots()
        raise
    if board.caught_up:
        board.journal.note_gap()
    while held:
        board.apply_change(held.popleft())

    async def follow_changes() -> None:
        async with aclosing(changes.follow(settings, starts=starts)) as events:
            async for event in events:
                board.apply_change(event)

    await together(follow_changes(), from_kafka.follow(settings, board, timing=timing))
