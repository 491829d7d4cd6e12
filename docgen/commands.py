"""Writes the manual's list of commands from the texts of --help."""

import textwrap
from collections.abc import Iterator
from typing import Any

import typer

from statusflow.cli.help import Rows, sections_of
from statusflow.cli.main import COMMANDS, import_command

PAGE = "reference/commands.md"

_HEAD = """\
# Commands

This page lists each command with its arguments and its own options. `./dev docs` writes it from the source. Most
commands also have flags for [settings](settings.md), such as `--direct`, `--kubeconfig` and `--bootstrap-servers`.
`statusflow COMMAND --help` shows all the flags of one command.

- Data goes to standard output. Logs and remarks go to standard error.
- The exit code is 0 for success, 1 if the work failed or input was rejected, and 2 for a mistake in the command line.
- `get`, `why`, `incidents`, `wait`, `notify`, `serve` and `mcp` read Kafka, or
  [a cluster](../concepts/with-or-without-kafka.md) if you add `--direct`.
- `statusflow --install-completion` sets up completion for your shell. `--show-completion` prints the script instead.
"""
_FILTERS = """\
## Filters

You can repeat a filter that takes a value, except `--search`. [Filtering](answers.md#filtering) has examples.
"""


def text() -> str:
    parts, filters = [_HEAD], {}
    for group, summaries in COMMANDS.items():
        parts.append(f"## {group}\n")
        for name, summary, command in _commands(summaries):
            sections = sections_of(command.params)
            parts += _entry(name, summary, sections)
            filters.update(sections.get("Filters", ()))
    return "\n".join([*parts, _FILTERS, _table("Filter", list(filters.items()))])


def _commands(summaries: dict[str, str]) -> Iterator[tuple[str, str, Any]]:
    """Gives the subcommands in place of a group."""
    for name, summary in summaries.items():
        found = import_command(name)
        if isinstance(found, typer.Typer):
            for subcommand, command in typer.main.get_group(found).commands.items():
                yield f"{name} {subcommand}", command.help, command
        else:
            app = typer.Typer(add_completion=False)
            app.command()(found)
            yield name, summary, typer.main.get_command(app)


def _entry(name: str, summary: str, sections: dict[str, Rows]) -> Iterator[str]:
    arguments, options = sections.get("Arguments", []), sections.get("Options", [])
    usage = " ".join(["statusflow", name, *(term for term, _ in arguments), "[OPTIONS]"])
    yield f"### `{name}`\n\n{summary}\n\n```text\n{usage}\n```\n"
    if arguments or options:
        yield _table("Argument or option", [*arguments, *options])
    if filters := sections.get("Filters"):
        flags = (next(word for word in term.replace(",", "").split() if word.startswith("--")) for term, _ in filters)
        sentence = f"It takes these [filters](#filters): {', '.join(f'`{flag}`' for flag in flags)}."
        yield textwrap.fill(sentence, 120, break_on_hyphens=False) + "\n"


def _table(heading: str, rows: Rows) -> str:
    # GitHub and MkDocs disagree on how to escape a bar inside code in a table.
    lines = (f"| `{term.replace('|', '`, `')}` | {help} |\n" for term, help in rows)
    return f"| {heading} | Meaning |\n|---|---|\n{''.join(lines)}"
