"""What an answer about the past says of the history's extent and its gaps."""

import time
from collections.abc import Iterator

from statusflow.cli.answers.blocks import Remark
from statusflow.model import wire
from statusflow.model.times import format_time, whole_seconds
from statusflow.records.derived_fields import seconds

_GAPS_NAMED = 10


def gaps(coverage: wire.Coverage) -> Iterator[Remark]:
    for gap in coverage.gaps[-_GAPS_NAMED:]:
        where = f" in {gap.cluster}" if gap.cluster else ""
        yield Remark(
            f"statusflow: a gap{where} from {whole_seconds(gap.since)} to {whole_seconds(gap.until)}: {gap.reason}"
        )
    if (more := len(coverage.gaps) - _GAPS_NAMED) > 0:
        yield Remark(f"statusflow: and {more:,} earlier gaps")


def extent(coverage: wire.Coverage) -> str:
    if not (coverage.since and coverage.until):
        return "The history is empty."
    return f"The history goes from {whole_seconds(coverage.since)} to {whole_seconds(coverage.until)}."


def uncovered(coverage: wire.Coverage, since: float | None, until: float | None, slack: float) -> Iterator[Remark]:
    """Names the gaps, and the history's extent if the range exceeds it. A live history may lag by `slack`."""
    yield from gaps(coverage)
    begins_later = since is not None and since < seconds(coverage.since)
    if begins_later or (time.time() if until is None else until) > seconds(coverage.until) + slack:
        yield Remark(extent(coverage))


def asked_range(since: float | None, until: float | None) -> Iterator[Remark]:
    """Shows how the range was understood: `--until 09:20` means today, even if --since is on another day."""
    if since is not None and until is not None:
        yield Remark(f"From {moment_text(since)} to {moment_text(until)}.")


def moment_text(moment: float) -> str:
    return whole_seconds(format_time(moment))
