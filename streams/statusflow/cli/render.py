"""Prints answers, changes and tables. On a terminal they are coloured and fitted, and in a pipe they are plain."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from statusflow.cli.answers import blocks
from statusflow.cli.answers.rows import Asked, ChangeFilter, change_cells, change_line, hidden
from statusflow.cli.text import say, write_json_lines
from statusflow.model import event_types
from statusflow.records.events import Event
from statusflow.records.text.printable import printable

if TYPE_CHECKING:
    from rich.table import Table

STYLES = {
    "Healthy": "green",
    "Progressing": "yellow",
    "Degraded": "bold red",
    "Suspended": "blue",
    "Succeeded": "cyan",
    "Failed": "bold magenta",
    "Unknown": "magenta",
    "Deleted": "dim",
}
# These events are not coloured by health, because a crash of a Healthy workload must not be green.
_EVENT_STYLES = {event_types.SPEC_CHANGED: "bold", event_types.CONTAINER_FAILED: "red"}
_LAST_COLUMN = 50
"""With less room than this on a terminal, a table's last column goes below each row."""
_SUMMARY = 190
"""On a terminal, the last column of a summary is shortened to this."""

Everything = Annotated[
    bool,
    typer.Option("--all", help="Also show parts of other workloads, and healthy objects such as Services and Nodes."),
]


def print_answer(answer: Iterable[blocks.Block]) -> None:
    """Prints each block as it comes. Remarks go to standard error, apart from the data."""
    changes: ChangePrinter | None = None
    for block in answer:
        match block:
            case blocks.Paragraph(text, label):
                print_text(text, label)
            case blocks.ShellCommand(text):
                print(f"  {printable(text)}")
            case blocks.Table():
                shortens = block.is_summary and sys.stdout.isatty()
                print_table(_printable_row(block.headings), [_printable_row(row, shortens) for row in block.rows])
            case blocks.Change(event):
                changes = changes or ChangePrinter(dated=True)
                changes.print(event)
            case blocks.JsonLines(lines):
                write_json_lines(lines)
            case blocks.Remark(text):
                sys.stdout.flush()  # so that the remark comes after the data
                say(text)


def _printable_row(row: Sequence[str], shortens: bool = False) -> list[str]:
    *cells, last = map(printable, row)
    return [*cells, textwrap.shorten(last, _SUMMARY, placeholder="...") if shortens else last]


def print_text(text: str, label: str = "") -> None:
    if sys.stdout.isatty():
        width, indent = max(40, shutil.get_terminal_size().columns), " " * len(label)
        print(
            textwrap.fill(
                printable(text), width, initial_indent=label, subsequent_indent=indent, break_on_hyphens=False
            )
        )
    else:
        print(label + printable(text))


def say_hidden(count: int, noun: str) -> None:
    print_answer(hidden(count, noun))


class ChangePrinter:
    """Prints a line for each event. On a terminal the cause has a line of its own, to fit 100 columns."""

    def __init__(self, asked: Asked = lambda group, kind: False, *, dated: bool = False) -> None:
        """With `dated`, a line names each new day on a terminal, where the events show only the time of day."""
        self._day = "" if dated else None
        self._filter = ChangeFilter(asked)
        self._console = None
        if sys.stdout.isatty():
            from rich.console import Console  # slow to import, and a pipe does not need it

            self._console = Console(highlight=False)

    @property
    def hidden(self) -> int:
        return self._filter.hidden

    def show(self, json: bytes) -> None:
        if event := self._filter.shown(json):
            self.print(event)

    def print(self, event: Event) -> None:
        if not self._console:
            print(change_line(event), flush=True)
            return
        from rich.padding import Padding
        from rich.text import Text

        who, what, why = change_cells(event)
        if self._day not in (None, event.time[:10]):
            self._day = event.time[:10]
            self._console.print(Text(printable(f"{self._day}, in UTC"), "bold"))
        clock = (f"{event.time[11:19]}  ", "dim")
        style = _EVENT_STYLES.get(event.type) or STYLES.get(event.data.health, "")
        self._console.print(Text.assemble(clock, f"{who} ", (what, style)))
        if why:
            shown = Text(why)
            shown.truncate(2 * self._console.width - 40, overflow="ellipsis")
            self._console.print(Padding(shown, (0, 0, 0, 12), expand=False))


def _rich_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> "Table":
    """The last column takes what width is left."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, padding=(0, 1), collapse_padding=True, expand=True, header_style="dim")
    for heading in headings[:-1]:
        table.add_column(heading, overflow="fold", max_width=32)
    table.add_column(headings[-1], overflow="fold", ratio=1, width=20)
    for row in rows:
        table.add_row(*map(Text, row, _styles(headings, row)))
    return table


def _styles(headings: Sequence[str], row: Sequence[str]) -> list[str]:
    cells = zip(headings, row, strict=True)
    return [STYLES.get(cell.partition(" ")[0], "") if name == "HEALTH" else "" for name, cell in cells]


def plain_table(headings: Sequence[str], rows: Sequence[Sequence[str]], widest: int = sys.maxsize) -> Iterator[str]:
    """A cell that is longer than `widest` does not widen its column in the other rows."""
    widths = [min(width, widest) for width in _widths(headings, rows)]
    return ("  ".join([*map(str.ljust, row[:-1], widths), row[-1]]).rstrip() for row in (headings, *rows))


def _widths(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(len, column)) for column in zip(headings, *rows, strict=True)]


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if not sys.stdout.isatty():
        for line in plain_table(headings, rows):
            print(line)
        return
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    console, widths = Console(highlight=False), _widths(headings, rows)
    if console.width - sum(widths[:-1]) - len(widths) >= min(widths[-1], _LAST_COLUMN):
        console.print(_rich_table(headings, rows))
        return
    console.print(Text("  ".join(map(str.ljust, headings[:-1], widths)).rstrip(), "dim"))
    for row in rows:
        cells = map(Text, map(str.ljust, row[:-1], widths), _styles(headings, row))
        console.print(Text("  ").join(cells))
        if row[-1]:
            console.print(Padding(Text(row[-1]), (0, 0, 0, 4), expand=False))
