import time
from typing import Annotated

import typer

from statusflow.cli import render
from statusflow.cli.answers import explanation
from statusflow.cli.commands.get import OutputOption, RecordOutput
from statusflow.cli.options import READING, duration, with_settings
from statusflow.cli.reading import Cluster, log_only_warnings
from statusflow.cli.text import say, write_json_lines
from statusflow.errors import UsageError
from statusflow.model.health import WELL, Health
from statusflow.model.wire import encode_json
from statusflow.settings import Settings
from statusflow.waiting import gate


@with_settings(*READING, also_without_direct=["kubeconfig", "contexts", "rules"])
def wait(
    settings: Settings,
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KIND/NAME...]",
            help="What to wait for. KIND/NAMESPACE/NAME and KIND NAME... work too. With --selector, give KIND,KIND.",
        ),
    ] = None,
    files: Annotated[
        list[str] | None,
        typer.Option(
            "--filename",
            "-f",
            metavar="PATH",
            help="Wait for the manifests in this file, folder or -. You can repeat it.",
        ),
    ] = None,
    recursive: Annotated[bool, typer.Option("--recursive", "-R", help="Also read the subfolders of a folder.")] = False,
    selectors: Annotated[
        list[str] | None,
        typer.Option("--selector", "-l", metavar="SELECTOR", help="Wait for the objects with these labels."),
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="KIND[/NAME]", help="Leave this out of -f or -l. You can repeat it.")
    ] = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", metavar="NAME", help="The namespace of targets that name none.")
    ] = None,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="Apply --selector to every namespace.")
    ] = False,
    cluster: Cluster = None,
    healths: Annotated[
        list[Health] | None,
        typer.Option(
            "--for",
            case_sensitive=False,
            metavar="HEALTH",
            help="Wait for this health in place of Healthy or Succeeded. You can repeat it.",
        ),
    ] = None,
    generation: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="Accept only this generation or a later one. By default the cluster is asked for it.",
        ),
    ] = None,
    timeout: Annotated[float, duration("How long to wait in all, including the soak.", gate.TIMEOUT)] = gate.TIMEOUT,
    soak: Annotated[float, duration("How long each target must stay healthy without a crash.", 0)] = 0,
    appear: Annotated[float, duration("How long a target may take to be created.", 0)] = 0,
    grace: Annotated[float, duration("How long a target may be Degraded.", gate.GRACE)] = gate.GRACE,
    settle: Annotated[
        float, duration("How long to allow a controller that reports no observedGeneration to react.", gate.SETTLE)
    ] = gate.SETTLE,
    output: OutputOption = RecordOutput.TABLE,
) -> None:
    from statusflow.cli.running import until_stopped
    from statusflow.waiting import progress, request, watching

    def show(words: str) -> None:
        say(f"{time.monotonic() - began:5.0f}s  {words}")

    # kubectl keeps only the last, which would let a release pass without a look at the rest.
    if len(selectors or ()) > 1:
        raise UsageError("give one --selector. For either of two values, write -l 'tier in (web,api)'")
    log_only_warnings(settings)
    asked = request.parse(
        targets or (),
        files=files or (),
        recursive=recursive,
        selector=selectors[0] if selectors else None,
        skip=skip or (),
        namespace=namespace,
        all_namespaces=all_namespaces,
        cluster=cluster,
        generation=generation,
        appear=appear,
    )
    began, goal = time.monotonic(), gate.Goal(healths or WELL, grace, settle, soak)
    work = watching.wait(settings.for_a_terminal(), asked, goal, timeout=timeout, on_progress=show)
    if not (result := until_stopped(work)):
        raise typer.Exit(130)  # a pipeline must not take a wait that was stopped for one that passed

    if output is not RecordOutput.TABLE:
        write_json_lines([encode_json(record.fields) for record in result.records])
    elif result.passed:
        for line in result.lines:
            render.print_text(line)
    else:
        for number, record in enumerate(result.records[: progress.SHOWN]):
            if number:
                print()
            render.print_answer(explanation.of_root(record.value, time.time()))
            render.print_answer(explanation.of_next_steps(record.value))
    if not result.passed:
        print(end="", flush=True)  # so that the verdict comes last
        say(f"statusflow: {result.lines[0]}")
        raise typer.Exit(1)
