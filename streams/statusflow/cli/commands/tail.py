from enum import StrEnum
from typing import Annotated

import typer

from statusflow.cli import past, render
from statusflow.cli.options import CONNECTION, output_option, with_settings
from statusflow.cli.text import say, write_json_lines
from statusflow.settings import Settings


class EventOutput(StrEnum):
    TABLE = "table"
    CHANGES = "changes"
    JSON = "json"


OutputOption = Annotated[EventOutput, output_option(EventOutput, "Print text, or JSON Lines with json or changes.")]


@with_settings(*CONNECTION)
def tail(
    settings: Settings,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Start at the oldest change that Kafka still has.")
    ] = False,
    since: past.Since = None,
    output: OutputOption = EventOutput.TABLE,
    everything: render.Everything = False,
) -> None:
    from contextlib import aclosing

    from statusflow.cli.running import until_stopped
    from statusflow.kafka.changes import earlier, follow

    printer = render.ChangePrinter(lambda group, kind: everything, dated=since is not None)

    def ready() -> None:
        hides = "" if everything or output is not EventOutput.TABLE else " Minor changes are hidden without --all."
        say(f"Following {settings.prefix}.changes.{hides} Ctrl-C stops.")

    def show(event: bytes) -> None:
        if output is EventOutput.TABLE:
            printer.show(event)
        else:
            write_json_lines([event])

    async def read() -> None:
        starts = None if since is None else await earlier(settings, show, since=since)
        async with aclosing(follow(settings, from_start=from_start, starts=starts, on_ready=ready)) as events:
            async for event in events:
                show(event)

    until_stopped(read())
    render.say_hidden(printer.hidden, "change")
