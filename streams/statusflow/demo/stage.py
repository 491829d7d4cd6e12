"""Plays the story: through Apache Kafka and a worker process, or through the engine in this process."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path

from statusflow.demo.story import story
from statusflow.engine.intake import Rules
from statusflow.engine.local import LocalEngine
from statusflow.engine.policy import Policy
from statusflow.envelopes.decode import decode
from statusflow.envelopes.events import Decoded, WatchEvent
from statusflow.errors import StatusflowError
from statusflow.kafka import changes, feeding
from statusflow.model.wire import encode_json
from statusflow.settings import Settings
from statusflow.table import generations
from statusflow.view.from_engine import EngineFeed
from statusflow.web import following
from statusflow.web.board import Board

Show = Callable[[bytes], None]


def _beats() -> Iterator[list[Decoded]]:
    return ([item for event in beat for item in decode(encode_json(event))] for beat in story())


async def play_in_process(board: Board, show: Show, pace: float) -> None:
    engine = LocalEngine(Policy(), Rules(), "default")
    feed = EngineFeed(engine, board)
    board.mark_caught_up()
    for beat in _beats():
        published = engine.receive(beat, time.time())
        feed.catch_up()
        for change in published.changes:
            board.apply_change(change)
            show(change)
        await asyncio.sleep(pace)


class KafkaStage:
    def __init__(self, bootstrap_servers: str, folder: Path) -> None:
        # Built without the environment: the user's own STATUSFLOW_* settings are meant for another cluster.
        # One input partition keeps the story in its order.
        self.settings = Settings.model_construct(bootstrap_servers=[bootstrap_servers], input_partitions=1)
        self._log = folder / "worker.log"
        self._told = asyncio.Semaphore(0)
        asyncio.run(generations.find(self.settings))

    @contextmanager
    def worker(self) -> Iterator[subprocess.Popen[bytes]]:
        environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("STATUSFLOW_")}
        command = [sys.executable, "-m", "statusflow", "run", "--port=0", "-b", self.settings.bootstrap_servers[0]]
        with self._log.open("wb") as log:
            # In a session of its own, so that Ctrl-C does not look like the worker's failure.
            process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        try:
            yield process
        finally:
            process.kill()  # its broker is about to be thrown away, so there is nothing to drain for
            process.wait()

    async def watch(self, worker: subprocess.Popen[bytes], board: Board, show: Show) -> None:
        """Shows what comes out of Kafka, for ever."""

        async def print_changes() -> None:
            async with aclosing(changes.follow(self.settings, from_start=True)) as events:
                async for event in events:
                    show(event)
                    self._told.release()

        async def mind_worker() -> None:
            while worker.poll() is None:
                await asyncio.sleep(0.2)
            raise StatusflowError(f"the worker stopped: {self._log.read_text(errors='replace').strip()[-300:]}")

        await asyncio.gather(print_changes(), mind_worker(), following.follow(self.settings, board))

    async def play(self, pace: float) -> None:
        """Each beat waits for its changes to come back out. A rehearsal in this process tells how many to wait for."""
        rehearsal = LocalEngine(Policy(), Rules(), "default")
        async with feeding.feeder(self.settings) as feeder:
            for beat in _beats():
                expected = rehearsal.receive(beat, time.time()).changes
                for item in beat:
                    if isinstance(item, WatchEvent):
                        feeder.add(item, None)
                await feeder.flush()
                for _ in expected:
                    await self._told.acquire()
                await asyncio.sleep(pace)
