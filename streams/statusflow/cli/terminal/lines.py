"""Roots as styled text. Whatever a cluster wrote is made printable, and is never read as markup."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from rich.table import Table
from rich.text import Text

from statusflow.cli import render
from statusflow.cli.answers import explanation
from statusflow.cli.answers.rows import ROOT_HEADINGS, root_cells
from statusflow.model import wire
from statusflow.model.health import WORST_FIRST, Health
from statusflow.records.entries import Entry
from statusflow.records.text import next_steps, wording
from statusflow.records.text.printable import printable


def counts(roots: Sequence[Entry], note: str) -> Text:
    found = Counter(root.health for root in roots)
    total = Text(wording.counted(len(roots) - found[Health.DELETED], "root"), "bold")
    each = (Text(f"{found[health]:,} {health}", render.STYLES[health]) for health in WORST_FIRST if found[health])
    return Text("  ").join([total, *each, Text(printable(note), "dim")])


@dataclass(frozen=True)
class ColumnLayout:
    """The widths of the columns.

    They depend on all roots, not only the visible ones, so scrolling does not change them.
    """

    widths: tuple[int, int, int, int] = (11, 4, 4, 5)
    with_cluster: bool = False

    @classmethod
    def of(cls, roots: Sequence[Entry], width: int) -> "ColumnLayout":
        with_cluster = len({root.cluster for root in roots}) > 1
        kind = max(map(len, {root.kind for root in roots}), default=0)
        paths = (len(root.namespace) + len(root.name) + with_cluster * (len(root.cluster) + 1) + 1 for root in roots)
        name = min(max(paths, default=0), width // 3)
        return cls((11, max(4, min(kind, width // 5)), max(4, name), 5), with_cluster)

    def headings(self) -> Text:
        return self._line(ROOT_HEADINGS)

    def row(self, record: wire.Snapshot, now: float) -> Text:
        """The reason comes first, since a narrow terminal has room for little else. The pane has the rest."""
        _, kind, name, age, _ = root_cells(record, now, cluster=self.with_cluster)
        first, flags = record.causes[0] if record.causes else wording.marked_crash(record), wording.flags_of(record)
        why = first.reason if first else wording.why_of(record)
        why = wording.sentence(f"{why} ({', '.join(flags)})" if flags else why, first.message if first else "")
        return self._line([record.health.value, kind, name, age, printable(why)], render.STYLES[record.health])

    def _line(self, cells: Sequence[str], style: str = "") -> Text:
        health, *others = map(_fitted, cells, self.widths)
        return Text.assemble((health, style), "  ", "  ".join([*others, cells[-1]]), no_wrap=True)


def _fitted(text: str, width: int) -> str:
    """Shortens the text in the middle, because names that share a long start differ at the end."""
    if cell_len(text) > width:
        tail = set_cell_size(text[::-1], width // 2)[::-1]
        text = f"{set_cell_size(text, width - width // 2 - 1)}…{tail}"
    return set_cell_size(text, width)


def why(record: wire.Record, now: float) -> Table:
    """What `statusflow why` says."""
    parts = {
        **{label: [text] for label, text in explanation.facts(record, now).items() if text},
        "Next": next_steps.commands(record),
        "Also": list(map(wording.cause_text, record.causes[1:])),
        "History": ["  ".join(row) for row in reversed(explanation.past_rows(record))],
    }
    table = Table.grid(padding=(0, 1))
    table.title, table.title_justify = Text(printable(explanation.headline(record)), "bold"), "left"
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold", ratio=1)
    table.expand = True
    for label, texts in parts.items():
        if texts:
            table.add_row(f"{label}:", Text("\n".join(map(printable, texts))))
    return table
