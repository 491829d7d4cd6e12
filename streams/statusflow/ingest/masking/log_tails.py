"""Cuts the end of a log, where a controller has copied one into an object, to the one line that tells what went wrong.

A log can hold anything that a program ever printed, and no pattern knows every secret. One line is also all that a
person reads in a notification.
"""

import re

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

_EXCEPTION = re.compile(
    r"(?<![\w.$])(?:[\w.$]{0,200}(?:Error|Exception|Interrupt|Exit|Timeout)(?:\([\w.]{1,200}\))?|panic|fatal error)"
    r"(?:: \S|$)"
)
_FRAME = re.compile(r"File \"[^\"]{1,512}\", line \d")
_TROUBLE = re.compile(r"(?i)\b(?:error|fatal|fail\w*|cannot|unable|denied|refused|not found|no such|killed|invalid)\b")


def without_log(text: str) -> str:
    """Any message. One that holds no log stays as it is, however many lines it has."""
    if "\n" not in text.strip():
        return text
    if found := _INTRODUCTION.search(text.partition("\n")[0]):
        words = f"{text[: found.start()]}:" if found["ray"] else text[: found.end()]
        return f"{words} {telling_line(text[found.end() :])}"
    return telling_line(text) if _STACK_TRACE.search(text) or len(_LOG_LINE.findall(text)) > 1 else text


def telling_line(log: str) -> str:
    """The last exception; else the last line that speaks of trouble; else the last line."""
    lines = [line for line in re.split(r"[\r\n]", log) if any(map(str.isalnum, line))]
    if not lines:
        return ""
    # What is indented is a frame or its source code. The source may well raise an error, but with no colon.
    unindented = [line for line in lines if not line[0].isspace() and not _FRAME.search(line)]
    for line in reversed(unindented):
        if found := _EXCEPTION.search(line):
            return line[found.start() :].strip()[:MAX_LINE_LENGTH]
    if _FRAME.search("".join(lines[-3:])) and unindented and unindented[-1] is lines[-1]:
        return lines[-1].strip()[:MAX_LINE_LENGTH]  # an exception whose name does not say that it is one
    return next(filter(_TROUBLE.search, reversed(unindented)), lines[-1]).strip()[:MAX_LINE_LENGTH]
