"""Says what failures cost, with a row for each group."""

import difflib
from collections.abc import Callable, Sequence
from typing import Any

from statusflow.cli import filters as flags
from statusflow.cli.answers import coverage
from statusflow.cli.answers.blocks import Answer, Remark, Table
from statusflow.errors import UsageError
from statusflow.history.answers import Period, Row
from statusflow.records.derived_fields import seconds
from statusflow.records.text import wording
from statusflow.settings import Settings
from statusflow.sources.from_history import open_past

_CAUSES_NAMED = 3
_COMPARED = ("healthy_share", "incidents", "gpu_hours_lost")
"""The table has no room to compare more. JSON and CSV compare all."""

_GROUPS = ("name", "namespace", "kind", "cluster", "node", "cause")


class Report:
    def __init__(
        self,
        settings: Settings,
        history: str | None,
        filters: dict[str, Any],
        *,
        by: str | None,
        since: float | None,
        until: float | None,
        everything: bool,
        compare: bool = True,
    ) -> None:
        """Asks the history, and so blocks."""
        from statusflow.history.contract import ReportQuery

        if "," in (by := by or settings.team_label):
            raise UsageError("--by takes one group. To see a part of it, add a filter such as --label team=nlp")
        hold = settings.hold if "hold" in settings.model_fields_set else None
        self._query = flags.query(
            ReportQuery, **filters, by=by, since=since, until=until, parts=everything, compare=compare, hold=hold
        )
        with open_past(settings, history) as past:
            self.found = past.report(self._query)
        self._stale_after = settings.stale_after

    def answer(self) -> Answer:
        if self.found.rows:
            yield _table(self.found.keys, self.found.rows)
        yield from self.remarks()

    def remarks(self) -> Answer:
        found, by, since, until = self.found, self._query.by, self._query.since, self._query.until
        yield from coverage.asked_range(since, until)
        if not found.rows:
            yield from coverage.gaps(found.coverage)
            yield Remark(f"Nothing to report. {coverage.extent(found.coverage)}")
            return
        yield from coverage.uncovered(found.coverage, since, until, self._stale_after)
        if self._query.compare and since is not None:
            yield Remark(_comparison(found.previous))
        if all(row[found.keys[0]] is None for row in found.rows):
            near = difflib.get_close_matches(by, _GROUPS, 1, 0.8)
            advice = "Records hold only those that --labels names, where the engine runs."
            yield Remark(f"No root has the label {by}. {f'Did you mean --by {near[0]}?' if near else advice}")


def _comparison(previous: Period | None) -> str:
    if not previous:
        return "The history does not hold the whole period before this one, so nothing is compared."
    since, until = (coverage.moment_text(seconds(time)) for time in (previous.since, previous.until))
    gaps = " The history has gaps in that period." if previous.gaps else ""
    return f"The earlier figures are those from {since} to {until}.{gaps}"


def _counted(causes: dict[str, int]) -> str:
    return ", ".join(f"{cause} {count}" for cause, count in causes.items())


def _share(share: float) -> str:
    """Formats a share as a percentage, and never rounds it up to 100%."""
    return f"{min(share, 0.9999) if share < 1 else 1:.2%}"


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "ROOTS": ("roots", "{:,}".format),
    "HEALTHY": ("healthy_share", _share),
    "AVAILABLE": ("available_share", _share),
    "INCIDENTS": ("incidents", "{:,}".format),
    "INFRA": ("infrastructure_failures", "{:,}".format),
    "RECOVERY": ("median_seconds_to_recover", wording.duration),
    "QUEUE": ("median_seconds_in_queue", wording.duration),
    "READY": ("median_seconds_to_ready", wording.duration),
    "GPU-H LOST": ("gpu_hours_lost", "{:,.1f}".format),
}


def _table(keys: Sequence[str], rows: Sequence[Row]) -> Table:
    """Leaves out the columns that are empty in every row."""
    keys = [key for key in keys if key != "cluster" or key == keys[0] or len({row[key] for row in rows}) > 1]
    columns = {
        heading: column for heading, column in _COLUMNS.items() if any(row[column[0]] is not None for row in rows)
    }
    table = [
        [
            *(row[key] or "(none)" for key in keys),
            *(_cell(row, name, words) for name, words in columns.values()),
            _first_causes(row),
        ]
        for row in rows
    ]
    return Table([*(key.upper() for key in keys), *columns, "FIRST CAUSES"], table)


def _cell(row: Row, name: str, words: Callable[[Any], str]) -> str:
    def text(figures: Row) -> str:
        return "-" if figures[name] is None else words(figures[name])

    previous = row.get("previous") if name in _COMPARED else None
    return f"{text(row)} (was {text(previous)})" if previous else text(row)


def _first_causes(row: Row) -> str:
    causes = sorted(
        [
            *row["failures"]["own"].items(),
            *((f"{cause} (infra)", n) for cause, n in row["failures"]["infrastructure"].items()),
        ],
        key=lambda counted: -counted[1],
    )
    more = len(causes) - _CAUSES_NAMED
    return _counted(dict(causes[:_CAUSES_NAMED])) + (f" (+{more} more)" if more > 0 else "")
