import time
from typing import Annotated

import typer

from statusflow.cli import explanation
from statusflow.cli.commands.get import OutputOption, RecordOutput
from statusflow.cli.options import READING, duration, with_settings
from statusflow.cli.reading import Cluster, Name, Namespace, hush
from statusflow.cli.text import say, write_json_lines
from statusflow.errors import UsageError
from statusflow.model.health import WELL, Health
from statusflow.model.wire import encode_json
from statusflow.records.selection import RootSelection
from statusflow.settings import Settings
from statusflow.waiting import gate


@with_settings(*READING)
def wait(
    settings: Settings,
    target: Annotated[str, typer.Argument(metavar="KIND/NAME", help="Or KIND/NAMESPACE/NAME.")],
    name: Name = None,
    namespace: Namespace = None,
    cluster: Cluster = None,
    healths: Annotated[
        list[Health] | None,
        typer.Option(
            "--for", case_sensitive=False, metavar="HEALTH", help="In place of Healthy and Succeeded; repeatable."
        ),
    ] = None,
    generation: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="The least that counts. Else the cluster is asked.")
    ] = None,
    timeout: Annotated[float, duration("When to give up.", gate.TIMEOUT)] = gate.TIMEOUT,
    grace: Annotated[float, duration("How long it may be Degraded.", gate.GRACE)] = gate.GRACE,
    settle: Annotated[
        float, duration("How long a controller that tells no generation has to react.", gate.SETTLE)
    ] = gate.SETTLE,
    output: OutputOption = RecordOutput.TABLE,
) -> None:
    from statusflow.cli.running import until_stopped
    from statusflow.waiting import watching

    def show(words: str) -> None:
        say(f"{time.monotonic() - began:5.0f}s  {words}")

    if name and "/" in target + name:
        raise UsageError("wait for one root at a time, as KIND/NAME")
    hush(settings)
    began, selection = time.monotonic(), RootSelection.parse(target, name, namespace, cluster)
    goal = gate.Goal(healths or WELL, grace, settle)
    settings = settings.for_a_terminal()
    work = watching.wait(settings, selection, goal, generation=generation, timeout=timeout, on_progress=show)
    if not (result := until_stopped(work)):
        raise typer.Exit(130)  # a pipeline must not take a wait that was stopped for one that passed

    if output is not RecordOutput.TABLE:
        write_json_lines([encode_json(result.record.fields)] if result.record else [])
    elif result.passed:
        explanation.print_text(result.words)
    elif result.record:
        explanation.print_root(result.record.value, time.time())
        explanation.print_next(result.record.value)
    if not result.passed:
        print(end="", flush=True)  # so that the verdict comes last
        say(f"statusflow: {result.words}")
        raise typer.Exit(1)
