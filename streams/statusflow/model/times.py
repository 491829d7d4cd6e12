"""Times are seconds since the epoch inside, and RFC 3339 in UTC on the wire."""

from datetime import UTC, datetime
from functools import lru_cache

_LAST = datetime(9000, 1, 1, tzinfo=UTC).timestamp()


def parse_time(text: str) -> float | None:
    """The instant that `text` names, or None. A time without a zone is UTC."""
    # The same few times come again and again, so they are cached. The length keeps junk out of the cache.
    return _parse(text) if 0 < len(text) <= 64 else None


@lru_cache(maxsize=4096)
def _parse(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text.upper())
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None
    # Go writes its zero time as the year 1, which means "never".
    return seconds if 0 <= seconds < _LAST else None


@lru_cache(maxsize=1024)
def format_time(seconds: float) -> str:
    """RFC 3339, with milliseconds only if there are any."""
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond >= 1000 else "seconds")[:-6] + "Z"


def sortable(formatted: str) -> str:
    """One of our own times, as text that sorts by time: without the Z, a whole second comes before its fractions."""
    return formatted.rstrip("Z")
