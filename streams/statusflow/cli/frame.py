"""One frame of the live table: the counts, as many roots as fit, worst first, and what is not being watched."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.text import Text

from statusflow.cli import render
from statusflow.model.health import WORST_FIRST, Health
from statusflow.view.entries import Entry
from statusflow.view.printable import printable
from statusflow.view.readings import Json

_WHY_WIDTH = 60
"""With less room than this beside the other columns, the reason goes on lines of its own."""
_WHY_LINES = 2
_PROBLEM_LINES = 4
_INDENT = "    "


@dataclass(frozen=True)
class Frame:
    lines: list[Text]
    top: int
    shown: int
    """Which roots it shows."""


def frame(
    entries: Sequence[Entry], *, top: int, width: int, height: int, now: float, note: str, problems: Sequence[str]
) -> Frame:
    """`entries` are in order, and those from `top` on are shown. No line is wider than `width`."""
    head = _counts(entries, note, width)
    trouble = [
        Text(line, "yellow")
        for problem in problems
        for line in _wrap(printable(f"! {problem}"), width, max(1, _PROBLEM_LINES // len(problems)))
    ]
    if len(trouble) > _PROBLEM_LINES:
        trouble[_PROBLEM_LINES - 1 :] = [Text(f"! and {len(trouble) - _PROBLEM_LINES + 1} more", "yellow")]

    wanted, room = top, max(1, height - len(head) - len(trouble) - 2)
    clusters = len({entry.cluster for entry in entries}) > 1
    start = max(0, min(top, len(entries) - room))
    headings, roots = _table([entry.decode() for entry in entries[start : start + room]], clusters, width, now)
    # Scrolling stops where the last root reaches the bottom.
    top = start
    while top < wanted and len(roots) > 1 and sum(map(len, roots)) > room:
        top, roots = top + 1, roots[1:]
    body: list[Text] = []
    shown = 0
    for lines in roots:
        if body and len(body) + len(lines) > room:
            break
        body += lines[:room]
        shown += 1

    where = f"{top + 1:,}-{top + shown:,} of {len(entries):,}   j/k, space/b, g/G scroll   "
    keys = Text(f"{where if shown < len(entries) else ''}q quits", "dim")
    lines = [*head, *trouble, *([headings] if entries else []), *body, keys]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return Frame(lines[:height], top, shown)


def _counts(entries: Sequence[Entry], note: str, width: int) -> list[Text]:
    counts = Counter(entry.health for entry in entries)
    alive = len(entries) - counts[Health.DELETED]
    parts = [Text(f"{counts[word]:,} {word}", render.STYLES[word]) for word in WORST_FIRST if counts[word]]
    lines = [Text(f"{alive:,} root{'' if alive == 1 else 's'}", "bold")]
    for part in [*parts, *([Text(printable(note), "dim")] if note else [])]:
        if lines[-1].cell_len + 2 + part.cell_len <= width:
            lines[-1] = Text.assemble(lines[-1], "  ", part)
        else:
            lines.append(part)
    return lines


def _table(records: Sequence[Json], clusters: bool, width: int, now: float) -> tuple[Text, list[list[Text]]]:
    """The headings, and the lines of each root."""
    rows = [render.root_cells(record, now, cluster=clusters) for record in records]
    health, kind, name, *_ = (max(map(cell_len, column)) for column in zip(render.ROOT_HEADINGS, *rows, strict=True))
    # Fixed where they can be, so that the columns stand still while the rows change.
    health, kind, age = min(max(health, 11), 26), min(kind, 20), 5
    others = health + kind + age + 6
    beside = width - others - min(name, 32) - 2 >= _WHY_WIDTH
    name = max(8, min(name, width - others - (_WHY_WIDTH + 2 if beside else 0)))
    widths, used = (health, kind, name, age), others + name + 2

    def line(cells: Sequence[str], style: str = "") -> Text:
        fitted = [_fit(cell, size) for cell, size in zip(cells[:-1], widths, strict=True)]
        return Text.assemble((fitted[0], style), "  ", "  ".join(fitted[1:]))

    roots = []
    for record, cells in zip(records, rows, strict=True):
        why = _wrap(cells[-1], width - (used if beside else len(_INDENT)), _WHY_LINES)
        first = line(cells, render.STYLES[record["health"]])
        if beside and why:
            first.append(f"  {why.pop(0)}")
        roots.append([first, *(Text(" " * used + part) if beside else Text(_INDENT + part, "dim") for part in why)])
    headings = line(render.ROOT_HEADINGS).append("  WHY" if beside else "")
    headings.stylize("dim")
    return headings, roots


def _fit(text: str, width: int) -> str:
    """Cut in the middle: names that share a long start differ at the end."""
    if cell_len(text) > width:
        tail = set_cell_size(text[::-1], width // 2)[::-1]
        text = f"{set_cell_size(text, width - width // 2 - 1)}…{tail}"
    return set_cell_size(text, width)


def _wrap(text: str, width: int, limit: int) -> list[str]:
    lines: list[str] = []
    width = max(width, 4)
    while (text := text.strip()) and len(lines) < limit:
        line = chop_cells(text[: 2 * width], width)[0]
        if len(line) < len(text) and len(lines) == limit - 1:
            line = set_cell_size(line, width - 1) + "…"
        elif len(line) < len(text) and " " in line[width // 2 :] and text[len(line)] != " ":
            line = line.rpartition(" ")[0]
        lines.append(line)
        text = text[len(line) :]
    return lines
