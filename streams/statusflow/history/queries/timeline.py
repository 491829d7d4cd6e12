"""A lane for each root: its health over a range, and the edits of its spec."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from statusflow._util import wall_clock
from statusflow.history.contract import TimelineQuery
from statusflow.history.coverage import ObservedTime, StoredCoverage
from statusflow.history.queries.selecting import range_of
from statusflow.history.queries.steps import Step, StoredRoot, TimeRange
from statusflow.history.storage import compression
from statusflow.history.storage.schema import entries, milliseconds
from statusflow.model import event_types, wire
from statusflow.model.health import UNWELL, WORST_FIRST
from statusflow.model.times import format_time
from statusflow.records.overview import is_minor
from statusflow.records.text import wording

_FINEST = 500
"""Stays shorter than 1 / `_FINEST` of the range are joined, so a lane has at most about twice this many."""
_MOST_EDITS = 100
_FAILED_RUN = 600_000
"""A failed run ranks like this many milliseconds of trouble, however long ago it failed."""
_RANKS = {health.value: rank for rank, health in enumerate(WORST_FIRST)}


class _Stay(NamedTuple):
    since: int
    until: int
    health: str
    causes: Counter[str]
    """For how many milliseconds each reason was that of the first cause."""


class _EditData(msgspec.Struct):
    changes: list[object] = []
    """They are passed on unread, with any fields that this release does not know."""


class _EditEvent(msgspec.Struct):
    time: str
    data: _EditData


def timeline(connection: Connection, query: TimelineQuery) -> dict[str, Any]:
    """Returns the fields of `Timeline`."""
    coverage, (since, until) = StoredCoverage(connection, query.cluster), range_of(query)
    if query.until is None:
        until = max(since, coverage.until or milliseconds(wall_clock.now()))
    if query.since is None:
        since = min(until, coverage.since or until)
    found = TimeRange(connection, query, max(since, coverage.expired), until)
    ordered = _most_troubled_first(found, query, since, until)
    found.keep_only(root.number for root in ordered[query.offset : query.offset + query.limit])

    steps = {root.number: of_root for root, of_root in found.steps()}
    lanes = []
    for root in found.roots.values():
        stays = _joined(
            _stays(steps.get(root.number, ()), coverage.of(root.cluster), since, until), (until - since) / _FINEST
        )
        lanes.append(
            {name: getattr(root, name) for name in ("id", "cluster", "kind", "namespace", "name")}
            | {"stays": [_described(stay) for stay in stays]}
            | {"edits": _edits(connection, root, max(since, coverage.expired), until)}
        )
    return {**_span(since, until), "lanes": lanes, "total": len(ordered), "coverage": coverage.described(since, until)}


def _most_troubled_first(found: TimeRange, query: TimelineQuery, since: int, until: int) -> list[StoredRoot]:
    """Sorts the roots by their time in trouble."""
    troubled, changes = Counter[int](), Counter[int]()
    for root, steps in found.steps():
        changes[root.number] = len(steps) - (steps[0].time < found.since)
        for step, end in _with_ends(steps, until):
            if step.health == "Failed" and root.is_run:
                troubled[root.number] = max(troubled[root.number], _FAILED_RUN if step.time >= since else 0)
            elif step.stuck or step.health in UNWELL:
                troubled[root.number] += 1 + end - max(step.time, since)

    shows_all, sought = not query.overview or query.asks_by_name, query.names_sought
    shown = (
        root
        for number, root in found.roots.items()
        if shows_all
        or any(word in root.name.casefold() for word in sought)
        or not is_minor(root.api_group, root.kind, "Degraded" if troubled[number] else "Healthy", is_part=root.is_part)
    )
    return sorted(
        shown,
        key=lambda root: (
            root.name.casefold() not in sought,
            -troubled[root.number],
            -changes[root.number],
            root.name,
            root.id,
        ),
    )


def _with_ends(steps: Sequence[Step], until: int) -> Iterator[tuple[Step, int]]:
    return zip(steps, [*(later.time for later in steps[1:]), until], strict=False)


def _stays(steps: Sequence[Step], observed: ObservedTime, since: int, until: int) -> Iterator[_Stay]:
    spans = [(max(start, since), min(end, until)) for start, end in observed.spans if end >= since and start <= until]
    for step, end in _with_ends(steps, until):
        for start, stop in spans if step.health != "Deleted" else ():
            began, ended = max(start, step.time), min(stop, end)
            # A stay of no length is shown too, because a job may fail and be deleted in the same moment.
            if began < ended or began == ended == step.time:
                yield _Stay(began, ended, step.health, Counter({step.cause: ended - began} if step.cause else {}))


def _joined(stays: Iterable[_Stay], finest: float) -> list[_Stay]:
    joined: list[_Stay] = []
    for stay in stays:
        last = joined[-1] if joined and joined[-1].until == stay.since else None
        if last and (last.health == stay.health or stay.until - last.since < finest):
            if last.health == stay.health:
                # Adding the counters with `+` would drop a cause of no length.
                last.causes.update(stay.causes)
            worst = min(last, stay, key=lambda one: _RANKS[one.health])
            joined[-1] = worst._replace(since=last.since, until=stay.until)
        else:
            joined.append(stay)
    return joined


def _described(stay: _Stay) -> dict[str, Any]:
    causes = {reason: length / 1000 for reason, length in stay.causes.most_common()}
    return {**_span(stay.since, stay.until), "health": stay.health, "cause": next(iter(causes), None), "causes": causes}


def _edits(connection: Connection, root: StoredRoot, since: int, until: int) -> list[dict[str, Any]]:
    entry = entries.c
    chosen = entry.root == root.number, entry.time.between(since, until), entry.type == event_types.SPEC_CHANGED
    found = connection.scalars(sql.select(entry.body).where(*chosen).order_by(entry.time.desc()).limit(_MOST_EDITS))
    return [_edit(compression.unpack(body).event) for body in found][::-1]


def _edit(json: bytes) -> dict[str, Any]:
    event = msgspec.json.decode(json, type=_EditEvent)
    words = wording.changes_text(msgspec.convert(event.data.changes, list[wire.FieldChange]))
    return {"time": event.time, "changes": event.data.changes, "words": words}


def _span(since: int, until: int) -> dict[str, str]:
    return {"since": format_time(since / 1000), "until": format_time(until / 1000)}
