"""Fills the history from the engine in this process."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from statusflow._util import wall_clock
from statusflow._util.tasks import together
from statusflow.collector.to_engine import LiveEngine
from statusflow.engine.local import LocalEngine, Published
from statusflow.history.ingest import writing
from statusflow.history.ingest.batch import Heard, HistoryBatch, LostSpan, StoredClaim
from statusflow.history.ingest.claims import DatabaseClaims
from statusflow.history.ingest.presence import PresenceChecks
from statusflow.history.ingest.recorder import Recorder
from statusflow.history.storage.database import Database, DatabaseError, OtherCopy
from statusflow.model.wire import encode_json

BATCH_SIZE = 4000
MAX_WAITING_BYTES = 64 * 2**20
MAX_KEPT_BYTES = 16 * 2**20
MAX_KEPT_BATCHES = 1000
PAUSE_SECONDS = 0.2
HEARD_SECONDS = 5

NO_ROOM = "the history could not be written"
LOST_COMMITS = "the database lost its changes"

log = logging.getLogger(__name__)


def replaying(database: Database, engine: LocalEngine, outputs: Iterable[Published]) -> Iterator[Published]:
    """Passes on what a replay gives, and stores it. A recording is observed from its first event to its last."""
    batch = HistoryBatch()
    for published in outputs:
        _add(batch, published)
        if len(batch) >= BATCH_SIZE:
            writing.store(database, batch)
            batch = HistoryBatch()
        yield published
    if span := engine.span:
        clusters = {record.resource.cluster for record in engine.current.values()}
        batch.heard = [Heard(cluster, span[1], span[0]) for cluster in clusters]
    writing.store(database, batch)


class _Stored(NamedTuple):
    batch: HistoryBatch
    time: float
    """Nothing in the batch is later."""


class LiveRecording:
    """Stores what a running engine publishes.

    There is no topic to catch up from, so batches wait in memory while the database cannot take them. Past a limit they
    are dropped, and a gap is recorded. The last batches stay in memory after they are stored, because a failover of the
    database can lose them.

    Create it before the session runs, so that no cluster is watched under the name of another.
    """

    def __init__(self, recorder: Recorder, session: LiveEngine, namespaces: Iterable[str]) -> None:
        self._recorder, self._session, self._presence_checks = recorder, session, PresenceChecks(session, namespaces)
        self._waiting = deque([_live_batch()])
        self._waiting_bytes = 0
        self._dropping_since: float | None = None
        self._heard_at = 0.0
        self._kept: deque[_Stored] = deque()
        self._kept_bytes = 0
        self._kept_since = 0.0
        """The time of the newest batch that has been dropped from memory."""
        self._claims: DatabaseClaims | None = None
        if not recorder.database.is_in_memory:
            self._claims = DatabaseClaims(recorder.database, session.source, self._add_claim)
            session.source.keep_claims_in(self._claims)

    def take(self, published: Published) -> None:
        if self._waiting_bytes > MAX_WAITING_BYTES and self._dropping_since is None:
            self._dropping_since = wall_clock.now()
            log.warning("The history has fallen too far behind, and will have a gap from now on")
        if self._dropping_since is None:
            self._waiting_bytes += _add(self._open_batch(), published)

    async def run(self) -> None:
        """Stores batches until it is cancelled. The batches that are waiting then get one more try."""
        try:
            following = [self._claims.follow()] if self._claims else []
            await together(self._keep_storing(), self._recorder.keep_expiring(), *following)
        finally:
            self._note_heard()
            try:
                for batch in self._waiting if not self._claims or self._claims.are_checked else ():
                    await asyncio.to_thread(writing.store, self._recorder.database, batch)
            except DatabaseError as error:
                log.warning("The history lacks the last events: %s", error)

    async def _keep_storing(self) -> None:
        if self._claims:
            await self._claims.check_late(self._recorder)
        self._presence_checks.begin(await self._resume())
        while True:
            await asyncio.sleep(PAUSE_SECONDS)
            presence_checks = [HistoryBatch(presence=presence) for presence in self._presence_checks.due()]
            if presence_checks or any(map(len, self._waiting)) or time.monotonic() - self._heard_at >= HEARD_SECONDS:
                self._note_heard()
                self._waiting += presence_checks
                try:
                    await self._store_waiting()
                except OtherCopy as news:
                    log.warning("%s. What it lacks is stored again", news)
                    self._requeue_lost(max((await self._resume()).values(), default=0))
                    continue
            if self._session.has_listed:
                self._recorder.is_filling = False
            if (since := self._dropping_since) is not None:
                self._dropping_since = None
                self._end_gap(LostSpan(since, wall_clock.now(), NO_ROOM))

    async def _resume(self) -> dict[str, float]:
        """Finds how far the history of each of our clusters goes."""
        last_heard = (await self._recorder.resume()).last_heard
        return {name: heard for name, heard in last_heard.items() if name in self._session.source.clusters}

    async def _store_waiting(self) -> None:
        self._waiting.append(_live_batch())
        for _ in range(len(self._waiting) - 1):
            await self._recorder.store(batch := self._waiting[0])
            self._waiting.popleft()
            self._waiting_bytes -= _size(batch)
            self._keep(batch)

    def _keep(self, batch: HistoryBatch) -> None:
        if not (
            self._recorder.database.can_lose_commits and (len(batch) or batch.heard or batch.presence or batch.claims)
        ):
            return
        self._kept.append(_Stored(batch, wall_clock.now()))
        self._kept_bytes += _size(batch)
        while self._kept_bytes > MAX_KEPT_BYTES or len(self._kept) > MAX_KEPT_BATCHES:
            oldest, self._kept_since = self._kept.popleft()
            self._kept_bytes -= _size(oldest)

    def _requeue_lost(self, reached: float) -> None:
        """Queues the kept batches again that the database may lack: it has only reached the time `reached`."""
        while self._kept and self._kept[-1].time >= reached:
            self._waiting.appendleft(batch := self._kept.pop().batch)
            self._kept_bytes -= _size(batch)
            self._waiting_bytes += _size(batch)
        if self._kept_since > reached:
            self._end_gap(LostSpan(reached, self._kept_since, LOST_COMMITS))

    def _end_gap(self, loss: LostSpan) -> None:
        """Ends a gap by storing the present records, which make the state right again."""
        batch = self._open_batch()
        batch.losses.append(loss)
        batch.records += map(encode_json, list(self._session.engine.current.values()))
        self._presence_checks.begin(dict.fromkeys(self._session.source.clusters, loss.since))

    def _add_claim(self, claim: StoredClaim) -> None:
        self._open_batch().claims.append(claim)

    def _note_heard(self) -> None:
        self._heard_at = time.monotonic()
        if self._dropping_since is None:
            beats = self._session.heartbeats
            self._open_batch().heard += [Heard(one.cluster or "", one.time or 0, one.watching_since) for one in beats]

    def _open_batch(self) -> HistoryBatch:
        if len(self._waiting[-1]) >= BATCH_SIZE:
            self._waiting.append(_live_batch())
        return self._waiting[-1]


def _live_batch() -> HistoryBatch:
    return HistoryBatch(trusts_clock=True, follows_restart=True)


def _size(batch: HistoryBatch) -> int:
    return sum(map(len, (*batch.events, *batch.revisions)))


def _add(batch: HistoryBatch, published: Published) -> int:
    """Adds to the batch, and gives the number of bytes added."""
    revisions = list(map(encode_json, published.unannounced))
    batch.events += published.changes
    batch.revisions += revisions
    return sum(map(len, (*published.changes, *revisions)))
