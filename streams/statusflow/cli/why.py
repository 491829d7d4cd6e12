import time
from collections.abc import Sequence
from typing import Annotated

import typer

from statusflow.cli import render
from statusflow.cli.get import Output, OutputOption
from statusflow.cli.options import CONNECTION, with_settings
from statusflow.cli.render import Json
from statusflow.cli.selection import Cluster, Name, Namespace, Selection
from statusflow.cli.text import printable, write_json_lines
from statusflow.errors import StatusflowError, UsageError
from statusflow.model.wire import encode_json
from statusflow.settings import Settings


@with_settings(*CONNECTION)
def why(
    settings: Settings,
    target: Annotated[str, typer.Argument(metavar="KIND/NAME", help="Or KIND/NAMESPACE/NAME.")],
    name: Name = None,
    namespace: Namespace = None,
    cluster: Cluster = None,
    output: OutputOption = Output.TABLE,
) -> None:
    selection = Selection.parse(target, name, namespace, cluster)
    if not (selection.kind and selection.name):
        raise UsageError(f"name the root as KIND/NAME, such as deployment/web, not {target}")
    record = _the_one(f"{target}/{name}" if name else target, [root.decode() for root in selection.read(settings)])
    if output is Output.TABLE:
        _explain(record)
    else:
        write_json_lines([encode_json(record)])


def _the_one(target: str, records: Sequence[Json]) -> Json:
    if not records:
        raise StatusflowError(f"no root {target}. `statusflow get` lists them; a Pod is found under its controller")
    candidates = [record for record in records if record["health"] != "Deleted"] or list(records)
    places = sorted({(render.name_of(r["resource"], cluster=True), r["resource"]["group"]) for r in candidates})
    if len(places) > 1:
        listed = ", ".join(f"{name} ({group or 'core'})" for name, group in places[:10])
        raise UsageError(f"{target} is ambiguous: {listed}. Add --namespace or --cluster, or write KIND.GROUP/NAME")
    return max(candidates, key=lambda record: record["first_seen"])


def _explain(record: Json) -> None:
    resource = record["resource"]
    flags = "".join(f", {flag}" for flag in ("stuck", "flapping", "truncated") if record[flag])
    fields = {
        "Health": f"{render.state_of(record)} for {render.age(record['since'], time.time())}{flags}",
        "Reason": record["reason"],
        "Message": record["message"].strip(" |"),
        "Owner": "{kind} {name}".format(**resource["owner"]) if resource["owner"] else "",
        "Cluster": resource["cluster"],
    }
    print(printable(f"{resource['kind']} {render.name_of(resource)}"))
    for label, text in fields.items():
        if text:
            print(printable(f"  {label + ':':<9}{text}"))

    if record["causes"]:
        print()
        rows = [
            (f"{cause['kind']} {cause['name']}", cause.get("container", ""), cause["reason"], cause["message"])
            for cause in record["causes"]
        ]
        render.print_table(["CAUSE", "CONTAINER", "REASON", "MESSAGE"], [list(map(printable, row)) for row in rows])
    print()
    columns = ("time", "status", "health", "reason")
    history = [[printable(change[column]) for column in columns] for change in record["history"]]
    render.print_table([column.upper() for column in columns], history)
