"""Stands between statusflow and the real API server, notes the requests, and plays the faults of a network."""

import asyncio
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web


@dataclass
class Request:
    path: str
    query: dict
    time: float = field(default_factory=time.monotonic)
    status: int = 0
    accept: str = ""

    @property
    def is_watch(self):
        return "watch" in self.query


class Relay:
    def __init__(self, plane):
        self.requests = []
        self.answer = lambda request: None
        """May give a `web.Response` in the server's place."""
        self.old_discovery = False
        self.revoked = None
        """A token that is made invalid on its way."""
        self._plane = plane
        self._down = False
        self._open = set()
        self._muted = set()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.url = self._call(self._start())

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(60)

    async def _start(self):
        connector = aiohttp.TCPConnector(limit=0)
        self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _handle(self, request):
        noted = Request(request.path, dict(request.query), accept=request.headers.get("Accept", ""))
        self.requests.append(noted)
        if self._down:
            request.transport.abort()
            return web.Response()
        if (answer := self.answer(noted)) is not None:
            return answer
        names = ("Authorization",) if self.old_discovery else ("Authorization", "Accept", "If-None-Match")
        headers = {name: request.headers[name] for name in names if name in request.headers}
        if headers.get("Authorization") == f"Bearer {self.revoked}":
            headers["Authorization"] = "Bearer revoked"
        response, transport = web.StreamResponse(), request.transport
        self._open.add(transport)
        try:
            url = self._plane.server + request.raw_path
            async with self._session.get(url, headers=headers, ssl=self._plane.tls) as upstream:
                noted.status = upstream.status
                response.set_status(upstream.status)
                response.headers.update(
                    {n: v for n, v in upstream.headers.items() if n.lower() in ("etag", "retry-after")}
                )
                await response.prepare(request)
                async for chunk in upstream.content.iter_any():
                    if transport not in self._muted:
                        await response.write(chunk)
                if transport in self._muted:
                    await asyncio.Event().wait()
        except (aiohttp.ClientError, OSError):
            transport.abort()
        finally:
            self._open.discard(transport)
        return response

    def cut(self):
        """Breaks every connection, and each new one until `mend`."""

        async def cut():
            self._down = True
            for transport in self._open:
                transport.abort()

        self._call(cut())

    def mend(self):
        self._down = False

    def lead_to(self, plane):
        """Another cluster takes over the URL."""
        self.cut()
        self._plane = plane
        self.mend()

    def mute(self):
        """The connections that are open stay so, but nothing more comes through them."""

        async def mute():
            self._muted.update(self._open)

        self._call(mute())

    def to(self, plural):
        return [request for request in self.requests if request.path.endswith(f"/{plural}")]

    def lists(self, plural):
        """The first pages of full lists, which a look at the server's version is not."""
        whole = (request for request in self.to(plural) if request.query.get("limit", "1") != "1")
        return [request for request in whole if "continue" not in request.query]

    def close(self):
        self.cut()
        with suppress(TimeoutError):
            self._call(self._runner.cleanup())
            self._call(self._session.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
