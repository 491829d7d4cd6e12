"""The list of open incidents, and the story of one."""

from aiohttp import web

from statusflow.history.answers import NO_SUCH_INCIDENT
from statusflow.incidents import layout
from statusflow.records.filters import Filter
from statusflow.web import items
from statusflow.web.contract import IncidentQuery, StoryQuery
from statusflow.web.http import queries
from statusflow.web.http.problems import Refusal
from statusflow.web.views import View


async def page(request: web.Request, view: View) -> web.Response:
    query = queries.parse(request, IncidentQuery)
    wanted = Filter(**{name: getattr(query, name) for name in Filter.model_fields if name != "overview"})
    found, total = (await view.fleet(query.at)).incidents(wanted, slice(query.offset, query.offset + query.limit))
    return queries.answer({"items": [items.of_incident(one, view.policy) for one in found], "total": total})


async def one(request: web.Request, view: View) -> web.Response:
    query, id = queries.parse(request, StoryQuery), request.match_info["id"]
    if not (found := await view.story(id)):
        raise Refusal(404, NO_SUCH_INCIDENT)
    if query.format == "markdown":
        return queries.download(layout.markdown(found), "text/markdown", f"incident-{id}.md")
    return queries.answer(found)
