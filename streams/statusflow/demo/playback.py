"""Plays the story: through Apache Kafka and a worker process, or through the engine in this process."""

import asyncio
import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path

from statusflow._util import child_processes
from statusflow._util.tasks import together
from statusflow.demo.author import Beat
from statusflow.demo.story import story
from statusflow.demo.week import Week
from statusflow.engine.local import LocalEngine, Published
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Rules
from statusflow.errors import StatusflowError
from statusflow.history.ingest import writing
from statusflow.history.ingest.batch import Heard, HistoryBatch
from statusflow.history.ingest.recorder import Recorder
from statusflow.ingest.envelopes.decode import decode
from statusflow.ingest.events import Decoded, Heartbeat, WatchEvent
from statusflow.kafka import changes, feeding
from statusflow.model.wire import encode_json
from statusflow.records.freshness import freshness_of
from statusflow.settings import Settings
from statusflow.sources.engine_feed import EngineFeed
from statusflow.sources.from_kafka import KafkaSource
from statusflow.web import following
from statusflow.web.server_state import ServerState
from statusflow.worker.changelog import generations

CLUSTER = "default"
HEARTBEAT_SECONDS = 2

Show = Callable[[bytes], None]


def _decoded(beat: Beat) -> list[Decoded]:
    return [item for event in beat for item in decode(encode_json(event))]


def _store(recorder: Recorder, published: Published) -> None:
    writing.store(recorder.database, HistoryBatch(published.changes, list(map(encode_json, published.unannounced))))
    recorder.writes += 1


def store_week(week: Week, recorder: Recorder) -> None:
    engine, published = LocalEngine(Policy(), Rules(), CLUSTER), Published()
    for at, beat in week.beats:
        published.extend(engine.receive(_decoded(beat), at))
    _store(recorder, published)


def _heartbeat(week: Week) -> Heartbeat:
    return Heartbeat(cluster=CLUSTER, time=time.time(), watching_since=week.start)


class LocalPlayback:
    def __init__(self, week: Week, state: ServerState, recorder: Recorder, show: Show) -> None:
        self._week, self._state, self._recorder, self._show = week, state, recorder, show

    async def watch(self) -> None:
        """Sends heartbeats until it is cancelled."""
        self._recorder.is_filling = False
        while True:
            self._state.freshness.hear(freshness_of(beat := _heartbeat(self._week)))
            await self._recorder.store(HistoryBatch(heard=[Heard(CLUSTER, beat.time or 0, beat.watching_since)]))
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def play(self, pace: float) -> None:
        engine = LocalEngine(Policy(), Rules(), CLUSTER)
        feed = EngineFeed(engine, self._state)
        _store(self._recorder, engine.receive(_decoded(self._week.survivors()), time.time()))
        self._state.mark_caught_up()
        for beat in story():
            _store(self._recorder, published := engine.receive(_decoded(beat), time.time()))
            feed.catch_up()
            for change in published.changes:
                self._state.apply_change(change)
                self._show(change)
            await asyncio.sleep(pace)


class KafkaPlayback:
    def __init__(self, bootstrap_servers: str, folder: Path, week: Week) -> None:
        # Built without the environment: the user's own STATUSFLOW_* settings are meant for another cluster.
        # One input partition keeps the story in its order.
        self.settings = Settings.model_construct(bootstrap_servers=[bootstrap_servers], input_partitions=1)
        self._week, self._log = week, folder / "worker.log"
        self._changes_read = asyncio.Semaphore(0)
        self._has_begun = False
        asyncio.run(generations.find(self.settings))

    @contextmanager
    def worker(self) -> Iterator[subprocess.Popen[bytes]]:
        environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("STATUSFLOW_")}
        command = [sys.executable, "-m", "statusflow", "run", "--port=0", "-b", self.settings.bootstrap_servers[0]]
        with self._log.open("wb") as log:
            process = child_processes.start_tied(command, env=environment, stdout=log, stderr=log)
        try:
            yield process
        finally:
            # The broker's data is about to be deleted, so the worker need not finish its batch.
            child_processes.end(process, patience=0)

    async def watch(self, worker: subprocess.Popen[bytes], state: ServerState, recorder: Recorder, show: Show) -> None:
        """Shows the changes from Kafka and sends heartbeats, until it is cancelled."""

        async def print_changes() -> None:
            async with aclosing(changes.follow(self.settings, from_start=True)) as events:
                async for event in events:
                    if self._has_begun:
                        show(event)
                    self._changes_read.release()

        async def watch_worker() -> None:
            while worker.poll() is None:
                await asyncio.sleep(0.2)
            raise StatusflowError(f"the worker stopped: {self._log.read_text(errors='replace').strip()[-300:]}")

        async def send_heartbeats() -> None:
            async with feeding.feeder(self.settings, Rules()) as feeder:
                while True:
                    feeder.add_heartbeat(_heartbeat(self._week))
                    await feeder.flush()
                    await asyncio.sleep(HEARTBEAT_SECONDS)

        following_kafka = following.follow(KafkaSource(self.settings), state, recorder)
        await together(print_changes(), watch_worker(), send_heartbeats(), following_kafka)

    async def play(self, pace: float) -> None:
        """Sends each beat, and waits for its changes. An engine in this process predicts how many there will be."""
        predictor = LocalEngine(Policy(), Rules(), CLUSTER)
        async with feeding.feeder(self.settings, Rules()) as feeder:
            for beat in map(_decoded, itertools.chain([self._week.survivors()], story())):
                expected = predictor.receive(beat, time.time()).changes
                for item in beat:
                    if isinstance(item, WatchEvent):
                        feeder.add(item, None)
                await feeder.flush()
                for _ in expected:
                    await self._changes_read.acquire()
                self._has_begun = True
                await asyncio.sleep(pace)
