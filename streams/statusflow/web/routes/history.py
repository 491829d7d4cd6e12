"""The routes that read the history."""

from aiohttp import web

from statusflow.history import report_csv
from statusflow.history.contract import EventQuery, PastIncidentQuery, TimelineQuery
from statusflow.web import items
from statusflow.web.contract import ReportRequest
from statusflow.web.http import queries
from statusflow.web.views import View


async def events(request: web.Request, view: View) -> web.Response:
    query = queries.parse(request, EventQuery)
    return queries.answer(await view.history(lambda past: items.of_history(past.events(query)), is_light=True))


async def report(request: web.Request, view: View) -> web.Response:
    query = queries.parse(request, ReportRequest)
    table = await view.history(lambda past: past.report(query))
    if query.format == "csv":
        # Without the byte order mark, Excel reads the file in the machine's own encoding.
        return queries.download(f"\ufeff{report_csv.text_of(table)}", "text/csv", "statusflow-report.csv")
    return queries.answer(table)


async def incidents(request: web.Request, view: View) -> web.Response:
    query = queries.parse(request, PastIncidentQuery)
    return queries.answer(await view.history(lambda past: items.of_past_incidents(past.incidents(query), view.policy)))


async def timeline(request: web.Request, view: View) -> web.Response:
    query = queries.parse(request, TimelineQuery)
    return queries.answer(await view.history(lambda past: past.timeline(query)))
