"""The `statusflow` command.

A command's module imports Kafka, Faust and other heavy libraries inside its function, so that `--help` and `replay`
start quickly.
"""

import os
import sys
from typing import Annotated

import typer

from statusflow.cli import broker, collect, demo, feed, get, live, replay, rules, run, serve, tail, topics, why
from statusflow.cli.text import report
from statusflow.errors import StatusflowError
from statusflow.release import VERSION

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would show local variables, which may hold secrets
    context_settings={"help_option_names": ["-h", "--help"]},
)

for panel, commands in {
    "Try it": (demo.demo, live.live, replay.replay),
    "Run it": (run.run, collect.collect, feed.feed, topics.topics, broker.broker),
    "Read the results": (tail.tail, get.get, why.why, serve.serve),
}.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(rules.rules, name="rules", rich_help_panel="Extend it")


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
