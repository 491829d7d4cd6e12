"""Writes the manual's page on the HTTP API from the OpenAPI document, which a test compares with the routes."""

import json
import textwrap
from typing import Any

from statusflow.records.filters import Filter
from statusflow.web import openapi

PAGE = "reference/http-api.md"

Json = dict[str, Any]

_HEAD = """\
# HTTP API

This page lists every route of `statusflow serve`, for people who write scripts against it. `./dev docs` writes it from
the source. The server's `/openapi.json` is an OpenAPI 3.1 document that also describes every field of each answer.

The API is read-only and answers in JSON. A [root](glossary.md) is an object that statusflow reports on, such as a
Deployment, a Job or a Node. Its [*record*](messages.md) is its published state. If the server has a
[token](status-page.md#access), send it as `Authorization: Bearer TOKEN`. Write times [as for the
commands](history.md#times). The server's time zone applies.

```sh
curl 'http://127.0.0.1:8080/api/v1/roots?health=Degraded&health=Failed&namespace=nlp'
curl 'http://127.0.0.1:8080/api/v1/report?since=7d&by=team&format=csv'
curl -N 'http://127.0.0.1:8080/api/v1/changes?kind=InferenceService'
```

Many answers have a key `words`, which holds the text that the status page shows. Any release may change that text, so a
program should read the other fields. Ignore fields that you do not know.
"""

_FILTERS = """\
## Filters

Every route that covers several roots takes these parameters. A root must match all that you give.
[Filters](status-page.md#filters) explains how to repeat a parameter, exclude a value and use a wildcard.
"""

_ERRORS = """\
## Errors

The body of an error is `{"error": "..."}`, with the cause in words. Any route can answer with these codes.

| Code | Meaning |
|---|---|
"""

_TAIL = """\
## Paging

To read a whole list, pass each page's `next` as `cursor` until `next` is null. A cursor marks a place in the order, so
changes on earlier pages do not shift later pages. A root whose health changes while you read moves in the order, so you
may see it twice or not at all. Page with `offset` where a route has no cursor, and when you sort roots by anything but
`health`.

## The stream of changes

In `/api/v1/changes`, an event without a name is a change, and its data is the [CloudEvent](messages.md) that Kafka's
`.changes` topic holds. The server drops repeats. An event named `gap` means that you have missed changes, so read the
list of roots again.

All clients share one buffer of the last 10,000 changes or 16 MiB, and a client that falls further behind gets a `gap`.
`Last-Event-ID` resumes a stream only on the same process. At most 256 streams can be open at once. A program that must
see every change should [read the topic](python.md#subscribe) instead.

## Slow clients

The server disconnects a client that reads nothing for 60 seconds.

All replies of more than 64 KiB that are being sent share 64 MiB of memory. When a new reply does not fit, the server
disconnects the clients that have been reading for more than 5 seconds, the oldest first. If that does not make enough
room, it answers 503 with `Retry-After`. A reply of any size is sent if it is the only one.
"""


def text() -> str:
    routes = {path: item["get"] for path, item in openapi.document()["paths"].items()}
    filters = [one for one in routes["/api/v1/roots"]["parameters"] if one["name"] in Filter.model_fields]
    errors = "".join(f"| {code} | {meaning} |\n" for code, meaning in _shared_errors(list(routes.values())).items())
    sections = (_section(path, route) for path, route in routes.items())
    return "\n".join([_HEAD, _index(routes), *sections, _FILTERS, _table(filters), _ERRORS + errors, _TAIL])


def _index(routes: dict[str, Json]) -> str:
    rows = (f"| `{path}` | [{route['summary']}](#{_anchor(route['summary'])}) |\n" for path, route in routes.items())
    return "## Routes\n\n| GET | Purpose |\n|---|---|\n" + "".join(rows)


def _anchor(heading: str) -> str:
    return heading.lower().replace("'", "").replace(" ", "-")


def _section(path: str, route: Json) -> str:
    own = [one for one in route["parameters"] if one["name"] not in Filter.model_fields]
    sentences = [route["description"]]
    if len(own) < len(route["parameters"]):
        sentences.append("It takes the [filters](#filters).")
    if "404" in route["responses"]:
        sentences.append("An unknown id gives 404.")
    paragraph = textwrap.fill(" ".join(sentences), 120)
    return f"### {route['summary']}\n\n`GET {path}`\n\n{paragraph}\n" + (f"\n{_table(own)}" if own else "")


def _table(parameters: list[Json]) -> str:
    return "| Parameter | Default | Meaning |\n|---|---|---|\n" + "".join(map(_row, parameters))


def _row(parameter: Json) -> str:
    schema, sentences = parameter["schema"], parameter["description"].split()
    if choices := [f"`{one}`" for one in schema.get("items", schema).get("enum", ()) if one[0] not in "!-"]:
        sentences.append(f"The values are {', '.join(choices[:-1])} and {choices[-1]}.")
    if schema["type"] == "integer" and "maximum" in schema:
        sentences.append(f"The maximum is {schema['maximum']:,}.")
    default = schema.get("default")
    shown = "" if default in (None, "", []) else f"`{default if isinstance(default, str) else json.dumps(default)}`"
    place = "" if parameter["in"] == "query" else f" ({parameter['in']})"
    return f"| `{parameter['name']}`{place} | {shown} | {' '.join(sentences)} |\n"


def _shared_errors(routes: list[Json]) -> dict[str, str]:
    return {
        code: response["description"]
        for code, response in routes[0]["responses"].items()
        if code != "200" and all(code in route["responses"] for route in routes)
    }
