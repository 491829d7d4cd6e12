"""Text from a cluster stays text: it cannot move the cursor, change colours or reorder a line."""

import re

CONTROLS = "\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
"""As ranges for a pattern: those beyond the first 32."""

_UNPRINTABLE = re.compile(f"[\x00-\x1f{CONTROLS}]")


def printable(text: str) -> str:
    """One line, with each control character written out."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0] in "\n\r\t" else ascii(found[0])[1:-1], text)
