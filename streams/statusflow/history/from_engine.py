"""Fills the history from the engine in this process."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator

from statusflow.engine.local import LocalEngine, Published
from statusflow.history import writing
from statusflow.history.batch import Batch, Census, Heard, Loss
from statusflow.history.database import Database, DatabaseError
from statusflow.history.recorder import Recorder
from statusflow.model.wire import encode_json
from statusflow.sources.live import Live
from statusflow.tasks import together
from statusflow.view.entries import id_of

BATCH_SIZE = 4000
MAX_WAITING_BYTES = 64 * 2**20
PAUSE_SECONDS = 0.2
HEARD_SECONDS = 5

NO_ROOM = "the history could not be written"

log = logging.getLogger(__name__)


def replaying(database: Database, engine: LocalEngine, outputs: Iterable[Published]) -> Iterator[Published]:
    """Passes on what a replay gives, and stores it. A recording is observed from its first event to its last."""
    batch = Batch()
    for published in outputs:
        _add(batch, published)
        if len(batch) >= BATCH_SIZE:
            writing.store(database, batch)
            batch = Batch()
        yield published
    if span := engine.span:
        clusters = {record.resource.cluster for record in engine.current.values()}
        batch.heard = [Heard(cluster, span[1], span[0]) for cluster in clusters]
    writing.store(database, batch)


class LiveRecording:
    """No topic holds what the database cannot take. It waits in memory; past a limit it is dropped, as a gap."""

    def __init__(self, recorder: Recorder, session: Live, namespaces: Iterable[str]) -> None:
        self._recorder, self._session, self._namespaces = recorder, session, tuple(namespaces)
        self._waiting = deque([Batch()])
        self._waiting_bytes = 0
        self._dropping_since: float | None = None
        self._heard_at = 0.0

    def take(self, published: Published) -> None:
        if self._waiting_bytes > MAX_WAITING_BYTES and self._dropping_since is None:
            self._dropping_since = time.time()
            log.warning("The history has fallen too far behind, and will have a gap from now on")
        if self._dropping_since is None:
            self._waiting_bytes += _add(self._open_batch(), published)

    async def run(self) -> None:
        """Until it is cancelled. What is waiting then gets one more try."""
        try:
            await together(self._keep_storing(), self._recorder.keep_expiring())
        finally:
            self._note_heard()
            try:
                for batch in self._waiting:
                    await asyncio.to_thread(writing.store, self._recorder.database, batch)
            except DatabaseError as error:
                log.warning("The history lacks the last events: %s", error)

    async def _keep_storing(self) -> None:
        recorder, session = self._recorder, self._session
        last_heard = await recorder.last_heard()
        unchecked = {cluster: heard for cluster, heard in last_heard.items() if cluster in session.source.clusters}
        while True:
            await asyncio.sleep(PAUSE_SECONDS)
            if any(map(len, self._waiting)) or time.monotonic() - self._heard_at >= HEARD_SECONDS:
                self._note_heard()
                await self._store_waiting()
            if session.has_listed:
                # What a cluster that does not answer holds is unknown, not gone.
                listed = {beat.cluster for beat in session.heartbeats if not beat.problem}
                if checked := {name: unchecked.pop(name) for name in list(unchecked) if name in listed}:
                    await recorder.store(Batch(census=self._census(checked)))
                recorder.is_filling = False
            if self._dropping_since is not None:
                self._end_gap(self._dropping_since)

    async def _store_waiting(self) -> None:
        self._waiting.append(Batch())
        for _ in range(len(self._waiting) - 1):
            await self._recorder.store(batch := self._waiting[0])
            self._waiting.popleft()
            self._waiting_bytes -= sum(map(len, (*batch.events, *batch.revisions)))

    def _end_gap(self, since: float) -> None:
        """The present records make the state right again."""
        batch, self._dropping_since = self._open_batch(), None
        batch.losses.append(Loss(since, time.time(), NO_ROOM))
        batch.records += map(encode_json, list(self._session.engine.current.values()))
        batch.census = self._census(dict.fromkeys(self._session.source.clusters, since))

    def _note_heard(self) -> None:
        self._heard_at = time.monotonic()
        if self._dropping_since is None:
            beats = self._session.heartbeats
            self._open_batch().heard += [Heard(one.cluster or "", one.time or 0, one.watching_since) for one in beats]

    def _census(self, last_heard: dict[str, float]) -> Census:
        return Census({id_of(key) for key in list(self._session.engine.current)}, last_heard, self._namespaces)

    def _open_batch(self) -> Batch:
        if len(self._waiting[-1]) >= BATCH_SIZE:
            self._waiting.append(Batch())
        return self._waiting[-1]


def _add(batch: Batch, published: Published) -> int:
    """Gives the bytes that it added."""
    revisions = list(map(encode_json, published.unannounced))
    batch.events += published.changes
    batch.revisions += revisions
    return sum(map(len, (*published.changes, *revisions)))
