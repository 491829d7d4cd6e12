"""The list of roots, one root, and the summary."""

import time
from bisect import bisect_right
from collections import Counter

import msgspec
from aiohttp import web

from statusflow.model.health import WORST_FIRST
from statusflow.model.times import format_time
from statusflow.view.entries import Entry, by_order
from statusflow.view.filters import NOT_DELETED, Filter
from statusflow.web import queries
from statusflow.web.board import Board
from statusflow.web.contract import ListQuery
from statusflow.web.problems import Refusal


class Roots:
    def __init__(self, board: Board) -> None:
        self._board = board

    async def page(self, request: web.Request) -> web.Response:
        query = queries.parse(request, ListQuery)
        found = query.select(self._board.roots(), () if query.uid else NOT_DELETED)
        start = bisect_right(found, queries.order_of(query.cursor), key=by_order) if query.cursor else 0
        page = found[start : start + query.limit]
        return _json(
            {
                "items": [_with_id(entry) for entry in page],
                "total": len(found),
                "offset": start,
                "next": queries.cursor_after(page[-1].order) if start + len(page) < len(found) else None,
            }
        )

    async def one(self, request: web.Request) -> web.Response:
        entry = self._board.root(request.match_info["id"])
        if entry is None:
            raise Refusal(404, "no such root. One that was deleted is forgotten after the retention")
        return _json(_with_id(entry))

    async def summary(self, request: web.Request) -> web.Response:
        query, everything = queries.parse(request, Filter), self._board.roots()
        fitting = query.model_copy(update={"health": [], "overview": False}).select(everything)
        found = query.overview_of(fitting) if query.overview else fitting
        counts = Counter([entry.health for entry in found])
        left_out = Counter([entry.health for entry in fitting]) - counts if query.overview else Counter()
        flagged = Filter(health=query.health).select([entry for entry in found if entry.stuck or entry.flapping])
        return _json(
            {
                "time": format_time(round(time.time(), 3)),
                "stale": self._board.stale,
                "health": {health: counts[health] for health in WORST_FIRST},
                "stuck": sum(entry.stuck for entry in flagged),
                "flapping": sum(entry.flapping for entry in flagged),
                "hidden": sum(left_out[health] for health in set(query.health or NOT_DELETED)),
                "clusters": sorted({entry.cluster for entry in everything}),
                "kinds": sorted({entry.kind for entry in everything}),
                "namespaces": sorted({entry.namespace for entry in everything}),
            }
        )


def _with_id(entry: Entry) -> msgspec.Raw:
    """Spliced in, so that fields which this release does not know pass through."""
    return msgspec.Raw(b'%b,"id":"%b"}' % (entry.json.rstrip()[:-1], entry.id.encode()))


def _json(body: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), content_type="application/json")
