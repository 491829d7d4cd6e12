import sys
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any

import msgspec
import typer

from statusflow.cli import past, render
from statusflow.cli.filters import query, with_filters
from statusflow.cli.options import READING, output_option, with_settings
from statusflow.cli.reading import AllNamespaces, Cluster, Name, Namespace, RootReader
from statusflow.cli.text import say, write_json_lines
from statusflow.kinds.declaration import POD, REPLICA_SET
from statusflow.kinds.names import names_kind
from statusflow.model.health import Health
from statusflow.records.entries import Entry
from statusflow.records.filters import NOT_DELETED, Filter
from statusflow.records.selection import RootSelection
from statusflow.settings import Settings


class RecordOutput(StrEnum):
    TABLE = "table"
    CURRENT = "current"
    JSON = "json"


OutputOption = Annotated[
    RecordOutput, output_option(RecordOutput, "For people, or records as JSON Lines (current and json are the same).")
]


@with_settings(*READING, *past.ASKING)
@with_filters("group", "uid", "status", "label", "stuck", "flapping", "q")
def get(
    settings: Settings,
    filters: dict[str, Any],
    target: Annotated[str | None, typer.Argument(metavar="[KIND[/NAME]]", help="As in kubectl. Else all.")] = None,
    name: Name = None,
    namespace: Namespace = None,
    all_namespaces: AllNamespaces = False,
    cluster: Cluster = None,
    health: Annotated[
        list[Health] | None,
        typer.Option(case_sensitive=False, metavar="HEALTH", help="Only this health, such as degraded; repeatable."),
    ] = None,
    node: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only roots with a cause on this Node, and the Node itself.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Deleted roots too; in the table, also parts and healthy plumbing.")
    ] = False,
    at: past.At = None,
    history: past.History = None,
    output: OutputOption = RecordOutput.TABLE,
) -> None:
    selection = replace(RootSelection.parse(target, name, None if all_namespaces else namespace, cluster), node=node)
    further, reader = query(Filter, **filters), RootReader(settings, at, history)
    roots = further.select(reader.roots(selection, health or (() if everything else NOT_DELETED)))
    if output is not RecordOutput.TABLE:
        write_json_lines([msgspec.json.format(root.json, indent=-1) for root in roots])
    elif roots:
        shown = roots if everything else selection.filter().model_copy(update=filters).overview_of(roots)
        if shown:
            _print_roots(shown, reader.now)
        render.say_hidden(len(roots) - len(shown), "root")
    elif selection.kind and any(names_kind(selection.kind, *kind) for kind in (POD, REPLICA_SET)):
        say("No root matches. What has a controller shows under that: ask for it, or `why pod/NAME`.")
    else:
        say("No root matches." if target or namespace or cluster or health or node or filters else "No roots yet.")
    reader.say_age(cluster, even_if_fresh=output is RecordOutput.TABLE)


def _print_roots(roots: Sequence[Entry], now: float) -> None:
    clusters = len({root.cluster for root in roots}) > 1
    rows = [render.root_cells(root.snapshot(), now, cluster=clusters) for root in roots]
    if sys.stdout.isatty():  # `why` has the whole text
        rows = [[*row[:-1], textwrap.shorten(row[-1], 190, placeholder="...")] for row in rows]
    render.print_table(render.ROOT_HEADINGS, rows)
    sys.stdout.flush()  # so that a remark on standard error comes after it
