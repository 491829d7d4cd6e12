"""Fills a board and its history from Kafka."""

from collections import deque
from contextlib import aclosing

from statusflow._util.tasks import together
from statusflow.history.ingest import from_kafka as history
from statusflow.history.ingest.recorder import Recorder
from statusflow.kafka import changes
from statusflow.kafka.topics import MissingTopic
from statusflow.records.sources import from_kafka
from statusflow.records.sources.from_kafka import Timing
from statusflow.settings import Settings
from statusflow.web import recent_changes
from statusflow.web.server_state import ServerState


async def follow(settings: Settings, board: ServerState, recorder: Recorder, timing: Timing = from_kafka.USUAL) -> None:
    await together(
        from_kafka.keep_trying(board, lambda: _follow_until_failure(settings, board, timing), timing),
        from_kafka.follow_freshness(settings, board),
        history.follow(settings, recorder),
        recorder.keep_expiring(),
    )


async def _follow_until_failure(settings: Settings, board: ServerState, timing: Timing) -> None:
    held: deque[bytes] = deque()
    try:
        # Changes first: what happens while `current` is being read must not fall between the two.
        starts = await changes.earlier(settings, held.append, last=recent_changes.MAX_CHANGES)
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
