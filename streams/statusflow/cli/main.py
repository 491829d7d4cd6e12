"""The `statusflow` command.

A command's module imports Kafka, Faust and other heavy libraries inside its function, so that `--help` and `replay`
start quickly.
"""

import os
import sys
from importlib import import_module, util
from typing import Annotated

import typer

from statusflow.cli.text import report
from statusflow.errors import StatusflowError
from statusflow.release import VERSION

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would show local variables, which may hold secrets
    context_settings={"help_option_names": ["-h", "--help"]},
)

for panel, names in {
    "Try it": ("demo", "live", "replay"),
    "Run it": ("run", "collect", "feed", "topics", "broker"),
    "Read the results": ("tail", "get", "why", "serve"),
    "Extend it": ("rules",),
}.items():
    for name in names:
        if util.find_spec(f"statusflow.cli.{name}"):
            command = getattr(import_module(f"statusflow.cli.{name}"), name)
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=panel)
            else:
                app.command(rich_help_panel=panel)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"statusflow {VERSION}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the release.")] = False,
) -> None:
    """Turn resource-watch events into status changes: what changed, from what, and which Pod is to blame."""


def main() -> None:
    # Names from a cluster must not crash a terminal that cannot show them.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            app(prog_name="statusflow")
        finally:
            sys.stdout.flush()
    except StatusflowError as error:
        sys.exit(report(error))
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
