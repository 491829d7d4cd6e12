import sys
import textwrap
import time
from enum import StrEnum
from typing import Annotated

import msgspec
import typer

from statusflow.cli import render
from statusflow.cli.options import CONNECTION, with_settings
from statusflow.cli.selection import AllNamespaces, Cluster, Name, Namespace, Selection
from statusflow.cli.text import say, write_json_lines
from statusflow.model.health import Health
from statusflow.settings import Settings
from statusflow.view.filters import NOT_DELETED


class Output(StrEnum):
    TABLE = "table"
    CURRENT = "current"
    JSON = "json"


OutputOption = Annotated[
    Output, typer.Option("--output", "-o", help="For people, or records as JSON Lines (current and json are the same).")
]


@with_settings(*CONNECTION)
def get(
    settings: Settings,
    target: Annotated[str | None, typer.Argument(metavar="[KIND[/NAME]]", show_default=False)] = None,
    name: Name = None,
    namespace: Namespace = None,
    all_namespaces: AllNamespaces = False,
    cluster: Cluster = None,
    health: Annotated[
        list[Health] | None, typer.Option(case_sensitive=False, help="Only this health; repeatable.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Deleted roots too.")] = False,
    output: OutputOption = Output.TABLE,
) -> None:
    selection = Selection.parse(target, name, None if all_namespaces else namespace, cluster)
    roots = selection.read(settings, health or (() if everything else NOT_DELETED))
    if output is not Output.TABLE:
        write_json_lines([msgspec.json.format(root.json, indent=-1) for root in roots])
    elif roots:
        headings, rows = render.record_rows([root.decode() for root in roots], time.time())
        if sys.stdout.isatty():  # `why` has the whole text
            rows = [[*row[:-1], textwrap.shorten(row[-1], 110, placeholder="...")] for row in rows]
        render.print_table(headings, rows)
    else:
        say("No root matches." if target or namespace or cluster or health else "No roots yet.")
