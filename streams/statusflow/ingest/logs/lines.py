"""Splits a log into lines, and removes the prefixes and escapes that launchers, loggers and terminals add.

A workload controls the text, so every pattern here is anchored or bounded.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import msgspec

from statusflow.ingest.logs.lazy import LazyPattern


class Level(IntEnum):
    NONE = 0
    INFO = 1
    WARNING = 2
    ERROR = 3


@dataclass(slots=True)
class Line:
    text: str
    """The text keeps its indentation, which distinguishes a stack frame from a message."""
    process: str = ""
    """The tag with which a launcher marked the rank or process that wrote the line."""
    level: Level = Level.NONE
    logger: str = ""
    """The prefix that a logger wrote before the text."""
    second: int | None = None
    """The logger's timestamp in seconds. Only the difference between two of these values has a meaning."""


_LEVELS = {
    **dict.fromkeys(("TRACE", "DEBUG", "INFO", "NOTICE", "I"), Level.INFO),
    **dict.fromkeys(("WARNING", "WARN", "W"), Level.WARNING),
    **dict.fromkeys(("ERROR", "CRITICAL", "FATAL", "SEVERE", "PANIC", "E", "F"), Level.ERROR),
}
_WORDS = "|".join(word for word in _LEVELS if len(word) > 1)
_LEVEL_FIELDS = ("level", "levelname", "severity", "lvl", "log.level")
_TIME_FIELDS = ("time", "ts", "timestamp", "@timestamp", "asctime")
_MESSAGE_FIELDS = ("msg", "message", "event", "error", "err")
_TRACE_FIELDS = ("exception", "exc_info", "traceback", "stack_trace", "stack")

_ESCAPE = LazyPattern(r"\x1b(?:\[[\d;?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\))?|[\x00-\x08\x7f]")
_PROCESS = LazyPattern(
    r"""(?:\[rank\d{1,6}\]:\ ?|\[default\d{1,6}\]:                           # PyTorch, and torchrun's --tee
    |\[\d{1,9},\d{1,6}\]\ ?<std(?:out|err)>:                                 # mpirun's --tag-output
    |\((?:[^()\n]{1,100}\ )?pid=\d{1,9}[^()\n]{0,60}\)(?:\ |$)){1,4}         # Ray and vLLM
    """,
    re.VERBOSE,
)
_TIME = r"(?:\d{2,4}[-/])?(\d\d)[-/](\d\d)[T ](\d\d):(\d\d):(\d\d)(?:[.,:]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_GLOG = LazyPattern(r"\[?([IWEF])(?:\d{3,4} [\d:.]{8,20} {1,8}(?:\d{1,20} )?| )[^\s\]]{1,200}:\d{1,6}\](?: |$)")
_STAMP = LazyPattern(rf"\[?{_TIME}(?: \w{{1,12}}\]|\])?:?(?:[ \t]|$|(?=\[))")
# After a time, a logger may write its name or its process before the level.
_LEVEL_AFTER_STAMP = LazyPattern(rf"(?:\S{{1,80}}[ \t]{{1,8}}){{0,4}}?\[?({_WORDS}|[IWEF](?= \S+:\d))\b\]?")
_LEVEL = LazyPattern(rf"(?:\[((?i:{_WORDS})) {{0,3}}\]|({_WORDS})(?=[:\s]|$)(?! ERROR))")
_AFTER_LEVEL = LazyPattern(r":[\w.]{1,80}:(?=\S)|:?[ \t]{0,8}(?:[-|:] )?")
_PLACE = LazyPattern(r"(?:\[(?!Errno)[^\[\]]{1,120}\]:?|[\w.:<>/-]{1,120}:\d{1,6}:?(?: --?)?|[\w.]{1,80} -)(?: |$)")
_GROUP_MARGIN = LazyPattern(r" {2,20}[|+](?: |$)")  # of Python's exception groups
_LOGFMT = LazyPattern(r'(?<!\S)([\w.@]{1,40})=("(?:[^"\\]|\\.)*+"|\S*+)')
_STARTS_LOGFMT = LazyPattern(r"(?:time|ts|t|level|lvl)=")


def lines_of(log: str) -> Iterator[Line]:
    """Yields the log's lines, except empty ones. Each update of a progress bar is a line."""
    for text in _ESCAPE().sub("", log).splitlines():
        process = ""
        if tag := _PROCESS().match(text):
            process, text = tag[0].strip(), text[tag.end() :]
        for line in _structured(text) or [_plain(text)]:
            if margin := _GROUP_MARGIN().match(line.text):
                line.text = line.text[margin.end() :]
            line.text, line.process = line.text.rstrip(), process
            if line.text:
                yield line


def _plain(text: str) -> Line:
    if found := _GLOG().match(text):
        return Line(text[found.end() :], level=_LEVELS[found[1]], logger=found[0])
    end, level = 0, Level.NONE
    if stamp := _STAMP().match(text):
        end = stamp.end()
    if found := (stamp and _LEVEL_AFTER_STAMP().match(text, end)) or _LEVEL().match(text, end):
        level = _LEVELS[found[found.lastindex or 0].upper()]
        end = _after(_AFTER_LEVEL(), text, found.end())
        if not stamp and (stamp := _STAMP().match(text, end)):
            end = stamp.end()
    if end:
        end = _after(_PLACE(), text, end)
    return Line(text[end:], level=level, logger=text[:end], second=_second(stamp))


def _after(pattern: re.Pattern[str], text: str, start: int) -> int:
    return found.end() if (found := pattern.match(text, start)) else start


def _second(stamp: re.Match[str] | None) -> int | None:
    if not stamp:
        return None
    month, day, hour, minute, second = map(int, stamp.groups())
    return (((month * 31 + day) * 24 + hour) * 60 + minute) * 60 + second


def _structured(text: str) -> list[Line]:
    """Returns the message of a JSON or logfmt line, followed by the lines of its stack trace."""
    fields = _fields(text)
    level = next((fields[name] for name in _LEVEL_FIELDS if name in fields), "")
    message = ": ".join(fields[name] for name in _MESSAGE_FIELDS if fields.get(name))
    if not message:
        return []
    stamp = next((_STAMP().match(fields[name]) for name in _TIME_FIELDS if name in fields), None)
    has_error = fields.get("error") or fields.get("err")
    known = _LEVELS.get(level.upper(), Level.ERROR if has_error else Level.NONE)
    whole = "\n".join([message, *(fields[name] for name in _TRACE_FIELDS if name in fields)])
    # Give the lines of one record a common `logger` that no other record has.
    logger = f"record {hash(text)}"
    return [Line(part, "", known, logger, _second(stamp)) for part in _ESCAPE().sub("", whole).splitlines()]


def _fields(text: str) -> dict[str, str]:
    if _STARTS_LOGFMT().match(text):
        return {name: _unquoted(value) for name, value in _LOGFMT().findall(text)}
    record = _decoded(text) if text.startswith("{") else None
    if not isinstance(record, dict):
        return {}
    return {name: value for name, value in record.items() if isinstance(value, str)}


def _unquoted(value: str) -> str:
    return str(_decoded(value) or value.strip('"')) if value.startswith('"') else value


def _decoded(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None
