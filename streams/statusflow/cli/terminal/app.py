"""The screen and its keys."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.text import Text
from rich.traceback import Traceback
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Footer, Input, Static

from statusflow.cli.answers.rows import Asked
from statusflow.cli.terminal import lines
from statusflow.cli.terminal.root_table import RootTable
from statusflow.model.health import WORST_FIRST, Health
from statusflow.model.times import format_time
from statusflow.records.entries import Entry
from statusflow.records.filters import Filter
from statusflow.records.text.printable import printable

FRAME_SECONDS = 0.5
DELETED_SECONDS = 60
"""How long a deleted root stays in the table."""
MAX_SEARCH_LENGTH = 200


@dataclass(frozen=True)
class Frame:
    """What there is to show at one moment."""

    roots: Sequence[Entry]
    problems: Sequence[str] = ()
    is_listing: bool = False


class LiveApp(App[None]):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "RootTable"
    CSS = """
    #problems { max-height: 4; color: ansi_yellow; }
    #headings { height: 1; text-style: dim; }
    RootTable { height: 1fr; overflow-x: hidden; scrollbar-size-vertical: 1; }
    #pane { height: 45%; border-top: solid ansi_bright_black; scrollbar-size-vertical: 1; }
    #pane:focus { border-top: heavy ansi_blue; }
    """
    BINDINGS = [
        Binding("slash", "search", "search", priority=True),  # else letters that follow at once would be lost
        Binding("h", "health", "health"),
        Binding("w,enter", "why", "why"),
        Binding("a", "all", "all"),
        Binding("escape", "clear", "clear"),
        Binding("q", "quit", "quit"),
        Binding("ctrl+z", "suspend_process", show=False, priority=True),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(self, look: Callable[[], Frame], asked: Asked) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"  # the terminal's own colours
        self.last_frame: list[Text] = []
        self._look, self._asked = look, asked
        self._shows_all = False
        self._health: Health | None = None
        self._healths: list[Health] = []
        self._counts, self._problems, self._headings = Static(), Static(id="problems"), Static(id="headings")
        self._table, self._why = RootTable(), Static(id="why")
        self._pane = VerticalScroll(self._why, id="pane")
        self._search = Input(placeholder="words, a health or KIND/NAME", max_length=MAX_SEARCH_LENGTH, compact=True)
        self._search.display = False

    def compose(self) -> ComposeResult:
        yield from (self._counts, self._problems, self._search, self._headings, self._table, self._pane, Footer())

    def on_mount(self) -> None:
        # From Python 3.12 on, Textual makes tasks start eagerly, and the watches share this loop.
        asyncio.get_running_loop().set_task_factory(None)
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh(layout=True))
        self.set_interval(FRAME_SECONDS, self.draw)
        self.call_after_refresh(self.draw)

    def _fatal_error(self) -> None:
        """Textual would print each frame's variables, which may hold a token."""
        self.panic(Traceback())

    def draw(self) -> None:
        frame, horizon = self._look(), format_time(time.time() - DELETED_SECONDS)
        known = [root for root in frame.roots if root.health is not Health.DELETED or root.since > horizon]
        search = Filter(q=self._search.value)
        found = search.select(known)
        roots = found if self._shows_all else self._overview(found, search)
        present = {root.health for root in roots}
        self._healths = [health for health in WORST_FIRST if health in present]

        counts = lines.counts(roots, self._note(frame, hidden=len(found) - len(roots), is_empty=not roots))
        problems = [Text(printable(f"! {problem}"), "yellow") for problem in frame.problems]
        self._table.show([root for root in roots if self._health in (None, root.health)], self.size.width)
        self._counts.update(counts)
        self._problems.update(Text("\n").join(problems))
        self._problems.display = bool(problems)
        self._headings.update(headings := self._table.columns.headings())
        self._explain()
        self.last_frame = [counts, *problems, headings, *self._table.visible_rows()]

    def _overview(self, found: Sequence[Entry], search: Filter) -> list[Entry]:
        shown = {root.id for root in search.overview_of(found)}
        return [root for root in found if root.id in shown or self._asked(root.group, root.kind)]

    def _note(self, frame: Frame, *, hidden: int, is_empty: bool) -> str:
        notes = {
            "listing...": frame.is_listing,
            "none matches yet": is_empty and not (hidden or frame.is_listing),
            f"{hidden:,} hidden (press a)": hidden,
            f"showing only {self._health}": self._health,
        }
        return "  ".join(note for note, applies in notes.items() if applies)

    def _explain(self) -> None:
        root = self._table.chosen
        self._why.update(lines.why(root.record(), time.time()) if root else "")

    def on_root_table_moved(self) -> None:
        self._explain()
        self._pane.scroll_home(animate=False)

    def on_input_changed(self) -> None:
        self._table.start_over()
        self.draw()

    def on_input_submitted(self) -> None:
        self._search.display = bool(self._search.value)
        self._table.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Lets the user type the slash of KIND/NAME into the search box."""
        return action != "search" or self.focused is not self._search

    def action_search(self) -> None:
        self._search.display = True
        self.set_focus(self._search)

    def action_health(self) -> None:
        """Steps through the healths that are present, from the worst, and then shows all roots again."""
        later = WORST_FIRST[WORST_FIRST.index(self._health) + 1 :] if self._health else WORST_FIRST
        self._health = next((health for health in later if health in self._healths), None)
        self.on_input_changed()

    def action_why(self) -> None:
        self._pane.display = not self._pane.display

    def action_all(self) -> None:
        self._shows_all = not self._shows_all
        self.draw()

    def action_clear(self) -> None:
        self._search.value, self._health = "", None
        self.on_input_submitted()
        self.on_input_changed()
