"""Classifies a log line by its words. Each test reads only the start of the line, so its cost is bounded."""

import re

from statusflow.ingest.logs.lazy import LazyPattern

READ_LENGTH = 2000

_TROUBLE = LazyPattern(
    r"""(?<![\w/.-])(?:error|fatal|failed|failure|cannot|can't|could\ not|couldn't|unable|denied|refused|forbidden
    |unauthorized|not\ found|not\ defined|no\ such|no\ space|killed|invalid|out\ of\ memory|timed\ out
    |segmentation\ fault|core\ dumped|illegal\ instruction)(?![\w/-]|\.\w)
    (?!["']?\ ?[=:]\ ?["']?(?:0\b|\d*\.\d|none|null|nil|false|<nil>|["',}]|$)|\ rate)  # a metric, or an empty field
    (?<!\b0\ failed)(?<!\bno\ error)(?<!\bwithout\ error)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WARNING = LazyPattern(
    r"""^(?:\S{1,300}:\d+:\ )?\w{0,60}Warning:|^\W{0,3}(?:[\w.-]{1,40}:?\ )?(?i:warn(?:ing)?)\b|\ NCCL\ WARN\b
    |^[^[]{0,40}\[(?i:warn(?:ing)?)\]
    |(?i:\b(?:retrying|will\ retry|trying\ again|falling\ back|ignoring|skipping)\b)""",
    re.VERBOSE,
)
_PROGRESS = LazyPattern(
    r"""\b(?:step|epoch|iter|iteration|batch|loss)\b['"]?[\ :=\[]{1,3}\d|\d%\||HTTP/[\d.]{1,3}"\ 2\d\d
    |\b(?:startup\ complete|listening\ on|connected\ to|reconnected|recovered|succeeded)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_SHUTDOWN = LazyPattern(
    r"""shut(?:ting)?[\ -]?down|clean(?:ing|ed)?[\ -]?up|\b(?:closing|closed|stopping|stopped|terminating|exiting)\b
    |destroy_process_group|resource_tracker|\ NCCL\ INFO\ |^wandb:|^npm\ |^node\.js\ v|^usage\b|^exit\ status
    |^note:|^stack\ backtrace|^extension\ modules|^\W*$""",
    re.VERBOSE | re.IGNORECASE,
)
# What a launcher or a parent process writes after its child has failed.
_POINTS_BACK = LazyPattern(
    r"""ChildFailedError|ProcessExitedException|CalledProcessError|failed\ \(exitcode:|exits\ with\ return\ code
    |[Ss]ee\ (?:root\ cause|stack\ trace)|Engine(?:Core|\ process)?\ failed\ to\ start|EngineDeadError
    |WorkerProc\ (?:initialization\ )?failed|(?:proc|process)\ \S{1,80}\ died\ unexpectedly
    |Application\ startup\ failed|Worker\ failed\ to\ boot|(?:mpirun|prterun)\ (?:detected|noticed)
    |failed\ to\ load\ all\ models|Job\ entrypoint\ command\ failed|^Job\ '\S{1,100}'\ failed""",
    re.VERBOSE,
)
_BY_SIGNAL = LazyPattern(r"(?:exitcode ?:|return code =) -\d|with signal SIG|died with <Signals|exited on signal")
_INTERRUPTION = LazyPattern(
    r"""^[\w.]{0,200}\b(?:SignalException|KeyboardInterrupt|SystemExit|CancelledError|InterruptedException)\b
    |Event\ loop\ is\ closed|cannot\ schedule\ new\ futures|process\ killed\ \(SIGTERM\)""",
    re.VERBOSE,
)


def speaks_of_trouble(text: str) -> bool:
    # A single word may be a piece of a key or a token.
    return _has(_TROUBLE, text) and (" " in text or text.rstrip(".!").isalpha())


def is_warning(text: str) -> bool:
    return _has(_WARNING, text)


def shows_progress(text: str) -> bool:
    return _has(_PROGRESS, text)


def is_of_shutdown(text: str) -> bool:
    return _has(_SHUTDOWN, text)


def points_back(text: str) -> bool:
    """Returns whether the line only says that another process failed. That process's error may be further up."""
    return _has(_POINTS_BACK, text)


def names_a_signal(text: str) -> bool:
    return _has(_BY_SIGNAL, text)


def is_interruption(text: str) -> bool:
    """Returns whether the line is the error of a process that was told to stop."""
    return _has(_INTERRUPTION, text)


def _has(pattern: LazyPattern, text: str) -> bool:
    return pattern().search(text, 0, READ_LENGTH) is not None
