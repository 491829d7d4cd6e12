"""The `statusflow` command.

Only the module of the command that is called is imported, and it imports Kafka, Faust and other heavy libraries inside
its function. So `--help` and `replay` start quickly.
"""

import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated

import typer

from statusflow._util import garbage
from statusflow.cli.help import Command, CommandGroup
from statusflow.cli.text import report
from statusflow.errors import StatusflowError
from statusflow.release import VERSION

app = typer.Typer(
    cls=CommandGroup,
    rich_markup_mode=None,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would show local variables, which may hold secrets
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

COMMANDS = {
    "Try it": {
        "demo": "Run Kafka, a worker and the status page on this machine, and play some invented outages.",
        "live": "Watch clusters and show their status as it changes. It needs no Kafka.",
        "replay": "Show the changes in a file of recorded events. It needs no Kafka and no cluster.",
    },
    "Run it": {
        "run": "Run a worker. Start more to scale out. Metrics and probes are on port 6066.",
        "collect": "Watch clusters or Cloudpods, and send their events to Kafka. Metrics and probes are on port 6067.",
        "feed": "Send events from files to Kafka. It drops the fields that are not needed, and masks credentials.",
        "topics": "Create the topics that are missing, and check the others.",
        "doctor": "Check a set-up from end to end, and say how to fix each problem.",
        "repartition": "Change the number of partitions of the workers' table. Stop the workers first.",
        "retire": "Report all objects of a cluster as deleted, after the cluster has been shut down permanently.",
        "broker": "Run a local Apache Kafka for development. It needs Java 17+, and KAFKA_HOME or Maven.",
    },
    "Read the results": {
        "tail": "Print each change as it arrives in Kafka, without duplicates.",
        "get": "List workloads with their health, worst first.",
        "why": "Explain a workload, a Pod or a Node: its cause, its recent past, and what to run next.",
        "incidents": "List what is broken, with one entry for each cause. It also shows past incidents.",
        "wait": "Wait until a workload or a whole release is healthy. If it fails, print the cause and exit with 1.",
        "notify": "Notify each team of its incidents. Metrics and probes are on port 6068.",
        "serve": "Serve the status page and a read-only HTTP API, by default on port 8080.",
        "mcp": "Serve why, get, incidents, history and report to a coding agent, as read-only MCP tools.",
    },
    "Look back": {
        "history": "List past events in time order, for one workload or for all.",
        "report": "Sum up availability, incidents, causes and lost GPU-hours, by team or by another group.",
        "backup": "Copy the history into one file. This is safe while the history is being written.",
        "restore": "Fill a new history from a backup.",
    },
    "Extend it": {
        "rules": "Check your own rules, and see what they would change.",
    },
}


def add_commands(called: str | None) -> None:
    """Registers all commands, but imports only the one that is called. The others need only appear in --help."""
    for panel, summaries in COMMANDS.items():
        for name, summary in summaries.items():
            command = import_command(name) if name == called else lambda: None
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, help=summary, rich_help_panel=panel)
            else:
                app.command(name, cls=Command, help=summary, rich_help_panel=panel)(command)


def import_command(name: str) -> Callable[..., None]:
    """A command is a function, or a group of subcommands, that has the name of its module."""
    command: Callable[..., None] = getattr(import_module(f"statusflow.cli.commands.{name}"), name)
    return command


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"statusflow {VERSION}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """statusflow tells you what broke in a cluster, why it broke, and what changed before it.

    Some messages use the word "root". A root is an object whose health statusflow reports, such as a Deployment, a
    training job or a Node. A Pod that has an owner is reported under that owner.
    """


def _typed() -> list[str]:
    """Returns the arguments. A shell that asks for completions passes them in a variable."""
    if "_STATUSFLOW_COMPLETE" in os.environ:
        return (os.environ.get("_TYPER_COMPLETE_ARGS") or os.environ.get("COMP_WORDS", "")).split()[1:]
    return sys.argv[1:]


def main(name: str = "statusflow") -> None:
    # Names from a cluster must not crash a terminal that cannot show them.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    garbage.collect_seldom()
    add_commands(next((word for word in _typed() if not word.startswith("-")), None))
    try:
        try:
            app(prog_name=name)
        finally:
            sys.stdout.flush()
    except StatusflowError as error:
        sys.exit(report(error))
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
