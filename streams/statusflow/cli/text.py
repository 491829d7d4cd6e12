"""Text from a cluster stays text: it cannot move the cursor, change colours or reorder a line."""

import re
import sys

from statusflow.errors import StatusflowError, UsageError

_CONTROLS = "\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
_UNPRINTABLE = re.compile(f"[\x00-\x1f{_CONTROLS}]")
_UNESCAPED = re.compile(f"[{_CONTROLS}]")


def printable(text: str) -> str:
    """One line, with each control character written out."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0] in "\n\r\t" else ascii(found[0])[1:-1], text)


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
    """A line for the user that is no data."""
    print(printable(text), file=sys.stderr, flush=True)


def report(error: StatusflowError) -> int:
    """Says it in one line, and gives the exit code."""
    say(f"statusflow: {error}")
    return 2 if isinstance(error, UsageError) else 1
