"""Reads a row or a fact of a numbered generation, in the format that its own first byte names.

The marker's format cannot be trusted. If release 0.2 starts after the markers were deleted, it marks any table as 2.
"""

from statusflow.engine.state import formats
from statusflow.engine.state.facts import Fact, Tick
from statusflow.engine.state.rows import Row
from statusflow.worker.changelog.contents import format_of
from statusflow.worker.migrations import format2


def decode_row(stored: bytes) -> Row:
    return format2.decode_row(stored) if format_of(stored) == format2.VERSION else formats.decode_row(stored)


def decode_fact(stored: bytes) -> Fact | Tick:
    return format2.decode_fact(stored) if format_of(stored) == format2.VERSION else formats.decode_fact(stored)
