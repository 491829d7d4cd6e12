"""A progress bar for long work, on a terminal only."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# Short work shows no bar, and does not pay for importing one.
_APPEAR_AFTER = 0.5


@contextmanager
def progress(label: str, total: int | None, *, wanted: bool = True) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each amount done."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda _: None
        return
    began, done = time.monotonic(), 0
    show: Callable[[int], None] | None = None

    with ExitStack() as stack:

        def advance(amount: int) -> None:
            nonlocal done, show
            done += amount
            if show:
                show(done)
            elif time.monotonic() - began > _APPEAR_AFTER:
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
                task = bar.add_task(label, total=total)
                show = lambda amount: bar.update(task, completed=amount)  # noqa: E731

        yield advance
