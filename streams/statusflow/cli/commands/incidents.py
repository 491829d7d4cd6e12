from typing import Annotated

import typer

from statusflow.cli import past, render
from statusflow.cli.commands.get import RecordOutput
from statusflow.cli.options import INCIDENTS, READING, output_option, with_settings
from statusflow.cli.reading import AllNamespaces, Cluster, Namespace, RootReader
from statusflow.cli.text import say, write_json_lines
from statusflow.errors import UsageError
from statusflow.incidents.grouping import IncidentPolicy, listed
from statusflow.model import wire
from statusflow.model.wire import encode_json
from statusflow.records.derived_fields import seconds
from statusflow.records.filters import Filter
from statusflow.records.selection import RootSelection
from statusflow.records.text import wording
from statusflow.records.text.printable import printable
from statusflow.settings import Settings

_NAMED_WORKLOADS = 3


@with_settings(*READING, *INCIDENTS, *past.ASKING)
def incidents(
    settings: Settings,
    namespace: Namespace = None,
    all_namespaces: AllNamespaces = False,
    cluster: Cluster = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Only workloads with one of these labels; repeatable."),
    ] = None,
    at: past.At = None,
    history: past.History = None,
    output: Annotated[
        RecordOutput, output_option(RecordOutput, "For people, or JSON Lines (json or current).")
    ] = RecordOutput.TABLE,
) -> None:
    if any("=" not in one[1:] for one in label or ()):
        raise UsageError("--label: write NAME=VALUE, such as team=vision")
    selection = RootSelection(None, None if all_namespaces else namespace, None, cluster)
    # The Nodes' records tell whether they are back, and they lie in no namespace.
    reader = RootReader(settings, at, history)
    model = reader.model(selection, Filter())
    wanted, now = selection.filter().model_copy(update={"label": label or []}), reader.now
    found = listed(model, wanted, IncidentPolicy.of(settings), now)
    if output is not RecordOutput.TABLE:
        write_json_lines([encode_json(incident.fields) for incident in found])
    elif found:
        render.print_table(("SEVERITY", "FOR", "TEAM", "WHAT", "WHY"), [_cells(one.value, now) for one in found])
    else:
        say("No incidents." if len(model) else "No incidents, and no roots yet.")
    reader.say_age(cluster)


def _cells(incident: wire.ListedIncident, now: float) -> list[str]:
    roots, age = incident.roots, wording.duration(now - seconds(incident.since))
    if incident.node:
        named = [wording.title_of(root.resource) for root in roots[:_NAMED_WORKLOADS]]
        why = ", ".join(named) + (f" (+{more:,} more)" if (more := len(roots) - len(named)) else "")
    else:
        why, age = wording.why_of(roots[0]), wording.health_age(roots[0], now)
    severity = "expired" if incident.expired else incident.severity + (" (held)" if incident.held else "")
    return [printable(cell) for cell in (severity, age, ",".join(incident.teams), incident.title, why)]
