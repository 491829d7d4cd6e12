import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from statusflow.cli import filters as flags
from statusflow.cli import past, render
from statusflow.cli.answers.report import Report
from statusflow.cli.filters import with_filters
from statusflow.cli.options import output_option, with_settings
from statusflow.cli.reading import AllNamespaces
from statusflow.cli.text import write_json_lines
from statusflow.model.wire import encode_json
from statusflow.settings import Settings


class ReportOutput(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


@with_settings(*past.ASKING, "hold")
@with_filters(*flags.ALL)
def report(
    settings: Settings,
    filters: dict[str, Any],
    by: Annotated[
        str | None,
        typer.Option(
            metavar="GROUP",
            help="Group by a label, or by name, namespace, kind, cluster, node or cause. Default: team.",
        ),
    ] = None,
    since: past.Since = None,
    until: past.Until = None,
    history: past.History = None,
    output: Annotated[ReportOutput, output_option(ReportOutput, "Print text, JSON Lines or CSV.")] = ReportOutput.TABLE,
    everything: Annotated[
        bool, typer.Option("--all", help="Also count parts of other workloads, and objects such as Services and Nodes.")
    ] = False,
    compare: Annotated[bool, typer.Option(help="With --since, also give the figures of the period before.")] = True,
    all_namespaces: AllNamespaces = False,
) -> None:
    from statusflow.history import report_csv

    asked = Report(settings, history, filters, by=by, since=since, until=until, everything=everything, compare=compare)
    if output is ReportOutput.JSON:
        write_json_lines([encode_json(row) for row in asked.found.rows])
    elif output is ReportOutput.CSV:
        sys.stdout.write(report_csv.text_of(asked.found))
    render.print_answer(asked.answer() if output is ReportOutput.TABLE else asked.remarks())
