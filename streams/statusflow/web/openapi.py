"""The OpenAPI document, generated from the models that the API itself uses."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from statusflow.history.contract import (
    EventList,
    EventQuery,
    PastIncidentList,
    PastIncidentQuery,
    Report,
    Timeline,
    TimelineQuery,
)
from statusflow.model.incidents import IncidentStory
from statusflow.model.messages import EVENT_MODELS
from statusflow.release import VERSION
from statusflow.web.contract import (
    FilterQuery,
    Freshness,
    IncidentList,
    IncidentQuery,
    ListQuery,
    Problem,
    ReportRequest,
    Root,
    RootList,
    RootQuery,
    StoryQuery,
    StreamQuery,
    Summary,
    WordedWaiting,
)

Json = dict[str, Any]

_SCHEMA = "#/components/schemas/{model}"

_STREAM = """An event without a name is a change: its data is the CloudEvent of the `changes` topic.
A `gap` event means that changes were missed, so read the list again. Its data is `{}`."""


def document() -> Json:
    models = (
        RootList,
        Root,
        WordedWaiting,
        IncidentList,
        PastIncidentList,
        IncidentStory,
        Summary,
        Freshness,
        EventList,
        Timeline,
        Report,
        Problem,
        *EVENT_MODELS.values(),
    )
    _, schemas = models_json_schema([(model, "serialization") for model in models], ref_template=_SCHEMA)
    path_id = {
        "name": "id",
        "in": "path",
        "description": "This is the `id` of an item in the corresponding list.",
        "required": True,
        "schema": {"type": "string"},
    }
    no_root = {"404": _body(Problem, "There is no such root.")}
    last_event_id = {
        "name": "Last-Event-ID",
        "in": "header",
        "description": "Resumes the stream after the event with this id.",
        "schema": {"type": "string"},
    }
    events = {"type": "string", "x-data": {"oneOf": [_reference(model) for model in EVENT_MODELS.values()]}}
    stream = {"description": _STREAM, "content": {"text/event-stream": {"schema": events}}}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "statusflow",
            "version": VERSION,
            "description": "The current status of every root, and its changes. Ignore fields that you do not know.",
        },
        "servers": [{"url": "."}],
        "security": [{"token": []}, {}],
        "paths": {
            "/api/v1/roots": _get(
                "listRoots",
                "List roots",
                "Returns a page of records, the worst first. Each record also has an `id` and `words`.",
                _parameters(ListQuery),
                _body(RootList),
            ),
            "/api/v1/roots/{id}": _get(
                "getRoot",
                "Get one root",
                "Returns one record, with its causes and its latest changes.",
                [path_id, *_parameters(RootQuery)],
                _body(Root),
                no_root,
            ),
            "/api/v1/roots/{id}/queue": _get(
                "getQueue",
                "Get a root's queue",
                "Returns the queue that a root waits in, and the workloads that hold its quota.",
                [path_id, *_parameters(RootQuery)],
                _body(WordedWaiting),
                no_root,
            ),
            "/api/v1/summary": _get(
                "getSummary",
                "Count roots by health",
                "Counts the roots by health, and lists the clusters, kinds and namespaces that a filter can take.",
                _parameters(FilterQuery),
                _body(Summary),
            ),
            "/api/v1/incidents": _get(
                "listIncidents",
                "List open incidents",
                "Returns the open incidents, the most harmful first. Each holds only the workloads that match.",
                _parameters(IncidentQuery),
                _body(IncidentList),
            ),
            "/api/v1/incidents/{id}": _get(
                "getIncident",
                "Get an incident's story",
                "Returns the timeline of an open or past incident, and the workloads that it hit.",
                [path_id, *_parameters(StoryQuery)],
                _body(IncidentStory, also="text/markdown"),
                {"404": _body(Problem, "There is no such incident.")},
            ),
            "/api/v1/history/incidents": _get(
                "listPastIncidents",
                "List past incidents",
                "Returns the incidents that overlap a range of time, the latest first.",
                _parameters(PastIncidentQuery),
                _body(PastIncidentList),
            ),
            "/api/v1/freshness": _get(
                "getFreshness",
                "Check how old the data is",
                "Returns when each cluster was last heard, any warning about it, and the state of the history.",
                [],
                _body(Freshness),
            ),
            "/api/v1/history": _get(
                "listEvents",
                "List past events",
                "Returns a page of stored events in time order. A page can be short or empty without being the last.",
                _parameters(EventQuery),
                _body(EventList),
            ),
            "/api/v1/timeline": _get(
                "getTimeline",
                "Get health over time",
                "Returns a lane for each root, which holds its health over a range of time and the edits of its spec.",
                _parameters(TimelineQuery),
                _body(Timeline),
            ),
            "/api/v1/report": _get(
                "getReport",
                "Get the report",
                "Returns what failures cost in a range of time, with a row for each group.",
                _parameters(ReportRequest),
                _body(Report, also="text/csv"),
            ),
            "/api/v1/changes": _get(
                "followChanges",
                "Follow changes",
                "Streams changes as server-sent events. The filters apply to the root's state after each change.",
                [*_parameters(StreamQuery), last_event_id],
                stream,
            ),
        },
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _get(
    name: str, summary: str, description: str, parameters: list[Json], answer: Json, more: Json | None = None
) -> Json:
    refusals = {
        "400": "A parameter is unknown or wrong.",
        "401": "The server needs a token, and the request does not carry a valid one.",
        "403": "None of the groups that the login proxy names has access, or the Host header's name is refused.",
        "410": "The history no longer reaches back to the time in `at`.",
        "503": "The server has not caught up yet, is sending too much at once, or cannot read its history.",
    }
    responses = {"200": answer, **{status: _body(Problem, text) for status, text in refusals.items()}, **(more or {})}
    operation = {"operationId": name, "summary": summary, "description": description}
    return {"get": operation | {"parameters": parameters, "responses": responses}}


def _parameters(model: type[BaseModel]) -> list[Json]:
    found = []
    for name, field in model.model_json_schema(ref_template=_SCHEMA)["properties"].items():
        # In a query string there is no null: the parameter is left out.
        schema = field.get("anyOf", [field])[0]
        schema = {key: value for key, value in schema.items() if key not in ("title", "description")}
        found.append({"name": name, "in": "query", "description": field["description"], "schema": schema})
    return found


def _body(model: type, description: str | None = None, *, also: str | None = None) -> Json:
    """`also` is the type of a text that the parameter `format` gives in place of the JSON."""
    content = {"application/json": {"schema": _reference(model)}} | (
        {also: {"schema": {"type": "string"}}} if also else {}
    )
    return {"description": description or model.__doc__, "content": content}


def _reference(model: type) -> Json:
    return {"$ref": _SCHEMA.format(model=model.__name__)}
