"""Memory, for a process that handles records in batches of thousands."""

import ctypes
import gc


def collect_seldom() -> None:
    """By default it walks each batch again and again, although none holds a cycle: a third of the history's time."""
    gc.set_threshold(50_000)


def spare_the_table() -> None:
    """A worker's rows are many, last long and form no cycles, so a full collection is nearly all waste."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 50)


def give_back() -> None:
    """glibc keeps large blocks that were freed, and Python's small objects cannot use them. Other systems do not."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
