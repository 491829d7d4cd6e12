"""Cuts a log that a controller has copied into an object down to the one line that says what went wrong.

A log can hold anything that a program ever printed, and no pattern knows every secret. One line is also all that a
person reads in a notification.
"""

import re

from statusflow.ingest.logs import signatures

MAX_LINE_LENGTH = 500

# What Ray, Knative and the kubelet put before a log or a program's output. The words before it say what failed.
_INTRODUCTION = re.compile(
    r"(?P<ray>[,.] [Ll]ast available logs[^:\n]{0,60}:)|Container failed with:|probe (?:failed|errored):"
)
# A stack trace of Python, Java, Node, Go or Rust.
_STACK_TRACE = re.compile(
    r"Traceback \(most recent call last\)|File \"[^\"\n]{1,512}\", line \d|\n[ \t]{1,16}at \S[^\n]{0,512}[\d)]$"
    r"|^goroutine \d+ \[|' panicked at ",
    re.MULTILINE,
)
_LOG_LINE = re.compile(r"^\W{0,3}(?:\d{2,4}[-/]\d\d[-/]\d\d[T ]\d|[IWEF]\d{4} \d|(?:DEBUG|INFO|WARN|ERROR)\b)", re.M)


def without_log(text: str) -> str:
    """Cuts the log in a message to one line. A message without a log is unchanged, however many lines it has."""
    if "\n" not in text.strip():
        return text
    if found := _INTRODUCTION.search(text.partition("\n")[0]):
        words = f"{text[: found.start()]}:" if found["ray"] else text[: found.end()]
        return f"{words} {telling_line(text[found.end() :])}"
    return telling_line(text) if _STACK_TRACE.search(text) or len(_LOG_LINE.findall(text)) > 1 else text


def telling_line(log: str) -> str:
    """The root error of a masked log, or else its last line."""
    return signatures.telling_line(log, MAX_LINE_LENGTH)
