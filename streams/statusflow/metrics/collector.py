"""The collector's metrics and probes."""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from statusflow.metrics import catalogue
from statusflow.metrics.endpoints import probes

LookupCounts = Callable[[], Mapping[tuple[str, str, str], int]]
"""Gives the number of look-ups by cluster, topic and outcome."""


class WatchStatistics(Protocol):
    @property
    def events(self) -> Mapping[tuple[str, str, str, str], int]: ...

    @property
    def errors(self) -> Mapping[tuple[str, str, str, str], int]: ...

    def kinds(self) -> Mapping[tuple[str, str, str], tuple[bool, float]]: ...

    def faults(self) -> list[str]: ...


class Publisher(Protocol):
    @property
    def published(self) -> int: ...

    @property
    def unchanged(self) -> int: ...

    @property
    def waiting_seconds(self) -> float: ...

    def not_ready(self) -> str | None: ...


class WatchMetrics(Collector):
    """The watches are read at each scrape, so the gauges of a kind that is no longer served disappear."""

    def __init__(self, watches: WatchStatistics, lookups: LookupCounts) -> None:
        self._watches = watches
        self._lookups = lookups

    def collect(self) -> Iterator[Metric]:
        kinds = self._watches.kinds()
        yield catalogue.WATCH_UP.family({kind: is_up for kind, (is_up, _) in kinds.items()})
        yield catalogue.WATCH_LAST_HEARD.family({kind: heard for kind, (_, heard) in kinds.items()})
        yield catalogue.WATCH_EVENTS.family(self._watches.events)
        yield catalogue.WATCH_ERRORS.family(self._watches.errors)
        yield catalogue.LOOKUPS.family(self._lookups())


class _PublisherMetrics(Collector):
    def __init__(self, publisher: Publisher, objects: Callable[[], int]) -> None:
        self._publisher = publisher
        self._objects = objects

    def collect(self) -> Iterator[Metric]:
        yield catalogue.PUBLISHED_EVENTS.single(self._publisher.published)
        yield catalogue.UNCHANGED_EVENTS.single(self._publisher.unchanged)
        yield catalogue.KAFKA_WAIT.single(self._publisher.waiting_seconds)
        yield catalogue.INVENTORY_OBJECTS.single(self._objects())


def application(
    watches: WatchStatistics, publisher: Publisher, objects: Callable[[], int], lookups: LookupCounts
) -> web.Application:
    registry = CollectorRegistry()
    registry.register(WatchMetrics(watches, lookups))
    registry.register(_PublisherMetrics(publisher, objects))
    ProcessCollector(registry=registry)

    @web.middleware
    async def name_problems(request: web.Request, handler: Handler) -> web.StreamResponse:
        """Adds the failing kinds to the text of /readyz. The collector stays ready, because the other kinds go on."""
        response = await handler(request)
        if request.path == "/readyz" and isinstance(response, web.Response) and (problems := watches.faults()):
            heading = "degraded\n" if response.status == 200 else response.text or ""
            response.text = heading + "".join(f"{problem}\n" for problem in problems)
        return response

    app = probes(registry, publisher.not_ready)
    app.middlewares.append(name_problems)
    return app
