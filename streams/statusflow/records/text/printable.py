"""Text from a cluster stays text: it cannot move the cursor, change colours or reorder a line."""

import re

CONTROLS = "\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
"""The control characters beyond the first 32, as ranges for a regular expression."""

_UNPRINTABLE = re.compile(f"[\x00-\x1f{CONTROLS}]")


def printable(text: str) -> str:
    """Returns the text as one line, with each control character written as an escape."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0] in "\n\r\t" else ascii(found[0])[1:-1], text)
