"""Changes as server-sent events."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from aiohttp import web
from prometheus_client import CollectorRegistry

from statusflow.metrics import catalogue
from statusflow.web import items
from statusflow.web.contract import StreamQuery
from statusflow.web.http import queries
from statusflow.web.http.limits import CHUNK_BYTES, ClientLimits
from statusflow.web.http.problems import Refusal
from statusflow.web.views import View, VisibleChanges

_HEADERS = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}  # or nginx would hold events back


class Streams:
    def __init__(self, registry: CollectorRegistry, limits: ClientLimits) -> None:
        self._limits = limits
        self._open: set[asyncio.Transport] = set()
        self._gaps = catalogue.SERVE_STREAM_GAPS.create(registry)
        streams = catalogue.SERVE_STREAMS.create(registry)
        streams.set_function(lambda: len(self._open))

    async def serve(self, request: web.Request, view: View) -> web.StreamResponse:
        query, transport = queries.parse(request, StreamQuery), request.transport
        if len(self._open) >= self._limits.streams or transport is None:
            raise Refusal(503, f"{self._limits.streams} streams are open already", {"Retry-After": "10"})
        recent, resumed = view.changes, request.headers.get("Last-Event-ID")
        position = recent.position_of(resumed) if resumed else _first_position(recent, query)
        response = web.StreamResponse(headers=_HEADERS)
        self._open.add(transport)
        try:
            await response.prepare(request)
            async with aclosing(self._chunks(recent, query, position)) as chunks:
                async for chunk in chunks:
                    # This waits while the socket is full, so a client never has more than a chunk or two in memory.
                    async with asyncio.timeout(self._limits.stall_seconds):
                        await response.write(view.redacted(chunk))
        except (TimeoutError, ConnectionError):
            transport.abort()
        finally:
            self._open.discard(transport)
        return response

    async def close(self, app: web.Application) -> None:
        """Closes all streams, because they never end and would hold up a shutdown."""
        for transport in list(self._open):
            transport.close()

    async def _chunks(
        self, recent: VisibleChanges, query: StreamQuery, position: int | None
    ) -> AsyncGenerator[bytes, None]:
        loop = asyncio.get_running_loop()
        written = loop.time()
        yield b"retry: 2000\n\n" if position is None else b"retry: 2000\n%b\n" % _id(recent, position)
        with recent.listener() as news:
            while True:
                news.clear()
                chunk = b""
                if position is None or position < recent.start:
                    self._gaps.inc()
                    position = recent.end
                    chunk = b"event: gap\n%bdata: {}\n\n" % _id(recent, position)
                elif position < recent.end:
                    chunk, position = _changes(recent, query, position)

                wake_at = written + self._limits.keep_alive_seconds
                if not chunk and loop.time() >= wake_at:
                    # The keep-alive carries the id, so that a client whose filter matches few changes can still resume.
                    chunk = b": keep-alive\n%b\n" % _id(recent, position)

                if chunk:
                    yield chunk
                    written = loop.time()
                if chunk or position < recent.end:
                    await asyncio.sleep(0)
                else:
                    with suppress(TimeoutError):
                        async with asyncio.timeout_at(wake_at):
                            await news.wait()


def _first_position(recent: VisibleChanges, query: StreamQuery) -> int:
    if not query.recent:
        return recent.end
    wanted = recent.read(query, recent.start, recent.end)[-query.recent :]
    return wanted[0][0] if wanted else recent.end


def _changes(recent: VisibleChanges, query: StreamQuery, start: int) -> tuple[bytes, int]:
    """Returns the next chunk and the position after it."""
    chunk, end = bytearray(), min(start + 200, recent.end)
    for position, entry in recent.read(query, start, end):
        chunk += b"%bdata: %b\n\n" % (_id(recent, position + 1), items.of_change(entry))
        if len(chunk) >= CHUNK_BYTES:
            return bytes(chunk), position + 1
    return bytes(chunk), end


def _id(recent: VisibleChanges, position: int) -> bytes:
    return f"id: {recent.id_of(position)}\n".encode()
