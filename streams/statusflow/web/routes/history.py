"""The routes that read the history. They also give the roots at a past moment to the routes that take `at`."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from aiohttp import web

from statusflow.history import report_csv
from statusflow.history.contract import EventQuery, PastIncidentQuery, TimelineQuery
from statusflow.history.ingest.recorder import Recorder
from statusflow.history.queries.states import Forgotten
from statusflow.history.reader import StoredHistory
from statusflow.history.storage.database import DatabaseError
from statusflow.incidents.policy import IncidentPolicy
from statusflow.model import wire
from statusflow.records.filters import Filter
from statusflow.records.read_model import ReadModel
from statusflow.web import items
from statusflow.web.contract import ReportRequest
from statusflow.web.http import queries
from statusflow.web.http.problems import Refusal

T = TypeVar("T")


class HistoryRoutes:
    def __init__(self, recorder: Recorder, policy: IncidentPolicy) -> None:
        self._past, self._policy = StoredHistory(recorder.database, policy), policy
        # Apart, so that reports hold up neither a page of events nor the writer.
        self._light, self._heavy = ThreadPoolExecutor(2), ThreadPoolExecutor(2)
        self._last_model: tuple[float, asyncio.Future[ReadModel]] | None = None
        """The roots at the last moment that was asked for. The page makes several requests about one moment."""
        recorder.on_stored = self._forget_from

    async def events(self, request: web.Request) -> web.Response:
        query = queries.parse(request, EventQuery)
        return queries.answer(await self._ask(self._light, lambda: items.of_history(self._past.events(query))))

    async def report(self, request: web.Request) -> web.Response:
        query = queries.parse(request, ReportRequest)
        table = await self._ask(self._heavy, lambda: self._past.report(query))
        if query.format == "csv":
            # Without the byte order mark, Excel reads the file in the machine's own encoding.
            return queries.download(f"\ufeff{report_csv.text_of(table)}", "text/csv", "statusflow-report.csv")
        return queries.answer(table)

    async def incidents(self, request: web.Request) -> web.Response:
        query = queries.parse(request, PastIncidentQuery)
        page = await self._ask(self._heavy, lambda: items.of_past_incidents(self._past.incidents(query), self._policy))
        return queries.answer(page)

    async def story(self, id: str) -> wire.IncidentStory | None:
        return await self._ask(self._heavy, lambda: self._past.story(id))

    async def timeline(self, request: web.Request) -> web.Response:
        query = queries.parse(request, TimelineQuery)
        return queries.answer(await self._ask(self._heavy, lambda: self._past.timeline(query)))

    async def model_at(self, moment: float) -> ReadModel:
        if (
            not self._last_model
            or self._last_model[0] != moment
            or (self._last_model[1].done() and self._last_model[1].exception())
        ):
            reading = self._ask(self._heavy, lambda: self._past.model_at(moment, Filter()))
            self._last_model = moment, asyncio.ensure_future(reading)
        return await asyncio.shield(self._last_model[1])

    async def named_at(self, moment: float, wanted: Filter, id: str | None = None) -> ReadModel:
        return await self._ask(self._light, lambda: self._past.model_at(moment, wanted, id))

    async def close(self, app: web.Application) -> None:
        for threads in (self._light, self._heavy):
            threads.shutdown(wait=False, cancel_futures=True)

    def _forget_from(self, earliest: float) -> None:
        if self._last_model and self._last_model[0] >= earliest:
            self._last_model = None

    async def _ask(self, threads: ThreadPoolExecutor, question: Callable[[], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(threads, question)
        except Forgotten as error:
            raise Refusal(410, str(error)) from None
        except DatabaseError:
            # Its text names the host and the user, which are not every reader's to know.
            raise Refusal(503, "the history's database does not answer", {"Retry-After": "5"}) from None
