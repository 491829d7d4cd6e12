"""The list of roots, one root, and the summary."""

import time
from bisect import bisect_right
from collections import Counter

import msgspec
from aiohttp import web

from statusflow.model.health import WORST_FIRST, Health
from statusflow.model.times import format_time
from statusflow.web import entries, queries
from statusflow.web.board import Board, by_order
from statusflow.web.contract import Filter, ListQuery
from statusflow.web.problems import Refusal

_LIVE = [health for health in Health if health is not Health.DELETED]


class Roots:
    def __init__(self, board: Board) -> None:
        self._board = board

    async def page(self, request: web.Request) -> web.Response:
        query = queries.parse(request, ListQuery)
        found = entries.select(self._board.roots(), query, query.health or ([] if query.uid else _LIVE))
        start = bisect_right(found, queries.order_of(query.cursor), key=by_order) if query.cursor else 0
        page = found[start : start + query.limit]
        return _json(
            {
                "items": [msgspec.Raw(entry.json) for entry in page],
                "total": len(found),
                "offset": start,
                "next": queries.cursor_after(page[-1].order) if start + len(page) < len(found) else None,
            }
        )

    async def one(self, request: web.Request) -> web.Response:
        entry = self._board.root(request.match_info["id"])
        if entry is None:
            raise Refusal(404, "no such root. One that was deleted is forgotten after the retention")
        return _json(msgspec.Raw(entry.json))

    async def summary(self, request: web.Request) -> web.Response:
        query, everything = queries.parse(request, Filter), self._board.roots()
        found = entries.select(everything, query, ())
        counts = Counter([entry.health for entry in found])
        flagged = entries.select([entry for entry in found if entry.stuck or entry.flapping], Filter(), query.health)
        return _json(
            {
                "time": format_time(round(time.time(), 3)),
                "stale": self._board.trouble,
                "health": {health: counts[health] for health in WORST_FIRST},
                "stuck": sum(entry.stuck for entry in flagged),
                "flapping": sum(entry.flapping for entry in flagged),
                "clusters": sorted({entry.cluster for entry in everything}),
                "kinds": sorted({entry.kind for entry in everything}),
                "namespaces": sorted({entry.namespace for entry in everything}),
            }
        )


def _json(body: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), content_type="application/json")
