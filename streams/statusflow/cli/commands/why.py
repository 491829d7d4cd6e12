from typing import Annotated

import typer

from statusflow.cli import past, render
from statusflow.cli.answers.why import answer
from statusflow.cli.commands.get import OutputOption, RecordOutput
from statusflow.cli.options import READING, with_settings
from statusflow.cli.reading import Cluster, Name, Namespace, RootReader
from statusflow.settings import Settings


@with_settings(*READING, *past.ASKING)
def why(
    settings: Settings,
    target: Annotated[
        str, typer.Argument(metavar="KIND/NAME", help="What to explain. KIND/NAMESPACE/NAME and a name alone work too.")
    ],
    name: Name = None,
    namespace: Namespace = None,
    cluster: Cluster = None,
    at: past.At = None,
    history: past.History = None,
    output: OutputOption = RecordOutput.TABLE,
) -> None:
    reader, asked = RootReader(settings, at, history), f"{target}/{name}" if name else target
    render.print_answer(answer(reader, asked, namespace, cluster, as_json=output is not RecordOutput.TABLE))
