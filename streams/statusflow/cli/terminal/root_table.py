"""The table of roots. Textual's own table holds a cell for each value, while this one draws only the visible rows."""

import time
from collections.abc import Sequence

from rich.text import Text
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from statusflow.cli.terminal.lines import ColumnLayout
from statusflow.records.entries import Entry


class RootTable(ScrollView, can_focus=True):
    BINDINGS = [
        Binding("j,down", "step(1)", show=False),
        Binding("k,up", "step(-1)", show=False),
        Binding("space,pagedown", "page(1)", show=False),
        Binding("b,pageup", "page(-1)", show=False),
        Binding("g,home", "first", show=False),
        Binding("G,end", "last", show=False),
    ]

    class Moved(Message):
        """Another root is chosen."""

    def __init__(self) -> None:
        super().__init__()
        self.roots: Sequence[Entry] = ()
        self.columns = ColumnLayout()
        self._cursor = 0
        self._chosen_id: str | None = None
        """Once a key has chosen a root, the cursor follows it. Until then it rests on the worst."""

    @property
    def chosen(self) -> Entry | None:
        return self.roots[self._cursor] if self.roots else None

    def show(self, roots: Sequence[Entry], width: int) -> None:
        self.roots, self.columns = roots, ColumnLayout.of(roots, width)
        self.virtual_size = Size(0, len(roots))
        place = next((n for n, root in enumerate(roots) if root.id == self._chosen_id), None)
        self._put_cursor(self._cursor if place is None else place)

    def start_over(self) -> None:
        self._chosen_id, self._cursor = None, 0

    def visible_rows(self) -> list[Text]:
        top, now = self.scroll_offset.y, time.time()
        return [self.columns.row(root.snapshot(), now) for root in self.roots[top : top + self.size.height]]

    def render_line(self, y: int) -> Strip:
        number, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        if number >= len(self.roots):
            return Strip.blank(width, self.rich_style)
        line = self.columns.row(self.roots[number].snapshot(), time.time())
        line.truncate(width, overflow="ellipsis", pad=True)
        if number == self._cursor:
            line.stylize("reverse")
        return Strip(line.render(self.app.console)).apply_style(self.rich_style)

    def action_step(self, rows: int) -> None:
        self._put_cursor(self._cursor + rows)
        self._chosen_id = self.chosen.id if self.chosen else None
        self.post_message(self.Moved())

    def action_page(self, pages: int) -> None:
        self.action_step(pages * self.size.height)

    def action_first(self) -> None:
        self.action_step(-len(self.roots))
        self.start_over()

    def action_last(self) -> None:
        self.action_step(len(self.roots))

    def _put_cursor(self, number: int) -> None:
        self._cursor = max(0, min(number, len(self.roots) - 1))
        self.scroll_to_region(Region(0, self._cursor, 1, 1), animate=False, immediate=True, force=True)
        self.refresh()
