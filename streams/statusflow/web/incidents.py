"""The list of incidents."""

import time

import msgspec
from aiohttp import web

from statusflow.view import incidents
from statusflow.view.read_model import ReadModel
from statusflow.web import queries
from statusflow.web.contract import IncidentQuery


class Incidents:
    def __init__(self, model: ReadModel, terms: incidents.Terms) -> None:
        self._model, self._terms = model, terms

    async def page(self, request: web.Request) -> web.Response:
        query = queries.parse(request, IncidentQuery)
        found = incidents.listed(self._model, query, self._terms, time.time())
        body = {"items": found[query.offset : query.offset + query.limit], "total": len(found)}
        return web.Response(body=msgspec.json.encode(body), content_type="application/json")
