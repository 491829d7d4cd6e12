"""Puts the routes of `serve` together with access control, metrics and the page's files."""

import functools
from collections.abc import Awaitable, Callable, Collection
from importlib import resources
from pathlib import PurePath

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics
from prometheus_client.registry import Collector

from statusflow.history.ingest.recorder import Recorder
from statusflow.incidents.index import IncidentIndex
from statusflow.incidents.policy import IncidentPolicy
from statusflow.metrics.endpoints import probes
from statusflow.metrics.gpus import GpuMetrics
from statusflow.metrics.incidents import IncidentMetrics
from statusflow.settings import Settings
from statusflow.web import openapi
from statusflow.web.http import problems
from statusflow.web.http.access import Access
from statusflow.web.http.access_file import AccessRules
from statusflow.web.http.limits import USUAL_LIMITS, ClientLimits
from statusflow.web.http.replies import LargeReplies
from statusflow.web.past import Past
from statusflow.web.routes import freshness, history, incidents, roots
from statusflow.web.routes.changes import Streams
from statusflow.web.server_metrics import ServerMetrics
from statusflow.web.server_state import ServerState
from statusflow.web.views import Sources, View

Route = Callable[[web.Request, View], Awaitable[web.StreamResponse]]

_USUAL_SETTINGS = Settings.model_construct()
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

_HEADERS = {
    # The page builds its elements from text nodes. With trusted types the browser refuses any other way.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def application(
    state: ServerState,
    recorder: Recorder,
    token: str | None = None,
    hosts: Collection[str] = (),
    settings: Settings = _USUAL_SETTINGS,
    more_metrics: Collection[Collector] = (),
    limits: ClientLimits = USUAL_LIMITS,
    rules: AccessRules | None = None,
) -> web.Application:
    """Without a token or `rules`, the API answers only to addresses, localhost and `hosts`, where `*` is any name."""

    def not_ready() -> str | None:
        return None if state.caught_up else state.stale or "catching up"

    def api(path: str, handler: Route, *, allow_head: bool = True) -> web.RouteDef:
        """A handler gets its data only from the view that it is given here, which holds what the client may see."""

        async def answer(request: web.Request) -> web.StreamResponse:
            view = View(sources, access.scope_of(request))
            if reason := not_ready():
                raise problems.Refusal(503, reason, {"Retry-After": "2"})
            response = await handler(request, view)
            if isinstance(response, web.Response) and isinstance(response.body, bytes):
                response.body = view.redacted(response.body)
            return response

        return web.get(f"/api/v1/{path}", answer, allow_head=allow_head)

    document = functools.cache(openapi.document)

    async def describe(request: web.Request) -> web.Response:
        return web.json_response(document())

    index = IncidentIndex(state, IncidentPolicy.of(settings))
    by_team = IncidentMetrics(index), GpuMetrics(state, settings.team_label)
    registry = _registry([ServerMetrics(state, recorder, settings.stale_after), *by_team, *more_metrics])
    past, streams = Past(recorder, index.policy), Streams(registry, limits)
    sources, access = Sources(state, index, recorder, past), Access(token, hosts, rules)
    # A cluster's name is often that of its kubeconfig context, which can hold an account id or a project's name.
    app = probes(registry, not_ready, access.sees_everything)
    app.middlewares.extend([problems.as_json, access.guard, LargeReplies(limits).send])
    app.on_response_prepare.append(_add_headers)
    app.on_startup.append(past.open)
    app.on_shutdown.extend([streams.close, past.close])
    app.add_routes(
        [
            api("roots", roots.page),
            api("roots/{id}", roots.one),
            api("roots/{id}/queue", roots.queue),
            api("summary", roots.summary),
            api("incidents", incidents.page),
            api("incidents/{id}", incidents.one),
            api("freshness", freshness.answer),
            api("history", history.events),
            api("history/incidents", history.incidents),
            api("timeline", history.timeline),
            api("report", history.report),
            api("changes", streams.serve, allow_head=False),
            web.get("/openapi.json", describe),
            *_page_files(),
        ]
    )
    return app


def _registry(collectors: Collection[Collector]) -> CollectorRegistry:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    for collector in collectors:
        registry.register(collector)
    return registry


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _page_files() -> list[web.RouteDef]:
    """Returns a route for each of the page's files, so that no request can name a path on disk."""

    def route(name: str, body: bytes) -> web.RouteDef:
        async def send(request: web.Request) -> web.Response:
            return web.Response(body=body, content_type=_TYPES[PurePath(name).suffix], charset="utf-8")

        return web.get("/" if name == "index.html" else f"/static/{name}", send)

    files = (resources.files("statusflow.web") / "static").iterdir()
    return [route(file.name, file.read_bytes()) for file in files if PurePath(file.name).suffix in _TYPES]
