"""Parses a moment as people type it."""

import re
import warnings
from datetime import datetime, timedelta

from dateutil import parser

from statusflow.settings import parse_duration

_FORMS = "write 2026-03-02T09:15:00Z, a local time such as 02:15 or 2026-03-02 02:15, or how long ago, such as 8h"
_DAYS_BACK = {"today": 0, "yesterday": 1}
_UNIT = re.compile(r"(?<=[\d ])(?:(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay|(w)eek)s?\b")
# Unless its first or second number is over 12, nothing tells the day from the month.
_DAY_OR_MONTH_FIRST = re.compile(r"(?<![\d:./-])(0?[1-9]|1[0-2])[/.-](?!\1\b)(0?[1-9]|1[0-2])(?![\d:])")


def parse_moment(text: str, now: float) -> float:
    """Returns seconds since the epoch, or raises `ValueError`.

    A time without a zone is local. A time without a date is its most recent occurrence.
    """
    typed = " ".join(text.casefold().split())
    if typed == "now":
        return now
    # dateutil would take 1h30 for a time of day, and 1M may be meant as a month.
    if re.search(r"\d ?M\b", text) or re.fullmatch(r"[\d.]+ ?(h|hrs?|hours?|m|mins?|minutes?) ?[\d.]+( ago)?", typed):
        raise ValueError("write each number with its unit (s, m, h, d or w), as in 1h30m")
    if not typed or len(typed) > 64 or (re.fullmatch(r"[\d.]+", typed) and typed.count(".") < 2):
        raise ValueError(_FORMS)
    try:
        ago = _UNIT.sub(lambda unit: unit[unit.lastindex or 0], typed.removesuffix("ago")).lstrip("-")
        return max(0, now - parse_duration(ago))
    except ValueError:
        pass
    if _DAY_OR_MONTH_FIRST.search(typed):
        raise ValueError("the day cannot be told from the month; write the year first, as in 2026-03-02")
    try:
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            return max(0, _date_and_time(typed, datetime.fromtimestamp(now)).timestamp())  # noqa: DTZ006
    except parser.UnknownTimezoneWarning:
        raise ValueError("write the zone as an offset, such as +01:00") from None
    except (ValueError, OverflowError):
        raise ValueError(_FORMS) from None


def parse_end(text: str, now: float) -> float:
    """Parses the end of a range, where a date without a time means the end of that day."""
    if text.strip().casefold() in _DAYS_BACK or re.fullmatch(r"\s*\d{4}-\d\d?-\d\d?\s*", text):
        return parse_moment(f"{text} 23:59:59.999", now)
    return parse_moment(text, now)


def _date_and_time(typed: str, now: datetime) -> datetime:
    """A time without a zone is returned without one, so that it gets the local offset of its own day."""
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    day, _, rest = typed.partition(" ")
    if day in _DAYS_BACK:
        midnight -= timedelta(days=_DAYS_BACK[day])
        return _read(rest, midnight) if rest else midnight
    found = _read(typed, midnight)
    if found.timestamp() <= now.timestamp():
        return found
    for earlier in (midnight - timedelta(days=1), midnight - timedelta(days=7), midnight - timedelta(days=366)):
        if (before := _read(typed, earlier)).timestamp() <= now.timestamp():
            return before
    return found


def _read(typed: str, default: datetime) -> datetime:
    # A + that was not encoded in an address arrives as a space. dateutil would read UTC+2 as two hours behind.
    typed = re.sub(r"(t\d\d:\d\d\S*) (\d\d:\d\d)$", r"\1+\2", typed)
    found: datetime = parser.parse(re.sub(r"(?:utc|gmt)(?=[+-])", "", typed).upper(), default=default)
    return found
