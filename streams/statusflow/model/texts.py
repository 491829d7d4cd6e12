"""Cuts a long text down to size."""

MAX_TEXT_BYTES = 4096

_GAP = " ... "


def clip(text: str, limit: int = MAX_TEXT_BYTES) -> str:
    """Leaves out the middle. A message often starts with what was tried, and ends with why that failed."""
    if len(text) <= limit // 4 or len(encoded := text.encode()) <= limit:
        return text
    head = (limit - len(_GAP)) // 2
    tail = limit - len(_GAP) - head
    return encoded[:head].decode(errors="ignore") + _GAP + encoded[-tail:].decode(errors="ignore")
