"""The list of open incidents, and the story of one."""

import time

from aiohttp import web

from statusflow.history.answers import NO_SUCH_INCIDENT
from statusflow.incidents import ids, layout, story
from statusflow.incidents.index import IncidentIndex
from statusflow.incidents.listing import listed
from statusflow.model import wire
from statusflow.records.filters import Filter
from statusflow.web import items
from statusflow.web.contract import IncidentQuery, StoryQuery
from statusflow.web.http import queries
from statusflow.web.http.problems import Refusal
from statusflow.web.routes.history import HistoryRoutes
from statusflow.web.routes.roots import RootRoutes


class IncidentRoutes:
    def __init__(self, roots: RootRoutes, present: IncidentIndex, past: HistoryRoutes) -> None:
        self._roots, self._present, self._past = roots, present, past

    async def page(self, request: web.Request) -> web.Response:
        query, index = queries.parse(request, IncidentQuery), self._present
        if query.at is not None:
            index = IncidentIndex(await self._roots.model_for(query), index.policy)
        wanted = Filter(**{name: getattr(query, name) for name in Filter.model_fields if name != "overview"})
        found = listed(index, wanted, query.at or time.time())
        page = found[query.offset : query.offset + query.limit]
        described = [items.of_incident(incident.described(), index.policy) for incident in page]
        return queries.answer({"items": described, "total": len(found)})

    async def one(self, request: web.Request) -> web.Response:
        query, id = queries.parse(request, StoryQuery), request.match_info["id"]
        if not (found := await self._story(id)):
            raise Refusal(404, NO_SUCH_INCIDENT)
        if query.format == "markdown":
            return queries.download(layout.markdown(found), "text/markdown", f"incident-{id}.md")
        return queries.answer(found)

    async def _story(self, id: str) -> wire.IncidentStory | None:
        """The link in a notification must lead somewhere even while the history is behind or away."""
        if not (anchor := ids.anchor_of(id)):
            return None
        self._present.refresh(time.time())
        try:
            return await self._past.story(id) or story.of_present(self._present, anchor)
        except Refusal:
            if found := story.of_present(self._present, anchor):
                return found
            raise
