from enum import StrEnum
from typing import Annotated, Any

import typer

from statusflow.cli import past, render
from statusflow.cli.answers.incidents import Question
from statusflow.cli.filters import with_filters
from statusflow.cli.options import INCIDENTS, READING, output_option, with_settings
from statusflow.cli.reading import AllNamespaces, RootReader
from statusflow.errors import UsageError
from statusflow.incidents import layout
from statusflow.settings import Settings


class IncidentOutput(StrEnum):
    TABLE = "table"
    CURRENT = "current"
    JSON = "json"
    MARKDOWN = "markdown"


@with_settings(*READING, *INCIDENTS, *past.ASKING)
@with_filters("cluster", "namespace", "label", "fault", "reason")
def incidents(
    settings: Settings,
    filters: dict[str, Any],
    id: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="Show the timeline of this incident, and the workloads that it hit."),
    ] = None,
    all_namespaces: AllNamespaces = False,
    since: past.Since = None,
    until: past.Until = None,
    at: past.At = None,
    history: past.History = None,
    output: Annotated[
        IncidentOutput,
        output_option(IncidentOutput, "Print text, JSON Lines with json or current, or one incident in Markdown."),
    ] = IncidentOutput.TABLE,
) -> None:
    if all_namespaces:
        filters.pop("namespace", None)
    question = Question(RootReader(settings, at, history), history, filters, id, since, until)
    if output is not IncidentOutput.MARKDOWN:
        render.print_answer(question.answer(as_json=output is not IncidentOutput.TABLE))
    elif id is None:
        raise UsageError("--output markdown is for the story of one incident. Give its ID")
    else:
        print(layout.markdown(question.story()), end="")
