from enum import StrEnum
from typing import Annotated, Any

import typer

from statusflow.cli import filters as flags
from statusflow.cli import past, render
from statusflow.cli.answers.get import answer
from statusflow.cli.filters import with_filters
from statusflow.cli.options import READING, output_option, with_settings
from statusflow.cli.reading import AllNamespaces, Name, RootReader, Target
from statusflow.records.selection import RootSelection
from statusflow.settings import Settings


class RecordOutput(StrEnum):
    TABLE = "table"
    CURRENT = "current"
    JSON = "json"


OutputOption = Annotated[RecordOutput, output_option(RecordOutput, "Print text, or JSON Lines with json or current.")]


@with_settings(*READING, *past.ASKING)
@with_filters(*(name for name in flags.ALL if name not in ("kind", "name")))
def get(
    settings: Settings,
    filters: dict[str, Any],
    target: Target = None,
    name: Name = None,
    all_namespaces: AllNamespaces = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Also show deleted objects, and all that the table hides by default.")
    ] = False,
    at: past.At = None,
    history: past.History = None,
    output: OutputOption = RecordOutput.TABLE,
) -> None:
    if all_namespaces:
        filters.pop("namespace", None)
    reader, selection = RootReader(settings, at, history), RootSelection.parse(target, name, None, None)
    as_json = output is not RecordOutput.TABLE
    render.print_answer(answer(reader, selection, filters, everything=everything, as_json=as_json))
