"""Builds the report of what failures cost, by adding up the tops of each group."""

from collections import defaultdict
from collections.abc import Collection, Container, Sequence
from statistics import median

from sqlalchemy import Connection

from statusflow.history import scoping
from statusflow.history.answers import Period, ReportTable, Row
from statusflow.history.contract import ReportQuery, ReportRow
from statusflow.history.coverage import StoredCoverage
from statusflow.history.queries import aggregation
from statusflow.history.queries.aggregation import Totals, UnhealthyPeriod
from statusflow.history.queries.incidents import IncidentCounter, blind_gaps
from statusflow.history.queries.selecting import range_of
from statusflow.history.queries.steps import Step, StoredRoot, TimeRange
from statusflow.history.storage.schema import hours, milliseconds
from statusflow.incidents import blind_spots
from statusflow.incidents.policy import IncidentPolicy
from statusflow.kinds.declaration import NODE
from statusflow.model.times import format_time
from statusflow.records.filters import Filter
from statusflow.records.overview import is_minor

Group = tuple[str | None, ...]

_MAY_LACK = 0.01
"""The previous period may begin before the history by at most this share of its length."""
_OF_ROOT = {"name": ("name", "kind", "namespace", "cluster"), **{by: (by,) for by in ("namespace", "kind", "cluster")}}
_NARROWING = Filter.model_fields.keys() - {"cluster", "overview"}
_OF_FAILURE = {"node": ("node", "cluster"), "cause": ("cause",)}


def report(connection: Connection, query: ReportQuery, policy: IncidentPolicy) -> ReportTable:
    coverage, (since, until) = StoredCoverage(connection, query.cluster), range_of(query)
    now = _groups(connection, query, policy, coverage, max(since, coverage.expired), until)
    table = ReportTable(list(now.keys), now.rows(), coverage.described(since, until))
    earlier: dict[Group, Row] = {}
    if query.compare and (start := _start_of_period_before(coverage, since, until)):
        earlier = _groups(connection, query, policy, coverage, max(start, coverage.expired), since - 1).figures()
        gaps = coverage.described(start, since).gaps
        table.previous = Period(format_time(start / 1000), format_time(since / 1000), gaps)
    for row in table.rows:
        row["previous"] = earlier.get(tuple(row[key] for key in table.keys))
    return table


def _start_of_period_before(coverage: StoredCoverage, since: int, until: int) -> int | None:
    """Returns None unless the history covers the previous period, whose counts would otherwise be too low."""
    length = min(until, coverage.until or 0) - since
    return since - length if length > 0 and since - length >= (coverage.since or 0) - length * _MAY_LACK else None


def _groups(
    connection: Connection, query: ReportQuery, policy: IncidentPolicy, coverage: StoredCoverage, start: int, until: int
) -> "_Groups":
    found = TimeRange(connection, query, start, until)
    plumbing: set[int] = set()
    if not (query.parts or query.asks_by_name):
        # Plumbing is nearly always healthy and would inflate the shares, so only its incidents count.
        found.keep_only(number for number, root in found.roots.items() if not root.is_part)
        plumbing = {number for number, root in found.roots.items() if _is_minor(root)}
    groups, hold = _Groups(query.by, found, plumbing), milliseconds(policy.hold)
    counter = IncidentCounter(policy, counts_subjects=query.by in ("name", "kind"))
    for period in aggregation.aggregate(found, coverage, hold, groups.of_time):
        if totals := groups.of_period(period):
            totals.add(period)
        if period.is_incident:
            counter.add(period, totals)

    is_narrowed = any(getattr(query, name) not in (None, [], "") for name in _NARROWING)
    if is_narrowed or not scoping.scope_of(connection).is_everything:
        # The Nodes tell which losses belong together, whether or not they are asked for.
        with scoping.whole_clusters(connection):
            nodes = TimeRange(connection, Filter(cluster=query.cluster, group=[NODE[0]], kind=[NODE[1]]), start, until)
        nodes.keep_only(nodes.troubled() - found.roots.keys())
        for period in aggregation.aggregate(nodes, coverage, hold, lambda *_: Totals()):
            if period.is_incident:
                counter.add(period, None)
    if not is_narrowed:
        for gap in blind_gaps(coverage, policy, start, until):
            groups.count_blind_spot(gap.cluster or "")
    counter.count(connection)
    return groups


def _is_minor(root: StoredRoot) -> bool:
    return is_minor(root.api_group, root.kind, "Healthy", is_part=root.is_part)


