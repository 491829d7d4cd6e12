"""Chooses, among the errors at the end of a log, the one that made the container fail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from statusflow.ingest.logs import reports, wording
from statusflow.ingest.logs.lines import Level, lines_of
from statusflow.ingest.logs.reports import PROGRESS, Error, Reading, Report
from statusflow.ingest.logs.signature import Signature
from statusflow.ingest.masking.patterns import mask

# The program survived an error if more ordinary output than this follows the error.
_AFTER_A_LINE = PROGRESS - 1
_AFTER_AN_EXCEPTION = 3 * PROGRESS - 1
_AFTER_ONE_OF_MANY = 50 * PROGRESS
"""This limit is higher because the other ranks keep writing until their launcher stops them."""
_SURVIVED_SECONDS = 600
_PYTHONS_BUFFERS = 16 * 1024
_MAX_REPORTS = 200


@dataclass(frozen=True, eq=False)
class RootError:
    report: Report
    error: Error
    signature: Signature | None = None
    matched: int = 0
    """The index of the message's line that the signature matched."""

    @property
    def is_own(self) -> bool:
        """False if the error is only a consequence of another process's end."""
        if self.signature:
            return not self.signature.follows_peer
        first, quotes_output = self.error.lines[0], any(line.endswith(":") for line in self.error.lines[1:-1])
        return not ((wording.points_back(first) and not quotes_output) or wording.is_interruption(first))

    def line(self, limit: int) -> str:
        """Returns the message's first line, plus a later line if that says more.

        It masks the text before it cuts it.
        """
        lines = self.error.lines
        # Mask all lines together, because some credentials are recognised by the line above them.
        masked = mask("\n".join(lines)).split("\n")
        # What follows a colon is the detail, as in NCCL's "Last error:".
        line, later = masked[0], self.matched or next((n for n, one in enumerate(lines, 1) if one.endswith(":")), 0)
        if 0 < later < len(masked):
            line = f"{_cut(line, max(limit // 2, limit - len(masked[later]) - 1))} {masked[later]}"
        is_bare = not (self.report.is_raised or self.error.type or wording.speaks_of_trouble(line))
        return _cut(f"ERROR: {line}" if is_bare and self.report.first.level is Level.ERROR else line, limit)


def find(log: str, signatures: Sequence[Signature]) -> RootError | None:
    """Returns the error that ended the program, with the first of the `signatures` that matches it."""
    if "PRIVATE KEY" in log:
        log = mask(log)  # only a key's first line identifies it, but any of its lines could be chosen
    reading = reports.read(lines_of(log))
    ending = list(_ending(reading, signatures))
    own = [each for each in ending if each.is_own]
    # If the program kept working after an exception and later failed in another way, it had caught the exception.
    failed_at = own[0].report.position if own else 0
    lasting = (each for each in own if each.report.first.process or failed_at - each.report.position < PROGRESS)
    if raised := [each for each in lasting if each.report.is_raised]:
        return _of_first_process(raised)
    own = [each for each in own if not each.report.is_raised]
    if last := reading.last_words:
        # The last line may match a signature even if it does not look like an error.
        words = _matched(Report([Error([last.text])], last, reading.length, is_raised=False), signatures)
        if words.signature and not ending:
            return words
    lost_peers = [each for each in reversed(ending) if each.signature and each.signature.follows_peer]
    if lost_peers:
        # Once a peer is gone, whatever talks to it fails too.
        own = [each for each in ending[ending.index(lost_peers[0]) :] if each.is_own]
    if known := [each for each in own if each.signature]:
        # A program logs an error, and then its own rewording of it. The more exact signature comes first.
        together = (each for each in known if each.report.position == known[0].report.position)
        return min(together, key=lambda each: signatures.index(each.signature))
    # When a program logs several errors as it gives up, the first is the cause and the later ones only report giving
    # up. But an error that repeats comes from retries, and then the last error is the cause.
    if len({each.error.lines[0] for each in own}) == len(own):
        own = [each for each in reversed(own) if each.report.position == own[0].report.position]
    lost_peers.sort(key=lambda each: not each.report.is_raised)
    return next(iter([*lost_peers, *own, *(each for each in ending if each.report.is_raised), *ending]), None)


def _ending(reading: Reading, signatures: Sequence[Signature]) -> Iterator[RootError]:
    """Yields the errors that the program did not survive, from the last to the first."""
    end, points_back, has_followers = reading.length, False, False
    for report in reversed(reading.reports[-_MAX_REPORTS:]):
        if report.is_harmless:
            continue
        # PyTorch puts the rank before a traceback only when the exception ends the process.
        is_fatal = points_back or (has_followers and "[rank" in report.first.process)
        if is_fatal and (report.is_raised or report.first.level is Level.ERROR):
            allowed = _AFTER_ONE_OF_MANY
        elif report.second and reading.second and reading.second - report.second > _SURVIVED_SECONDS:
            continue
        else:
            allowed = _AFTER_AN_EXCEPTION if report.is_raised else _AFTER_A_LINE
        words = report.chain[-1].lines[0]
        is_followed = end - report.position > (_AFTER_AN_EXCEPTION if wording.points_back(words) else allowed)
        if is_followed and (report.buffered_from is None or reading.size - report.buffered_from > _PYTHONS_BUFFERS):
            continue
        yield (found := _matched(report, signatures))
        if not found.is_own:
            end, has_followers = report.position, True
        if wording.points_back(words):
            points_back = not wording.names_a_signal(words)  # a signal leaves no exception
        elif report.is_raised and not wording.is_interruption(words):
            points_back = False  # this is the exception that the launcher referred to


def _of_first_process(raised: list[RootError]) -> RootError:
    """Returns the last exception of the process that failed first, among those that failed together."""
    chosen, seen = raised[0], {raised[0].report.first.process}
    for each in raised[1:]:
        if chosen.report.position - each.report.position >= PROGRESS:
            break
        process = each.report.first.process
        # An exception without a process tag is the launcher's, which repeats the error that ended it.
        if process not in seen and process and chosen.report.first.process:
            chosen = each
        seen.add(process)
    return chosen


def _matched(report: Report, signatures: Sequence[Signature]) -> RootError:
    lines = [
        (error, number, line[: wording.READ_LENGTH].lower())
        for error in report.chain
        for number, line in enumerate(error.lines)
    ]
    whole = "\n".join(line for _, _, line in lines)
    for signature in signatures:
        if signature.matches(whole):
            error, number, _ = next(each for each in lines if signature.matches(each[2]))
            return RootError(report, error, signature, number)
    # Skip a cause that only wraps another process's traceback or a cancelled task, because its result says more.
    telling = (error for error in report.chain if RootError(report, error).is_own)
    return RootError(report, next(telling, report.chain[-1]))


def _cut(text: str, limit: int) -> str:
    """Shortens the text in the middle, because a long message starts with its context and ends with its cause."""
    if len(text) <= limit:
        return text
    head = limit * 2 // 5
    return f"{text[:head]} ... {text[len(text) - (limit - head - 5) :]}"
