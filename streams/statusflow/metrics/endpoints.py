"""/metrics, /healthz and /readyz, for any long-running command."""

import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from statusflow.errors import StatusflowError
from statusflow.metrics.anonymous import WithoutNames

log = logging.getLogger(__name__)


def probes(
    registry: CollectorRegistry,
    not_ready: Callable[[], str | None],
    may_see_names: Callable[[web.Request], bool] = lambda request: True,
) -> web.Application:
    """`not_ready` gives the reason, or None. A process that cannot go on exits, so whatever answers is healthy."""
    anonymous = CollectorRegistry()
    anonymous.register(WithoutNames(registry))

    async def metrics(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        body = encode(registry if may_see_names(request) else anonymous)
        return web.Response(body=body, headers={"Content-Type": content_type})

    async def healthz(request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(request: web.Request) -> web.Response:
        reason = not_ready()
        return web.Response(status=503 if reason else 200, text=f"{reason or 'ok'}\n")

    app = web.Application()
    app.add_routes([web.get("/metrics", metrics), web.get("/healthz", healthz), web.get("/readyz", readyz)])
    return app


@asynccontextmanager
async def listening(app: web.Application, host: str, port: int) -> AsyncIterator[str]:
    """Serves `app`, and yields its address. Port 0 takes a free one.

    An empty host is every address of IPv4 and IPv6, as far as the system has them. `::` is not, because
    asyncio sets IPV6_V6ONLY on it.
    """
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, handler_cancellation=True)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise StatusflowError(f"cannot listen on {host}:{port}: {cause}. Check --host and --port") from None
        urls = [_url(host or address, port) for address, port, *_ in sorted(runner.addresses)]
        log.info("Listening on %s", " and ".join(dict.fromkeys(urls)))
        yield urls[0]
    finally:
        await runner.cleanup()


def _url(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
