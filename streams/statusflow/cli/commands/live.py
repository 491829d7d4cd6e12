import functools
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from statusflow.cli import past, render
from statusflow.cli.commands.collect import AllNamespaces, widened
from statusflow.cli.commands.tail import EventOutput
from statusflow.cli.options import CLUSTERS, ENGINE, output_option, with_settings
from statusflow.cli.text import write_json_lines
from statusflow.kinds.names import names_kind
from statusflow.settings import Settings


@with_settings(*CLUSTERS, *ENGINE, "history_retention", "replace_cluster")
def live(
    settings: Settings,
    output: Annotated[
        EventOutput, output_option(EventOutput, "Show a live table, or JSON Lines. A pipe gets a line per change.")
    ] = EventOutput.TABLE,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also append the watch events to this file, for `replay`.")
    ] = None,
    history: past.KeepHistory = None,
    all_namespaces: AllNamespaces = False,
    everything: render.Everything = False,
) -> None:
    from statusflow import custom_rules
    from statusflow._util.tasks import together
    from statusflow.cli.running import until_stopped
    from statusflow.collector.files.recording import recording
    from statusflow.collector.to_engine import LiveEngine
    from statusflow.sources.from_cluster import run_session

    @functools.cache
    def asked(group: str, kind: str) -> bool:
        return everything or any(names_kind(typed, group, kind) for typed in settings.kinds)

    settings = widened(settings, all_namespaces)
    # The history stores the same records that the screen shows, so with a history they must hold no log lines.
    shown = settings if history else settings.for_a_terminal()
    session = LiveEngine(shown, custom_rules.load(settings.rules), records_lines=settings.logs == "line")
    printer = render.ChangePrinter(asked)

    def print_lines(changes: list[bytes]) -> None:
        for change in changes:
            printer.show(change)

    with ExitStack() as stack:
        write, recorder = stack.enter_context(recording(record)) if record else None, None
        if history:
            from statusflow.history.ingest.recorder import Recorder
            from statusflow.history.storage.database import Database

            database = stack.enter_context(closing(Database.open(history, create=True)))
            recorder = Recorder(database, settings.history_retention)

        async def watch(show: Callable[[list[bytes]], None]) -> None:
            await run_session(session, settings, lambda published: show(published.changes), recorder, write)

        if output is not EventOutput.TABLE:
            until_stopped(watch(write_json_lines))
        elif not sys.stdout.isatty() or os.environ.get("TERM") in ("dumb", "unknown"):
            until_stopped(watch(print_lines))
            render.say_hidden(printer.hidden, "change")
        else:
            from statusflow.cli.terminal.screen import Screen

            with Screen(session, asked) as screen:
                until_stopped(together(watch(lambda changes: None), screen.run()))
