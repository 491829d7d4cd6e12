"""Prints changes and records for people. On a terminal they are coloured and fitted, and in a pipe they are plain."""

import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from statusflow.cli.text import say
from statusflow.model import event_types, wire
from statusflow.records import events, overview
from statusflow.records.text import wording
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
# These say nothing of the health, and a crash must not be green.
_EVENT_STYLES = {event_types.SPEC_CHANGED: "bold", event_types.CONTAINER_FAILED: "red"}
_LAST_COLUMN = 50
"""With less room than this on a terminal, a table's last column goes below each row."""

log = logging.getLogger(__name__)

Everything = Annotated[
    bool, typer.Option("--all", help="Also show parts and healthy plumbing. JSON Lines always hold them.")
]
Asked = Callable[[str, str], bool]
"""Whether the user asked for the parts and the healthy plumbing of this group and kind."""


def say_hidden(count: int, noun: str) -> None:
    if count:
        say(f"{wording.counted(count, noun)} hidden (parts and healthy plumbing); use --all to see everything.")


class ChangePrinter:
    """A line for each event as it comes. On a terminal the cause has a line of its own, to fit 100 columns."""

    def __init__(self, asked: Asked = lambda group, kind: False, *, dated: bool = False) -> None:
        """With `dated`, a line names each new day on a terminal, where the events show only the time of day."""
        self.hidden = 0
        self._day = "" if dated else None
        self._asked = asked
        self._console = None
        if sys.stdout.isatty():
            from rich.console import Console  # slow to import, and a pipe does not need it

            self._console = Console(highlight=False)

    def show(self, json: bytes) -> None:
        if not (event := events.decode(json)):
            log.warning("skipped a message that is no statusflow event")
            return
        data, resource = event.data, event.data.resource
        if _is_minor(event) and not self._asked(resource.group, resource.kind):
            self.hidden += 1
            return
        who = printable(wording.title_of(resource)).ljust(34)
        what, why = printable(wording.what_happened(event)), printable(wording.detail_of(event))
        if not self._console:
            print(f"{event.time[:19]}Z  {who} {what}  {why}".rstrip(), flush=True)
            return
        from rich.padding import Padding
        from rich.text import Text

        if self._day not in (None, event.time[:10]):
            self._day = event.time[:10]
            self._console.print(Text(printable(f"{self._day}, in UTC"), "bold"))
        clock = (f"{event.time[11:19]}  ", "dim")
        style = _EVENT_STYLES.get(event.type) or STYLES.get(data.health, "")
        self._console.print(Text.assemble(clock, f"{who} ", (what, style)))
        if why:
            shown = Text(why)
            shown.truncate(2 * self._console.width - 40, overflow="ellipsis")
            self._console.print(Padding(shown, (0, 0, 0, 12), expand=False))


def _is_minor(event: events.Event) -> bool:
    resource, previous = event.data.resource, event.previous
    return overview.is_minor(
        resource.group,
        resource.kind,
        event.data.health,
        is_part=bool(resource.part_of),
        previous_health=previous.health if previous else None,
    )


ROOT_HEADINGS = ("HEALTH", "KIND", "NAME", "FOR", "WHY")


def root_cells(record: wire.Snapshot, now: float, *, cluster: bool = False) -> list[str]:
    resource = record.resource
    cells = [wording.state_of(record), resource.kind, wording.name_of(resource, cluster=cluster)]
    return [printable(cell) for cell in (*cells, wording.health_age(record, now), wording.flagged_why(record))]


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


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    if not sys.stdout.isatty():
        for row in (headings, *rows):
            print("  ".join([*map(str.ljust, row[:-1], widths), row[-1]]).rstrip())
        return
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    console = Console(highlight=False)
    if console.width - sum(widths[:-1]) - len(widths) >= min(widths[-1], _LAST_COLUMN):
        console.print(_rich_table(headings, rows))
        return
    console.print(Text("  ".join(map(str.ljust, headings[:-1], widths)).rstrip(), "dim"))
    for row in rows:
        cells = map(Text, map(str.ljust, row[:-1], widths), _styles(headings, row))
        console.print(Text("  ").join(cells))
        if row[-1]:
            console.print(Padding(Text(row[-1]), (0, 0, 0, 4), expand=False))
