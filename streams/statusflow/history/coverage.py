"""When each cluster was observed, and the gaps in that."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from statusflow.history.scoping import scope_of
from statusflow.history.storage import schema
from statusflow.model import wire
from statusflow.model.times import format_time
from statusflow.records.patterns import Values

EXPIRED = "the history has expired"
UNWATCHED = "nothing watched it"
_LAGGING_MS = 60_000


class StoredGap(NamedTuple):
    since: int
    """This is 0 for entries that have expired or were left out. The history then begins at the end of the gap."""
    until: int
    cluster: str | None
    """None stands for all clusters."""
    reason: str


class ObservedTime:
    """The spans in which one cluster was observed, as a clock that stands still in between."""

    def __init__(self, since: int, until: int, gaps: Iterable[StoredGap] = ()) -> None:
        spans = []
        for gap in sorted(gaps, key=lambda gap: gap.since):
            spans.append((since, min(gap.since, until)))
            since = max(since, gap.until)
        self.spans = [(start, end) for start, end in (*spans, (since, until)) if start < end]
        self._starts = [start for start, _ in self.spans]
        self._elapsed = list(accumulate((end - start for start, end in self.spans), initial=0))

    def clock(self, time: int) -> int:
        """Returns how many milliseconds had been observed by that time."""
        index = bisect_right(self._starts, time) - 1
        if index < 0:
            return 0
        start, end = self.spans[index]
        return self._elapsed[index] + (time if time < end else end) - start

    def clocks(self, times: list[int]) -> list[int]:
        """Applies `clock` to times that are in order. It is much quicker if no gap lies among them."""
        first, last = self.clock(times[0]), self.clock(times[-1])
        if last - first != times[-1] - times[0]:
            return list(map(self.clock, times))
        offset = first - times[0]
        return [time + offset for time in times]


class StoredCoverage:
    def __init__(self, connection: Connection, only: Collection[str] = ()) -> None:
        """Reads the coverage of the clusters in the connection's scope that fit the filter's values in `only`."""
        losses = [
            StoredGap(one.since, one.until, None, one.reason) for one in connection.execute(sql.select(schema.losses))
        ]
        self.expired = max((loss.until for loss in losses if loss.reason == EXPIRED), default=0)
        """Entries before this time are only kept as the state at it."""
        scope = scope_of(connection)
        known = (one for one in connection.execute(sql.select(schema.clusters)) if scope.allows_cluster(one.cluster))
        self.spans = {one.cluster: (one.since, one.until) for one in known if Values.of(only).allow(one.cluster)}
        self._gaps = sorted([*losses, *self._unwatched(connection)], key=lambda gap: gap.since)
        self._observed: dict[str, ObservedTime] = {}

    def _unwatched(self, connection: Connection) -> Iterator[StoredGap]:
        reached: defaultdict[str, int] = defaultdict(int)
        for watch in connection.execute(sql.select(schema.watches).order_by(schema.watches.c.since)):
            if 0 < reached[watch.cluster] < watch.since and watch.cluster in self.spans:
                yield StoredGap(reached[watch.cluster], watch.since, watch.cluster, UNWATCHED)
            reached[watch.cluster] = max(reached[watch.cluster], watch.until)
        # Timers make events after the watch has stopped.
        for cluster, (_, heard) in self.spans.items():
            if 0 < reached[cluster] < heard - _LAGGING_MS:
                yield StoredGap(reached[cluster], heard, cluster, UNWATCHED)

    def unwatched(self, since: int, until: int) -> list[StoredGap]:
        """Returns the gaps that touch this range, and in which nothing watched a cluster."""
        return [gap for gap in self._gaps if gap.reason == UNWATCHED and gap.until > since and gap.since < until]

    def of(self, cluster: str) -> ObservedTime:
        if cluster not in self._observed:
            gaps = (gap for gap in self._gaps if gap.cluster in (None, cluster))
            self._observed[cluster] = ObservedTime(*self.spans.get(cluster, (0, 0)), gaps)
        return self._observed[cluster]

    @property
    def since(self) -> int | None:
        first = min((since for since, _ in self.spans.values()), default=None)
        return first and max([first, *(gap.until for gap in self._gaps if not gap.since)])

    @property
    def until(self) -> int | None:
        return max((until for _, until in self.spans.values()), default=None)

    def described(self, since: int, until: int) -> wire.Coverage:
        """Returns what the history holds, with the gaps that touch this range."""
        first, last = self.since, self.until
        gaps = [gap for gap in self._gaps if gap.since and gap.until > max(since, first or 0) and gap.since < until]
        # One cluster may end before the others.
        for cluster, (_, heard) in sorted(self.spans.items()):
            if last and min(last, until) - heard > _LAGGING_MS and last > since:
                gaps.append(StoredGap(heard, last, cluster, "nothing has been heard of it since"))
        return wire.Coverage(
            since=_text(first) if first else None,
            until=_text(last) if last else None,
            gaps=[
                wire.Gap(since=_text(gap.since), until=_text(gap.until), cluster=gap.cluster, reason=gap.reason)
                for gap in gaps
            ],
        )


def _text(time: int) -> str:
    return format_time(time / 1000)
