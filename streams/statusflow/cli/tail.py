from enum import StrEnum
from typing import Annotated

import msgspec
import typer

from statusflow.cli import render
from statusflow.cli.options import CONNECTION, with_settings
from statusflow.cli.text import say, write_json_lines
from statusflow.settings import Settings


class Output(StrEnum):
    TABLE = "table"
    CHANGES = "changes"


@with_settings(*CONNECTION)
def tail(
    settings: Settings,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Begin with all that the topic still holds.")
    ] = False,
    output: Annotated[Output, typer.Option("--output", "-o", help="A table, or JSON Lines.")] = Output.TABLE,
    everything: render.Everything = False,
) -> None:
    from contextlib import aclosing

    from statusflow.cli.running import until_stopped
    from statusflow.kafka.changes import follow

    printer = render.ChangePrinter(lambda group, kind: everything)

    def ready() -> None:
        left_out = "" if everything or output is Output.CHANGES else ", without parts and healthy plumbing (see --all)"
        say(f"Following {settings.prefix}.changes{left_out}. Ctrl-C stops.")

    async def show() -> None:
        async with aclosing(follow(settings, from_start=from_start, on_ready=ready)) as events:
            async for event in events:
                if output is Output.CHANGES:
                    write_json_lines([event])
                else:
                    printer.show(msgspec.json.decode(event))

    until_stopped(show())
    render.say_hidden(printer.hidden, "change")
