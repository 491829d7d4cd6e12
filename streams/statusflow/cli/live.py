import functools
import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from statusflow.cli import render
from statusflow.cli.collect import AllNamespaces, widened
from statusflow.cli.options import CLUSTERS, ENGINE, with_settings
from statusflow.cli.tail import Output
from statusflow.cli.text import write_json_lines
from statusflow.resolvers.kind_names import names_kind
from statusflow.settings import Settings


@with_settings(*CLUSTERS, *ENGINE)
def live(
    settings: Settings,
    output: Annotated[
        Output, typer.Option("--output", "-o", help="A live table (in a pipe, a line per change), or JSON Lines.")
    ] = Output.TABLE,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also append the watch events to this file, for `replay`.")
    ] = None,
    all_namespaces: AllNamespaces = False,
    everything: render.Everything = False,
) -> None:
    from statusflow import rules
    from statusflow.cli.running import until_stopped
    from statusflow.sources.live import Live
    from statusflow.sources.recording import recording
    from statusflow.tasks import together

    @functools.cache
    def asked(group: str, kind: str) -> bool:
        return everything or any(names_kind(typed, group, kind) for typed in settings.kinds)

    session = Live(widened(settings, all_namespaces), rules.load(settings.rules))
    printer = render.ChangePrinter(asked)

    def print_lines(changes: list[bytes]) -> None:
        for change in changes:
            printer.show(msgspec.json.decode(change))

    with recording(record) if record else nullcontext() as write:
        if output is Output.CHANGES:
            until_stopped(session.run(write_json_lines, write))
        elif not sys.stdout.isatty() or os.environ.get("TERM") in ("dumb", "unknown"):
            until_stopped(session.run(print_lines, write))
            render.say_hidden(printer.hidden, "change")
        else:
            from statusflow.cli.screen import Screen

            with Screen(session, asked) as screen:
                until_stopped(together(session.run(lambda changes: None, write), screen.run()))
