"""Groups the lines of a log into error reports. A report is an exception with its causes, or a single error line."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from statusflow.ingest.logs import wording
from statusflow.ingest.logs.lazy import LazyPattern
from statusflow.ingest.logs.lines import Level, Line

PROGRESS = 6
"""A line that shows progress counts as this many ordinary lines."""
_MAX_MESSAGE_LINES = 12
_MAX_CHAIN = 12


@dataclass(slots=True)
class Error:
    lines: list[str]
    """The lines of the error's message, without stack frames."""
    type: str = ""


@dataclass(slots=True)
class Report:
    chain: list[Error]
    """The root cause comes first."""
    first: Line
    position: int
    """How much ordinary output came before the report."""
    is_raised: bool = True
    """True for an exception or a crash, and False for a line that only mentions an error."""
    is_harmless: bool = False
    """The report is a warning, or the program says that it ignored the error."""
    second: int | None = None
    buffered_from: int | None = None
    """If the exception ended `python -m`, the size of the log up to it.

    Python then prints the traceback before it flushes its buffered output, so older output can follow the exception.
    """


@dataclass(slots=True)
class Reading:
    reports: list[Report] = field(default_factory=list)
    length: int = 0
    """The amount of ordinary output. Errors, warnings and the noise of a shutdown add nothing to it."""
    size: int = 0
    """The number of characters that were read."""
    second: int | None = None
    """The timestamp of the last line that has one and is not an error."""
    last_words: Line | None = None
    """The last line, if it is ordinary and has no level."""


_NAME = r"(?:[A-Za-z_][\w$]{0,60}\.|<locals>\.){0,12}"
_SUFFIXES = "Error|Exception|Interrupt|Exit|Timeout|Failure|Group"
_TYPE = rf"{_NAME}(?P<type>(?:[A-Z][A-Za-z0-9]{{0,60}})?(?:{_SUFFIXES})|(?<=\.)[a-z]{{0,20}}(?:error|timeout))"
_END = r"(?:\([\w.]{1,200}\)| \[\w{1,60}\])?(?::(?: |$)|$)"
_EXCEPTION = LazyPattern(rf"{_TYPE}{_END}", re.ASCII)
_EXCEPTION_WITHIN = LazyPattern(rf"(?<![\w.$/=-]){_TYPE}(?<!\bError)(?<!Timeout)(?<!Group): \S", re.ASCII)
# The line below a Python traceback's frames is an exception, whatever its name.
_BELOW_FRAMES = LazyPattern(rf"{_NAME}(?P<type>_?(?:[A-Z]{{1,5}}[a-z]{{2,20}}\d{{0,2}}){{1,8}}){_END}", re.ASCII)
_LEAD = LazyPattern(r'(?:(?P<cause>Caused by: | {2,8}\[cause\]: )|Exception in thread "[^"]{0,200}" |Uncaught |: )')
_CRASH = LazyPattern(r"panic: |fatal error: |Fatal Python error: |FATAL ERROR: |thread '.{0,200}'.{0,20} panicked at ")
_TERMINATE = LazyPattern(r"terminate called after throwing an instance of '(?:\w{1,40}::){0,6}([A-Za-z_]{1,60})\b")

_TRACEBACK = LazyPattern(r".{0,40}Traceback \(most recent call last\)")
_PYTHON_FRAME = LazyPattern(r'\s{0,12}File "([^"]{1,512})", line \d{1,9}(?:, in (.{1,200}))?')
_OTHER_FRAME = LazyPattern(
    r"""\s{1,16}at\ |frame\ \#\d|Exception\ raised\ from\ |goroutine\ \d|created\ by\ |runtime\ stack:|\[signal\ SIG
    |[\w./*()\[\]-]{1,300}\([^()]{0,300}\)$|\s{0,8}\d{1,3}:\ 0x|r\w{1,5}\ {2,8}0x|[│╭╰]
    |(?:Current\ t|T)hread\ 0x""",
    re.VERBOSE,
)
# This prefix of a Node.js error is common in other programs too. Only the stack frames below it identify Node.js.
_NODE_ERROR = LazyPattern(r"Error(?: \[\w{1,60}\])?: ")
_OTHER_PROGRAM = LazyPattern(r"[a-z][a-z0-9./_-]{0,60}: ")
_OF_FIRST_RANK = LazyPattern(r"\s{1,8}(?:rank|exitcode) {1,8}:")
_DIGITS = LazyPattern(r"\d+")

