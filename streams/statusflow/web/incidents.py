"""The list of incidents."""

import time

from aiohttp import web

from statusflow.incidents import grouping
from statusflow.web import queries
from statusflow.web.contract import IncidentQuery
from statusflow.web.roots import Roots


class Incidents:
    def __init__(self, roots: Roots, terms: grouping.Terms) -> None:
        self._roots, self._terms = roots, terms

    async def page(self, request: web.Request) -> web.Response:
        query = queries.parse(request, IncidentQuery)
        found = grouping.listed(await self._roots.fleet(query), query, self._terms, query.at or time.time())
        page = found[query.offset : query.offset + query.limit]
        return queries.answer({"items": [incident.fields for incident in page], "total": len(found)})
