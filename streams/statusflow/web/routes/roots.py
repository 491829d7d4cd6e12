"""The list of roots, one root, its queue, and the summary."""

import time
from bisect import bisect_right
from collections import Counter

from aiohttp import web

from statusflow.model.health import WORST_FIRST
from statusflow.model.times import format_time
from statusflow.records.entries import Entry, is_id
from statusflow.records.filters import NOT_DELETED, Filter
from statusflow.records.patterns import Values
from statusflow.records.queues import may_wait
from statusflow.web import items
from statusflow.web.contract import FilterQuery, ListQuery, RootQuery
from statusflow.web.http import queries
from statusflow.web.http.problems import Refusal
from statusflow.web.routes import sorting
from statusflow.web.views import View


async def page(request: web.Request, view: View) -> web.Response:
    query = queries.parse(request, ListQuery)
    if query.at is not None and query.names_roots:
        roots = (await view.named_at(query.at, query)).roots()
    else:
        roots = (await view.fleet(query.at)).roots()
    default_health = () if Values.of(query.uid).named else NOT_DELETED
    found = sorting.in_order(query.select(roots, default_health), query)
    key, has_cursors = sorting.usual_key(query), query.sort == "health"
    if query.cursor and not has_cursors:
        raise Refusal(400, "cursor: with another `sort`, page by `offset`")
    start = bisect_right(found, queries.order_of(query.cursor), key=key) if query.cursor else query.offset
    page = found[start : start + query.limit]
    return queries.answer(
        {
            "items": [items.of_root(entry) for entry in page],
            "total": len(found),
            "offset": start,
            "next": queries.cursor_after(key(page[-1])) if has_cursors and start + len(page) < len(found) else None,
        }
    )


async def one(request: web.Request, view: View) -> web.Response:
    at = queries.parse(request, RootQuery).at
    return queries.answer(items.of_root_in_detail(await _named(request, view, at), at))


async def queue(request: web.Request, view: View) -> web.Response:
    at = queries.parse(request, RootQuery).at
    entry = await _named(request, view, at)
    # Reading the whole fleet of a past moment takes long, and most roots wait for nothing.
    found = (await view.fleet(at)).queue(entry) if may_wait(entry.snapshot()) else None
    return queries.answer(items.of_queue(found))


async def _named(request: web.Request, view: View, at: float | None) -> Entry:
    id = request.match_info["id"]
    found = await view.named_at(at, Filter(), id) if at is not None and is_id(id) else await view.fleet()
    if (entry := found.root(id)) is None:
        raise Refusal(404, "no such root. One that was deleted is forgotten after the retention")
    return entry


async def summary(request: web.Request, view: View) -> web.Response:
    query = queries.parse(request, FilterQuery)
    everything = (await view.fleet(query.at)).roots()
    fitting = query.model_copy(update={"health": [], "overview": False}).select(everything)
    found = query.overview_of(fitting) if query.overview else fitting
    counts = Counter([entry.health for entry in found])
    left_out = Counter([entry.health for entry in fitting]) - counts if query.overview else Counter()
    marked = [entry for entry in found if entry.stuck or entry.flapping or entry.crashed]
    flagged = Filter(health=query.health).select(marked)
    return queries.answer(
        {
            "time": format_time(round(time.time(), 3)),
            "stale": view.stale,
            "health": {health: counts[health] for health in WORST_FIRST},
            "stuck": sum(entry.stuck for entry in flagged),
            "flapping": sum(entry.flapping for entry in flagged),
            "crashed": sum(entry.crashed for entry in flagged),
            "hidden": sum(left_out[health] for health in query.healths(NOT_DELETED)),
            "clusters": sorted({entry.cluster for entry in everything}.union(view.past_clusters())),
            "kinds": sorted({entry.kind for entry in everything}),
            "namespaces": sorted({entry.namespace for entry in everything}),
        }
    )
