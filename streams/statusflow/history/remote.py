"""Asks a running `serve` about the past, or about the present."""

import urllib.error
import urllib.request
from http.client import HTTPException
from typing import Any, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec

from statusflow._util.proxies import is_loopback
from statusflow.engine.state import keys
from statusflow.errors import StatusflowError, UsageError
from statusflow.history.answers import NO_SUCH_INCIDENT, EventPage, IncidentPage, ReportTable
from statusflow.history.contract import EventQuery, PastIncidentQuery, ReportQuery
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.model.queues import Queue, Waiting
from statusflow.model.times import format_time, parse_time
from statusflow.model.wire import encode_json
from statusflow.records.entries import id_of
from statusflow.records.filters import Filter
from statusflow.records.freshness import Age
from statusflow.records.read_model import ReadModel
from statusflow.settings import Settings, read_secret

USUAL_SERVER = "http://127.0.0.1:8080"
ANSWER_SECONDS = 300

Json = dict[str, Any]


Answer = TypeVar("Answer")


class _NoSuchIncident(StatusflowError):
    pass


class _RootPage(msgspec.Struct):
    items: list[Json]
    next: str | None


class _Cluster(msgspec.Struct):
    cluster: str
    heard: str | None
    warning: str | None


class _Freshness(msgspec.Struct):
    stale: str | None
    clusters: list[_Cluster]


class RemoteHistory:
    def __init__(self, settings: Settings) -> None:
        self._url = (settings.server or USUAL_SERVER).rstrip("/")
        self._token = read_secret(settings.token, settings.token_file)
        is_local = is_loopback(urlsplit(self._url).hostname)
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if is_local else None))

    def events(self, query: EventQuery) -> EventPage:
        return self._get("history", _parameters(query), EventPage)

    def report(self, query: ReportQuery) -> ReportTable:
        return self._get("report", _parameters(query), ReportTable)

    def incidents(self, query: PastIncidentQuery) -> IncidentPage:
        return self._get("history/incidents", _parameters(query), IncidentPage)

    def story(self, id: str) -> wire.IncidentStory | None:
        try:
            return self._get(f"incidents/{quote(id, safe='')}", {}, wire.IncidentStory)
        except _NoSuchIncident:
            return None

    def model_at(self, moment: float | None, wanted: Filter) -> ReadModel:
        """Without a moment it gives the present."""
        model = ReadModel()
        asked = {"health": list(Health), **_parameters(wanted), **_at(moment), "limit": 500}
        while True:
            page = self._get("roots", asked, _RootPage)
            for root in page.items:
                root.pop("words", None)
                model.apply_root(root.pop("id"), encode_json(root))
            if not page.next:
                return model
            asked["cursor"] = page.next

    def queue_at(self, moment: float | None, root: wire.Snapshot) -> Queue | None:
        """The server also adds up the holders that it does not show to this token."""
        route = f"roots/{id_of(keys.record_key(root.resource))}/queue"
        return Waiting.model_validate(self._get(route, _at(moment), Json)).queue

    def ages(self) -> list[Age]:
        found = self._get("freshness", {}, _Freshness)
        return [Age(one.cluster, parse_time(one.heard or ""), one.warning or found.stale) for one in found.clusters]

    def coverage_at(self, moment: float, wanted: Filter) -> wire.Coverage:
        return self.events(EventQuery(since=moment, until=moment, cluster=wanted.cluster, limit=1)).coverage

    def _get(self, route: str, parameters: Json, type: type[Answer]) -> Answer:
        request = urllib.request.Request(f"{self._url}/api/v1/{route}?{urlencode(parameters, doseq=True)}")
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with self._opener.open(request, timeout=ANSWER_SECONDS) as response:
                return msgspec.json.decode(response.read(), type=type)
        except urllib.error.HTTPError as refusal:
            raise self._refused(refusal) from None
        except OSError as error:
            cause = getattr(error, "reason", error)
            remedy = "Name a running `statusflow serve` with --server URL, or its database with --history"
            raise StatusflowError(f"{self._url}: {getattr(cause, 'strerror', None) or cause}. {remedy}") from None
        except (ValueError, HTTPException):
            raise StatusflowError(f"{self._url} does not answer as `statusflow serve` does") from None

    def _refused(self, refusal: urllib.error.HTTPError) -> StatusflowError:
        if refusal.code == 401:
            return UsageError(f"{self._url} asks for its token: set STATUSFLOW_TOKEN or --token-file to it")
        try:
            reason = msgspec.json.decode(refusal.read(), type=dict[str, str])["error"]
        except (ValueError, KeyError):
            reason = f"it answered {refusal.code}"
        if reason == NO_SUCH_INCIDENT:
            return _NoSuchIncident(reason)
        if refusal.code == 404:
            return StatusflowError(f"{self._url} does not answer as `statusflow serve` does")
        return (UsageError if refusal.code == 400 else StatusflowError)(f"{self._url}: {reason}")


def _at(moment: float | None) -> Json:
    return {} if moment is None else {"at": format_time(moment)}


def _parameters(query: Filter) -> Json:
    given = query.model_dump(mode="json", exclude_defaults=True)
    return {name: str(value).lower() if isinstance(value, bool) else value for name, value in given.items()}
