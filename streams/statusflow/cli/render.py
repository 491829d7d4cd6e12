"""Changes and records for people: coloured and fitted on a terminal, plain and whole in a pipe."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from statusflow.cli.text import printable
from statusflow.model import event_types
from statusflow.model.times import parse_time

if TYPE_CHECKING:
    from rich.table import Table

Json = Mapping[str, Any]
"""A message as it is on the wire."""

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


def name_of(resource: Json, *, cluster: bool = False) -> str:
    path = (resource["cluster"] if cluster else "", resource["namespace"], resource["name"])
    return "/".join(filter(None, path))


def own_word(state: Json) -> str:
    """The system's status, where that adds to the health. One that is itself a health would only contradict it."""
    status = str(state["status"])
    return "" if status.capitalize() in STYLES else status


def state_of(state: Json) -> str:
    word = own_word(state)
    return f"{state['health']} ({word})" if word else str(state["health"])


def cause_text(cause: Json) -> str:
    container = f" [{cause['container']}]" if cause.get("container") else ""
    return f"{cause['kind']} {cause['name']}{container}: {_sentence(cause['reason'], cause['message'])}"


def why_of(record: Json) -> str:
    """The most telling cause, else the system's own reason."""
    if causes := record["causes"]:
        return cause_text(causes[0]) + (f" (+{len(causes) - 1} more)" if len(causes) > 1 else "")
    if record["health"] in ("Healthy", "Succeeded", "Deleted"):
        return ""
    if record["reason"] == record["health"] and not record["message"]:
        return ""
    return _sentence(record["reason"], record["message"].strip(" |"))


def _sentence(reason: str, message: str) -> str:
    return f"{reason}: {message}" if reason and message else reason or message


def duration(seconds: float) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "m")):
        if seconds >= 2 * size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, int(seconds))}s"


def age(time: str, now: float) -> str:
    return duration(now - (parse_time(time) or now))


def what_happened(event: Json) -> str:
    data = event["data"]
    match event["type"]:
        case event_types.MILESTONE:
            return f"{data['milestone']}: {data['revision']} at {data['percent']}%"
        case event_types.STUCK:
            return f"stuck: {state_of(data)} for {duration(data['seconds'])}"
        case event_types.FLAPPING:
            return f"flapping: Degraded {data['count']} times"
    previous, after = data.get("previous"), state_of(data)
    if not previous:
        return after
    if previous["health"] != data["health"]:
        return f"{previous['health']} -> {after}"
    if own_word(previous) and own_word(data) and previous["status"] != data["status"]:
        return f"{data['health']} ({previous['status']} -> {data['status']})"
    return f"still {after}"


class ChangePrinter:
    """A line for each event as it comes. On a terminal the cause has a line of its own, to fit 100 columns."""

    def __init__(self) -> None:
        self._console = None
        if sys.stdout.isatty():
            from rich.console import Console  # slow to import, and a pipe does not need it

            self._console = Console(highlight=False)

    def show(self, event: Json) -> None:
        data, resource = event["data"], event["data"]["resource"]
        name = name_of(resource, cluster=resource["cluster"] != "default")
        who = printable(f"{resource['kind']} {name}").ljust(34)
        what, why = printable(what_happened(event)), printable(why_of(data))
        if not self._console:
            print(f"{event['time'][:19]}Z  {who} {what}  {why}".rstrip(), flush=True)
            return
        from rich.padding import Padding
        from rich.text import Text

        clock = (f"{event['time'][11:19]}  ", "dim")
        self._console.print(Text.assemble(clock, f"{who} ", (what, STYLES.get(data["health"], ""))))
        if why:
            shown = Text(why)
            shown.truncate(2 * self._console.width - 40, overflow="ellipsis")
            self._console.print(Padding(shown, (0, 0, 0, 12), expand=False))


def record_rows(records: Sequence[Json], now: float | None) -> tuple[list[str], list[list[str]]]:
    """Headings and cells. Without `now`, as for a recording, there is no age to show."""
    clusters = len({record["resource"]["cluster"] for record in records}) > 1
    headings = ["KIND", "NAME", "STATUS", "HEALTH", *(["FOR"] if now else []), "WHY"]
    rows = []
    for record in records:
        flags = "".join(f"({flag}) " for flag in ("stuck", "flapping", "truncated") if record[flag])
        since = [age(record["since"], now)] if now else []
        resource = record["resource"]
        cells = [resource["kind"], name_of(resource, cluster=clusters), record["status"], record["health"]]
        rows.append([printable(cell) for cell in (*cells, *since, flags + why_of(record))])
    return headings, rows


def rich_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> "Table":
    """The last column takes what width is left."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, padding=(0, 1), collapse_padding=True, expand=True, header_style="dim")
    for heading in headings[:-1]:
        table.add_column(heading, overflow="fold", max_width=32)
    table.add_column(headings[-1], overflow="fold", ratio=1, width=20)
    for row in rows:
        styles = (STYLES.get(cell, "") if name == "HEALTH" else "" for name, cell in zip(headings, row, strict=True))
        table.add_row(*map(Text, row, styles))
    return table


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if sys.stdout.isatty():
        from rich.console import Console

        Console().print(rich_table(headings, rows))
        return
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, *rows):
        print("  ".join([*map(str.ljust, row[:-1], widths), row[-1]]).rstrip())
