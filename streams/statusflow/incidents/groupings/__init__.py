"""The causes that troubles can share. Each module gives a trouble its span, or None if its cause does not apply."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from statusflow.incidents.groupings import nodes, schedules, subjects, sweeps
from statusflow.incidents.groups import Group, Item, Span
from statusflow.incidents.policy import IncidentPolicy
from statusflow.incidents.troubles import Trouble
from statusflow.ingest.events import GroupKind
from statusflow.kinds.declaration import NODE, starts_runs

# The first grouping that applies is used. Outages come before schedules, so that one outage takes in the runs of many
# CronJobs. Schedules come before other subjects, so that the runs of a CronJob with a wrong image stay together.
_GROUPINGS = (nodes.span_of, subjects.span_of_outage, schedules.span_of, subjects.span_of, sweeps.span_of)


def span_of(trouble: Trouble, policy: IncidentPolicy) -> Span:
    for grouping in _GROUPINGS:
        if span := grouping(trouble, policy):
            return span
    return Span(None, trouble.began, trouble.began)


def shares_only_by_origin(group_kind: GroupKind, owner_kind: str) -> bool:
    """Tells whether such a top's trouble stands alone unless its episode has an origin. That is so for a service."""
    kind = group_kind[1]
    return not (group_kind == NODE or starts_runs(kind) or starts_runs(owner_kind) or sweeps.may_be_run(group_kind))


def grouped(members: Iterable[Item]) -> Iterator[Group[Item]]:
    buckets: defaultdict[object, list[Item]] = defaultdict(list)
    for member in members:
        if member.span.bucket:
            buckets[member.span.bucket].append(member)
        else:
            yield Group.of(member)
    for bucket in buckets.values():
        yield from bucket[0].span.split(bucket)
