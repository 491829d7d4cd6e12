"""The list of incidents."""

import time

from aiohttp import web

from statusflow.incidents import grouping
from statusflow.web.contract import IncidentQuery
from statusflow.web.http import queries
from statusflow.web.routes.roots import RootRoutes


class IncidentRoutes:
    def __init__(self, roots: RootRoutes, policy: grouping.IncidentPolicy) -> None:
        self._roots, self._policy = roots, policy

    async def page(self, request: web.Request) -> web.Response:
        query = queries.parse(request, IncidentQuery)
        found = grouping.listed(await self._roots.model_for(query), query, self._policy, query.at or time.time())
        page = found[query.offset : query.offset + query.limit]
        return queries.answer({"items": [incident.fields for incident in page], "total": len(found)})
