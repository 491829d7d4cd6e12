"""Sends large replies, so that clients which read slowly or not at all can hold only so much memory, for so long.

Left to itself, aiohttp copies a whole body into the connection's buffer and waits without a limit. It also keeps a
connection's last reply until the next request.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler

from statusflow.web.http.limits import CHUNK_BYTES, ClientLimits
from statusflow.web.http.problems import Refusal


class _Reply(NamedTuple):
    size: int
    began: float


class LargeReplies:
    def __init__(self, limits: ClientLimits) -> None:
        self._limits = limits
        self._under_way: dict[asyncio.Transport, _Reply] = {}
        """The replies that are being sent, the oldest first."""

    @web.middleware
    async def send(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        whole, transport = await handler(request), request.transport
        if not (transport and isinstance(whole, web.Response) and isinstance(whole.body, bytes)):
            return whole
        if (size := len(whole.body)) <= CHUNK_BYTES:
            return whole
        response = web.StreamResponse(status=whole.status, headers=whole.headers)
        response.content_length = size
        if request.method == "HEAD":
            return response
        # Closing the buffer frees its bytes at once. A cancelled handler's variables last until a garbage collection.
        body, whole.body = BytesIO(whole.body), None
        with body, self._room_for(transport, size):
            try:
                await response.prepare(request)
                while chunk := body.read(CHUNK_BYTES):
                    async with asyncio.timeout(self._limits.stall_seconds):
                        await response.write(chunk)
            except (TimeoutError, ConnectionError):
                transport.abort()
        return response

    @contextmanager
    def _room_for(self, transport: asyncio.Transport, size: int) -> Iterator[None]:
        """Reserves memory for a reply.

        Slow clients are dropped to make room, or a few of them could keep all others out. A single reply always fits.
        """
        while self._under_way and size + sum(one.size for one in self._under_way.values()) > self._limits.reply_bytes:
            oldest, reply = next(iter(self._under_way.items()))
            if time.monotonic() - reply.began < self._limits.slow_seconds:
                raise Refusal(503, "too many large replies are being sent", {"Retry-After": "5"})
            oldest.abort()
            del self._under_way[oldest]
        self._under_way[transport] = _Reply(size, time.monotonic())
        try:
            yield
        finally:
            self._under_way.pop(transport, None)
