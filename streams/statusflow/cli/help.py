"""Formats --help. Typer's own format shows Python types, and its boxes leave only a third of each line for text."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

Rows = list[tuple[str, str]]


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(_term(one) for one in self.params if _is_argument(one)), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write(formatter, sections_of(self.get_params(ctx)))


class CommandGroup(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: defaultdict[str, Rows] = defaultdict(list)
        for name, command in self.commands.items():
            sections[_heading(command, "Commands")].append((name, command.help or ""))
        _write(formatter, sections | sections_of(self.get_params(ctx)))


def sections_of(parameters: list[Any]) -> dict[str, Rows]:
    """Returns the term and the help text of each parameter, under their headings."""
    sections: defaultdict[str, Rows] = defaultdict(list)
    for one in parameters:
        if one.help:
            heading = "Arguments" if _is_argument(one) else _heading(one, "Options")
            sections[heading].append((_term(one), one.help))
    return sections


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _heading(of: Any, usual: str) -> str:
    return of.rich_help_panel if isinstance(of.rich_help_panel, str) else usual


def _term(parameter: Any) -> str:
    if _is_argument(parameter):
        return str(parameter.metavar)
    flags = ", ".join(sorted([*parameter.opts, *parameter.secondary_opts], key=len))
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or 'TEXT'}"


def _write(formatter: Any, sections: dict[str, Rows]) -> None:
    for heading, rows in sections.items():
        with formatter.section(heading):
            formatter.write_dl(rows)
