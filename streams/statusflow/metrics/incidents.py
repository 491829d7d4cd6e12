"""Counts the open incidents, as `statusflow incidents` lists them."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from statusflow.incidents.describing import workloads_among
from statusflow.incidents.index import IncidentIndex
from statusflow.incidents.listing import listed
from statusflow.incidents.members import Member, severity_of
from statusflow.metrics import catalogue
from statusflow.metrics.labels import Labels, bounded_gauge, cause_and_fault
from statusflow.records.filters import Filter


class IncidentMetrics(Collector):
    """One incident can hit several teams, so the counts by team are a metric of their own, and give no total."""

    def __init__(self, index: IncidentIndex) -> None:
        self._index = index

    def collect(self) -> Iterator[Metric]:
        if not self._index.model.caught_up:
            return
        now = time.time()
        whole: Counter[Labels] = Counter()
        by_team: Counter[Labels] = Counter()
        for found in listed(self._index, Filter(), now):
            if found.is_held or found.is_expired:
                continue
            affected = workloads_among([member for member in found.members if member.trouble.ended is None])
            cluster, (cause, fault) = affected[0].entry.cluster, _first_cause(affected)
            whole[cluster, found.severity, _word(found.silenced_until is not None), cause, fault] += 1
            for team, share in _by_team(affected).items():
                audible = [member for member in share if member.silenced_until <= now]
                by_team[cluster, severity_of(audible or share), _word(not audible), cause, fault, team] += 1
        yield bounded_gauge(catalogue.INCIDENTS, whole)
        yield bounded_gauge(catalogue.TEAM_INCIDENTS, by_team)


def _first_cause(members: Sequence[Member]) -> tuple[str, str]:
    """As in the report, an incident is labelled with the cause of the first workload that it hit."""
    first = min(members, key=lambda member: (member.trouble.began, member.id))
    return cause_and_fault(first.trouble.cause, first.entry)


def _by_team(members: Sequence[Member]) -> dict[str, list[Member]]:
    shares: defaultdict[str, list[Member]] = defaultdict(list)
    for member in members:
        shares[member.team].append(member)
    return shares


def _word(is_true: bool) -> str:
    return "true" if is_true else "false"
