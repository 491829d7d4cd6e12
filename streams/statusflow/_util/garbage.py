"""When a process collects its garbage, and when it gives memory back."""

import atexit
import ctypes
import gc


def collect_seldom() -> None:
    """By default Python scans each batch many times in vain, which takes a third of the history's time."""
    gc.set_threshold(50_000)


def spare_the_table() -> None:
    """A worker's rows are many, last long and form no cycles, so a full collection is nearly all waste."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 50)


def skip_collections_at_exit() -> None:
    """Python would walk all imported modules several times as it ends, which is an eighth of a short command's time.

    One collection is kept, so that a file or a connection that was dropped in a cycle is still closed.
    """
    atexit.register(gc.freeze)
    atexit.register(gc.collect)  # the last to be registered runs first


def give_back() -> None:
    """Returns freed memory to the system. Only glibc keeps large freed blocks, which small objects cannot reuse."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
