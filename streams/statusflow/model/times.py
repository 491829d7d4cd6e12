"""Converts times, which are seconds since the epoch inside statusflow and RFC 3339 in UTC in its messages."""

from datetime import UTC, datetime
from functools import lru_cache

from statusflow._util.memo import Memo

_MAX_LENGTH = 64
_LAST = datetime(9000, 1, 1, tzinfo=UTC).timestamp()


def _parse(text: str) -> float | None:
    if len(text) > _MAX_LENGTH:
        return None
    try:
        moment = datetime.fromisoformat(text.upper())
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None
    # Go writes its zero time as the year 1, which means "never".
    return seconds if 0 <= seconds < _LAST else None


parse_time = Memo(_parse, lambda text: len(text) <= _MAX_LENGTH, 4096).__getitem__
"""Returns the time in a text, or None. A time without a zone is UTC. It is cached, because texts often repeat."""


@lru_cache(maxsize=1024)
def format_time(seconds: float) -> str:
    """Returns the time in RFC 3339, with milliseconds only if there are any."""
    carried, microseconds = divmod(round(seconds % 1 * 1e6), 1_000_000)
    minutes, second = divmod(int(seconds // 1) + carried, 60)
    fraction = f".{microseconds // 1000:03}" if microseconds >= 1000 else ""
    return f"{_format_minute(minutes)}:{second:02}{fraction}Z"


@lru_cache(maxsize=1024)
def _format_minute(minutes: int) -> str:
    """Formats a time up to its minute. This is cached, because `datetime` is slow and most times share a minute."""
    return datetime.fromtimestamp(minutes * 60, UTC).isoformat(timespec="minutes").removesuffix("+00:00")


def whole_seconds(formatted: str) -> str:
    """Removes the fraction from a result of `format_time`, for display."""
    return f"{formatted[:19]}Z"


def sortable(formatted: str) -> str:
    """Makes a result of `format_time` sort by time. Without the Z, a whole second sorts before its fractions."""
    return formatted.rstrip("Z")