class _Groups:
    def __init__(self, by: str, found: TimeRange, plumbing: Container[int]) -> None:
        self._by, self._roots, self._plumbing = by, found.roots, plumbing
        self._is_of_failures = by in _OF_FAILURE
        label = f"label:{by}" if by in ReportRow.model_fields else by
        self.keys: Sequence[str] = _OF_ROOT.get(by) or _OF_FAILURE.get(by) or (label,)
        self._by_label_set: dict[int, Group] = {}
        if not (by in _OF_ROOT or by in _OF_FAILURE):
            name = by.removeprefix("label:")
            self._by_label_set = {number: (labels.get(name),) for number, labels in found.labels.items()}
        self._totals: defaultdict[Group, Totals] = defaultdict(Totals)
        self._ungrouped = Totals()

    def of_time(self, root: StoredRoot, step: Step) -> Totals:
        # Time at work belongs to no Node and no cause.
        return self._ungrouped if self._is_of_failures or root.number in self._plumbing else self._of_root(root, step)

    def _of_root(self, root: StoredRoot, step: Step) -> Totals:
        if self._by in _OF_ROOT:
            return self._totals[tuple(getattr(root, key) for key in self.keys)]
        return self._totals[self._by_label_set[step.label_set]]

    def of_period(self, period: UnhealthyPeriod) -> Totals | None:
        root, blamed = self._roots[period.first.root], period.blamed
        if not self._is_of_failures:
            return self._of_root(root, blamed)
        if self._by == "node" and not blamed.node:
            return None
        return self._totals[(blamed.node, root.cluster) if self._by == "node" else (aggregation.cause_of(blamed),)]

    def count_blind_spot(self, cluster: str) -> None:
        """Counts an unwatched time as an incident of its cluster. It belongs to no team or namespace."""
        named = {"cluster": cluster, "name": cluster, "kind": blind_spots.CLUSTER, "cause": blind_spots.CLUSTER_SILENT}
        if self._by != "node":
            totals = self._totals[tuple(named.get(key, "" if key == "namespace" else None) for key in self.keys)]
            totals.failures[True, blind_spots.CLUSTER_SILENT] += 1

    def figures(self) -> dict[Group, Row]:
        return {
            group: {"roots": self._count_of(totals.roots)} | _figures(totals, of_failures=self._is_of_failures)
            for group, totals in self._totals.items()
            if totals.failures or (totals.roots and not self._is_of_failures)
        }

    def _count_of(self, numbers: Collection[int]) -> int:
        """The tops that a Node or a cause hit are counted by name, so a job that is submitted again is the same job."""
        if not self._is_of_failures:
            return len(numbers)
        return len(
            {(root.cluster, root.kind, root.namespace, root.name) for root in map(self._roots.__getitem__, numbers)}
        )

    def rows(self) -> list[Row]:
        rows = [dict(zip(self.keys, group, strict=True)) | figures for group, figures in self.figures().items()]
        first = ("roots", "incidents") if self._is_of_failures else ("gpu_hours_lost", "incidents")
        return sorted(rows, key=lambda row: ([-row[name] for name in first], [row[key] or "" for key in self.keys]))


def _figures(totals: Totals, *, of_failures: bool) -> Row:
    own, infrastructure = (
        {cause: count for (fault, cause), count in totals.failures.most_common() if fault == side}
        for side in (False, True)
    )
    return {
        "observed_hours": None if of_failures else hours(totals.working),
        "healthy_share": _share(totals.healthy, totals.working),
        "available_share": _share(totals.serving, totals.serving + totals.not_serving),
        "incidents": totals.failures.total(),
        "median_seconds_to_recover": _median_seconds(totals.to_recover),
        "longest_seconds_to_recover": max(totals.to_recover) / 1000 if totals.to_recover else None,
        "queue_hours": None if of_failures else hours(totals.queued.total()),
        "median_seconds_in_queue": _median_seconds(list(totals.queued.values())),
        "median_seconds_to_ready": _median_seconds(totals.to_ready),
        "failed_runs": totals.failed_runs,
        "own_failures": sum(own.values()),
        "infrastructure_failures": sum(infrastructure.values()),
        "failures": {"own": own, "infrastructure": infrastructure},
        "gpu_hours": None if of_failures else hours(totals.gpu),
        "gpu_hours_degraded": hours(totals.gpu_degraded),
        "gpu_hours_failed": hours(totals.gpu_failed),
        "gpu_hours_lost": hours(totals.gpu_lost),
    }


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 6) if whole else None


def _median_seconds(times: Sequence[int]) -> float | None:
    return median(times) / 1000 if times else None
