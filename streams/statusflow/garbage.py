"""Python's cycle collector, set for a process that handles records in batches of thousands."""

import gc


def collect_seldom() -> None:
    """By default it walks each batch again and again, although none holds a cycle: a third of the history's time."""
    gc.set_threshold(50_000)
