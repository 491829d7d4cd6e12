"""Writes a command's output, so that text from a cluster cannot act as a terminal's control codes."""

import re
import sys

from statusflow.errors import StatusflowError, UsageError
from statusflow.records.text.printable import CONTROLS, printable

_UNESCAPED = re.compile(f"[{CONTROLS}]")


def write_json_lines(lines: list[bytes], *, flush: bool = True) -> None:
    """JSON escapes only the first 32 controls. A terminal obeys others too, so they are escaped as well."""
    if not lines:
        return
    text = b"\n".join(lines)
    if not text.isascii() or b"\x7f" in text:
        text = _UNESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text.decode(errors="replace")).encode()
    sys.stdout.buffer.write(text + b"\n")
    if flush:
        sys.stdout.buffer.flush()


def say(text: str) -> None:
    """Prints a remark for the user on standard error, apart from the data."""
    print(printable(text), file=sys.stderr, flush=True)


def report(error: StatusflowError) -> int:
    """Prints the error in one line, and returns the exit code."""
    say(f"statusflow: {error}")
    return 2 if isinstance(error, UsageError) else 1
