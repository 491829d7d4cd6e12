"""How old the server's data is."""

import time

from aiohttp import web

from statusflow.model.times import format_time
from statusflow.web.http import queries
from statusflow.web.views import View


async def answer(request: web.Request, view: View) -> web.Response:
    now = round(time.time(), 3)
    clusters = [
        {"cluster": age.cluster, "heard": age.heard and format_time(age.heard), "warning": age.warning}
        for age in view.ages(now)
    ]
    return queries.answer(
        {
            "time": format_time(now),
            "revision": view.revision,
            "stale": view.stale or view.workers_warning(now),
            "clusters": clusters,
            "history": view.history_state,
        }
    )
