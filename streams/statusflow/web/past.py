"""Asks the history on behalf of the API, without holding up the event loop."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from aiohttp import web

from statusflow.history.ingest.recorder import Recorder
from statusflow.history.queries.states import Forgotten
from statusflow.history.reader import StoredHistory
from statusflow.history.storage.database import DatabaseError
from statusflow.incidents.policy import IncidentPolicy
from statusflow.records.filters import Filter
from statusflow.records.read_model import ReadModel
from statusflow.records.scope import EVERYTHING, Scope
from statusflow.web.http.problems import Refusal

T = TypeVar("T")

CLUSTERS_SECONDS = 30
"""How often the history is asked for its clusters at most. Each open page may ask for a summary every second."""


class Past:
    def __init__(self, recorder: Recorder, policy: IncidentPolicy) -> None:
        self._database, self._policy = recorder.database, policy
        # The pools are separate, so that slow reports do not hold up a page of events.
        self._light, self._heavy = ThreadPoolExecutor(2), ThreadPoolExecutor(2)
        self._last_model: tuple[float, asyncio.Future[ReadModel]] | None = None
        """All roots at the last moment that was asked for. The page makes several requests about one moment."""
        self._clusters: list[str] = []
        self._reading_clusters: Future[None] | None = None
        self._clusters_asked_at = -math.inf
        recorder.on_stored = self._forget_from

    async def ask(self, scope: Scope, question: Callable[[StoredHistory], T], *, is_light: bool = False) -> T:
        history = StoredHistory(self._database, self._policy, scope)
        try:
            threads = self._light if is_light else self._heavy
            return await asyncio.get_running_loop().run_in_executor(threads, question, history)
        except Forgotten as error:
            raise Refusal(410, str(error)) from None
        except DatabaseError:
            # The error's text names the database's host and user, which not every reader may know.
            raise Refusal(503, "the history's database does not answer", {"Retry-After": "5"}) from None

    async def whole_model_at(self, moment: float) -> ReadModel:
        """Returns all roots at that moment, without any scope, so that every person's request can share the result."""
        if (
            not self._last_model
            or self._last_model[0] != moment
            or (self._last_model[1].done() and self._last_model[1].exception())
        ):
            reading = self.ask(EVERYTHING, lambda history: history.model_at(moment, Filter()))
            self._last_model = moment, asyncio.ensure_future(reading)
        return await asyncio.shield(self._last_model[1])

    def clusters(self) -> list[str]:
        """Returns the clusters that the history had when it last answered, and renews that list in the background."""
        is_reading = self._reading_clusters and not self._reading_clusters.done()
        if not is_reading and time.monotonic() - self._clusters_asked_at >= CLUSTERS_SECONDS:
            self._clusters_asked_at = time.monotonic()
            self._reading_clusters = self._light.submit(self._read_clusters)
        return self._clusters

    def _read_clusters(self) -> None:
        with suppress(DatabaseError):
            self._clusters = StoredHistory(self._database, self._policy).clusters()

    async def open(self, app: web.Application) -> None:
        self.clusters()

    async def close(self, app: web.Application) -> None:
        for threads in (self._light, self._heavy):
            threads.shutdown(wait=False, cancel_futures=True)

    def _forget_from(self, earliest: float) -> None:
        if self._last_model and self._last_model[0] >= earliest:
            self._last_model = None