_IGNORED = ("Exception ignored ", "Error in atexit", "--- Logging error ---")
_MODULE_RUNNER = "_run_module_as_main"
_ENTRY_POINTS = ("<module>", _MODULE_RUNNER)
# Programs catch these exceptions to try a fallback. If the fallback fails too, that failure is the real error.
_LOOKUPS = ("KeyError", "IndexError", "AttributeError", "StopIteration", "Empty")
_OPTIONAL = ("ImportError", "ModuleNotFoundError", "FileNotFoundError")


def read(lines: Iterable[Line]) -> Reading:
    """Returns the error reports in a log. Ranks write at the same time, so each process's lines are read separately."""
    reading, processes = Reading(), dict[str, _Process]()
    for line in lines:
        if line.process not in processes:
            processes[line.process] = _Process(reading)
        reading.size += len(line.text)
        processes[line.process].take(line)
    return reading


class _Process:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._report: Report | None = None
        self._message: list[str] | None = None
        """The message that the next line may continue."""
        self._logger = ""
        self._frames: list[tuple[str, str]] | None = None
        """The file and the function of each frame of the Python traceback that is open."""
        self._caught_in: tuple[str, str] | None = None
        self._link = ""
        """The sentence that joins the next Python exception to the last."""
        self._previous = self._before = Line("")
        """The previous line, and the line before the current report."""
        self._summary = ""
        """The current heading in torchrun's failure summary."""
        self._shapes: dict[str, str] = {}

    def take(self, line: Line) -> None:
        if not (self._take_summary(line) or self._take_frame(line) or self._take_error(line)):
            self._take_other(line)
        self._previous = line

    def _take_summary(self, line: Line) -> bool:
        if not (self._summary and self._report):
            return False
        text = line.text
        if line.logger != self._logger or (text.startswith("====") and self._summary == "Root Cause"):
            self._summary = ""
            return False
        if text.startswith(("Root Cause", "Failures")):
            self._summary = text[:10]
        elif self._summary == "Root Cause" and _OF_FIRST_RANK().match(text):
            words = self._report.chain[-1].lines
            if len(words[0]) < wording.READ_LENGTH:
                words[0] = f"{words[0]} {' '.join(text.split())}"
        elif self._summary == "Root Cause" and text[2:3].isalpha() and (found := _EXCEPTION().match(text, 2)):
            self._reading.reports.append(Report([Error([text[2:]], found["type"])], line, self._reading.length))
        return True

    def _take_frame(self, line: Line) -> bool:
        text = line.text
        if text.startswith(("The above exception was", "During handling of the above")):
            self._link = text
        elif (frame := _PYTHON_FRAME().match(text)) or _TRACEBACK().match(text):
            if self._frames is None and not self._link:
                self._before = self._previous
            if self._frames is None or not frame:
                self._frames = []
            if frame:
                self._frames.append((frame[1], frame[2] or ""))
        elif not _OTHER_FRAME().match(text) or (line.logger and line.logger != self._logger):
            return False
        elif self._report and not self._report.is_raised and _NODE_ERROR().match(self._report.first.text):
            self._report.is_raised, self._report.chain[0].type = True, "Error"
        self._message = None
        return True

    def _take_error(self, line: Line) -> bool:
        text = line.text
        lead = _LEAD().match(text)
        start = lead.end() if lead else 0
        found = _EXCEPTION().match(text, start) or (_BELOW_FRAMES().match(text) if self._frames or lead else None)
        if lead and lead["cause"] and self._report and found:
            error = Error([text[start:]], found["type"])
            self._report.chain[:] = [error, *self._report.chain[: _MAX_CHAIN - 1]]
            self._message, self._logger = error.lines, line.logger
        elif found and (self._frames is not None or self._link):
            self._end_traceback(line, Error([text[start:]], found["type"]), self._frames or [])
        elif found and (found["type"] not in _SUFFIXES.split("|") or "." in found[0]):
            report = self._open(line, Error([text[start:]], found["type"]))
            report.is_harmless |= not lead and self._warns(self._previous)
        elif thrown := _TERMINATE().match(text):
            self._open(line, Error([text], thrown[1]))
        elif text.startswith("  what():") and self._report and self._message:
            self._message[0] = f"{self._report.chain[0].type}: {text[9:].strip()}"
        elif _CRASH().match(text):
            self._open(line, Error([text]))
        else:
            return False
        return True

    def _end_traceback(self, line: Line, error: Error, frames: list[tuple[str, str]]) -> None:
        link, earlier = self._link, self._report
        if link and earlier and earlier.is_raised:
            report, last = earlier, earlier.chain[-1].type
            is_reworded = bool(frames) and frames[-1] == self._caught_in
            if link.startswith("During") and (last in _LOOKUPS or (last in _OPTIONAL and not is_reworded)):
                report.chain.pop()
            report.chain[_MAX_CHAIN - 1 :] = [error]
            report.position, self._message, self._logger = self._reading.length, error.lines, line.logger
        else:
            report = self._open(line, error)
        is_uncaught = bool(frames) and frames[0][1] in _ENTRY_POINTS
        report.is_harmless = (
            line.level in (Level.INFO, Level.WARNING)
            or self._before.text.startswith(_IGNORED)
            or (not is_uncaught and self._warns(self._before))
        )
        if frames and frames[0][1] == _MODULE_RUNNER:
            report.buffered_from = self._reading.size
        if not is_uncaught and self._before.level is Level.ERROR:
            report.second = self._before.second
        self._caught_in, self._frames, self._link = frames[0] if frames else None, None, ""
        if error.type == "ChildFailedError":
            self._summary = "Start"

    @staticmethod
    def _warns(line: Line) -> bool:
        """Returns whether the line is a warning, so that a stack trace below it only gives the warning's details."""
        is_warning = line.level in (Level.INFO, Level.WARNING) or wording.is_warning(line.text)
        return is_warning and wording.speaks_of_trouble(line.text)

    def _open(self, line: Line, error: Error, *, is_raised: bool = True) -> Report:
        is_harmless = line.level in (Level.INFO, Level.WARNING)
        self._report = Report([error], line, self._reading.length, is_raised, is_harmless, line.second)
        self._reading.reports.append(self._report)
        self._message, self._logger, self._reading.last_words = error.lines, line.logger, None
        return self._report

    def _take_other(self, line: Line) -> None:
        text, reading = line.text, self._reading
        if line.level is Level.INFO and text.startswith(("Error: ", "Fatal: ")):
            line = replace(line, level=Level.ERROR)  # Go programs often print their last error through `log.Print`
        is_indented = text[0].isspace()
        if is_indented and self._frames is not None:
            return  # a frame's source code
        is_warning = line.level is Level.WARNING or wording.is_warning(text)
        is_trouble = line.level is Level.ERROR or (line.level is Level.NONE and wording.speaks_of_trouble(text))
        is_noise = is_indented or wording.is_of_shutdown(text)
        is_progress = not (is_trouble or is_noise) and (wording.shows_progress(text) or self._recurs(text))
        if self._message and not is_progress and self._continues(line, self._message):
            self._message.append(text.strip())
            return
        self._message, self._frames, self._link = None, None, ""
        if is_trouble and not (is_warning or is_indented):
            within = _EXCEPTION_WITHIN().search(text, 0, wording.READ_LENGTH)
            self._open(line, Error([text], within["type"] if within else ""), is_raised=False)
            return
        if line.second is not None:
            reading.second = line.second
        if not (is_warning or is_noise):
            reading.length += PROGRESS if is_progress else 1
            reading.last_words = line if line.level is Level.NONE else None

    def _continues(self, line: Line, message: list[str]) -> bool:
        if len(message) >= _MAX_MESSAGE_LINES or (line.logger and line.logger != self._logger):
            return False
        if line.text[0].isspace() or message[-1].endswith(":"):
            return True
        is_raised = self._report is not None and self._report.is_raised
        is_foreign = _OTHER_PROGRAM().match(line.text) or wording.is_warning(line.text)
        return is_raised and not (is_foreign or wording.points_back(line.text))

    def _recurs(self, text: str) -> bool:
        """Returns whether the same text came before with other numbers, as in the output of a loop."""
        start = text[:200]
        return " " in start and self._shapes.setdefault(_DIGITS().sub("0", start), start) != start
