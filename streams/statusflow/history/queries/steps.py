"""The roots of a range and the states that they went through, read from columns. Only a filter may need a body."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal

import msgspec
import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

from statusflow.history.queries.selecting import END_OF_TIME, alive_within, chunks, latest_entry, roots_that_fit
from statusflow.history.storage import bulk, compression
from statusflow.history.storage.database import columns_in
from statusflow.history.storage.schema import ROOT_ORDER, entries, label_sets, roots
from statusflow.incidents.groupings.sweeps import may_be_run
from statusflow.model import wire
from statusflow.model.health import UNWELL, Health
from statusflow.records import entries as view_entries
from statusflow.records.filters import Filter

_BY_STATE = Filter.model_fields.keys() - {"cluster", "group", "kind", "namespace", "name", "uid", "overview"}


class StoredRoot(msgspec.Struct, array_like=True, frozen=True, gc=False):
    number: int
    id: str
    cluster: str
    api_group: str
    kind: str
    namespace: str
    name: str
    uid: str
    is_part: bool
    created: int | None

    @property
    def is_run(self) -> bool:
        """Failed is the end of a run. A service that has failed is still meant to work."""
        return may_be_run((self.api_group, self.kind))


class Step(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The state that a root has from `time` until its next step."""

    root: int
    time: int
    sequence: int
    version: int
    initial: bool
    health: Literal["Healthy", "Progressing", "Suspended", "Degraded", "Failed", "Unknown", "Succeeded", "Deleted"]
    """Literals are decoded to the same few objects, which compare quickly."""
    reason: str
    available: bool | None
    gpus: int
    stuck: bool
    flapping: bool
    cause: str | None
    cause_kind: str | None
    node: str | None
    infrastructure: bool
    label_set: int
    number: int
    stands_alone: bool | None


_FILTERED = (
    *("root", "health", "status", "reason", "stuck", "flapping", "label_set"),
    *("cause", "cause_kind", "node", "infrastructure", "crashed"),
)
_roots = msgspec.json.Decoder(list[StoredRoot], strict=False).decode
_steps = msgspec.json.Decoder(list[Step], strict=False).decode
_labels = msgspec.json.Decoder(dict[str, str]).decode

RootSteps = tuple[StoredRoot, list[Step]]
_StepTest = Callable[[Any], ColumnElement[bool]]
"""Builds a condition from an entry's columns."""


def _is_settled(step: Any) -> ColumnElement[bool]:
    """Matches a step at which the root is neither starting nor unwell, so no earlier step matters to a report."""
    runs = (step.health == "Progressing") & (step.reason == "Running") & step.cause.is_(None) & (step.gpus > 0)
    return sql.and_(~step.stuck, step.health.in_(("Healthy", "Succeeded", "Deleted")) | runs)


def _is_over(step: Any) -> ColumnElement[bool]:
    """Matches a step that ends a run, so no earlier step belongs to the next run."""
    return sql.and_(step.health.in_(("Succeeded", "Failed", "Deleted")))


class TimeRange:
    """The roots of a range and their steps. Another thread reads ahead, so leave the connection alone meanwhile."""

    def __init__(self, connection: Connection, wanted: Filter, since: int, until: int) -> None:
        self.since, self.until, self._connection = since, until, connection
        self._conditions = [*roots_that_fit(connection, wanted), *alive_within(since, until)]
        self._stored_columns = columns_in(connection, entries)
        self._step = self._select(Step.__struct_fields__)
        query = sql.select(*(roots.c[name] for name in StoredRoot.__struct_fields__)).where(*self._conditions)
        self.roots = {root.number: root for root in _roots(bulk.as_json(connection, query))}
        """The roots that match the filter at some time in the range."""
        if any(getattr(wanted, name) not in (None, [], "") for name in _BY_STATE):
            fitting = self._fitting(wanted)
            self.keep_only(number for number in self.roots if number in fitting)

    def keep_only(self, numbers: Iterable[int]) -> None:
        self.roots = {number: self.roots[number] for number in list(numbers)}

    @cached_property
    def labels(self) -> dict[int, dict[str, str]]:
        """The labels that each `label_set` stands for."""
        return {number: _labels(text) for number, text in self._connection.execute(label_sets.select())}

    def steps(self) -> Iterator[RootSteps]:
        """Yields each root with its last step before the range, if it had one, and its steps within the range."""
        for root, steps in self._read(self._last_time_of(lambda _: sql.true()), sql.literal(self.until)):
            # Several steps can share the last moment before the range.
            yield root, steps[max(bisect_left(steps, self.since, key=attrgetter("time")) - 1, 0) :]

    def steps_with_past(self, *, whole_periods: bool = False) -> Iterator[RootSteps]:
        """Works like `steps`, but starts each root as early as a report needs.

        A root's past matters only while it is starting or unhealthy. A run that fails is charged for all the GPUs that
        it ever held, so it is read from its start. With `whole_periods`, each root is also followed until it is
        settled.
        """
        end = self._first_time_of(_is_settled) if whole_periods else sql.literal(self.until)
        failed = entries.alias().c
        in_time = failed.time.between(self.since, END_OF_TIME if whole_periods else self.until)
        failure = sql.select(failed.time).where(failed.root == roots.c.number, in_time, failed.health == "Failed")
        kinds_of_runs = filter(may_be_run, {(root.api_group, root.kind) for root in self.roots.values()})
        is_run = sql.tuple_(roots.c.api_group, roots.c.kind).in_([*kinds_of_runs])
        start = sql.case(
            (~is_run, self._last_time_of(_is_settled)),
            (failure.limit(1).correlate(roots).scalar_subquery().is_not(None), self._last_time_of(_is_over)),
            else_=self._last_time_of(lambda step: _is_settled(step) | _is_over(step)),
        )
        return self._read(start, end)

    def troubled(self) -> set[int]:
        """Returns the roots that are Degraded, Failed or stuck at some time within the range."""
        is_troubled = entries.c.health.in_(UNWELL) | entries.c.stuck
        within = sql.select(entries.c.root).where(entries.c.time.between(self.since, self.until))
        opening = sql.select(entries.c.root).select_from(self._with_openings).where(*self._conditions)
        either = sql.union(within.where(is_troubled), opening.where(is_troubled))
        return self.roots.keys() & set(self._connection.scalars(either))

    def _select(self, names: Iterable[str]) -> sql.Select[*tuple[Any, ...]]:
        """Selects these columns of the entries. A column that an earlier format lacks is null."""
        return sql.select(
            *(entries.c[name] if name in self._stored_columns else sql.null().label(name) for name in names)
        )

    @property
    def _with_openings(self) -> sql.Join:
        return roots.outerjoin(entries, entries.c.number == latest_entry(before=self.since))

    def _last_time_of(self, test: _StepTest) -> ColumnElement[int]:
        """Selects the time of a root's last step before the range that passes the test, or 0 if none does."""
        step = entries.alias().c
        last = sql.select(step.time).where(step.root == roots.c.number, step.time < self.since, test(step))
        return sql.func.coalesce(last.order_by(step.time.desc()).limit(1).correlate(roots).scalar_subquery(), 0)

    def _first_time_of(self, test: _StepTest) -> ColumnElement[int]:
        """Selects the time of a root's first step after the range that passes the test, or else the end of time."""
        step = entries.alias().c
        first = sql.select(step.time).where(step.root == roots.c.number, step.time > self.until, test(step))
        return sql.func.coalesce(first.order_by(step.time).limit(1).correlate(roots).scalar_subquery(), END_OF_TIME)

    def _read(self, start: ColumnElement[int], end: ColumnElement[int]) -> Iterator[RootSteps]:
        of_root = (entries.c.root == roots.c.number) & entries.c.time.between(start, end)
        query = self._step.select_from(roots.join(entries, of_root)).order_by(roots.c.number, *ROOT_ORDER)
        for text in bulk.in_pieces(self._connection, query, roots.c.number, sorted(self.roots)):
            for number, steps in groupby(_steps(text), key=attrgetter("root")):
                yield self.roots[number], list(steps)

    def _fitting(self, wanted: Filter) -> set[int]:
        """Returns the roots whose state matches at some time.

        Of the causes it sees only the first one's reason, code, fault and Node.
        """
        columns = self._select((*_FILTERED, "number"))
        opening = columns.select_from(self._with_openings).where(*self._conditions)
        within = columns.where(entries.c.time.between(self.since, self.until))
        *alike, number = sql.union_all(opening, within).subquery().c
        distinct = sql.select(*alike, sql.func.max(number).label("number")).group_by(*alike)
        found = [state for state in self._connection.execute(distinct) if state.root in self.roots]
        with_cause = (state.number for state in found if state.cause is not None)
        causes = dict(self._first_causes(with_cause)) if wanted.fault or wanted.reason else {}
        states = [
            view_entries.of_snapshot(self._snapshot(state, causes.get(state.number)), b"", str(state.root))
            for state in found
        ]
        return {int(entry.id) for entry in wanted.model_copy(update={"overview": False}).select(states)}

    def _first_causes(self, numbers: Iterable[int]) -> Iterator[tuple[int, wire.Cause]]:
        """Unpacks the first cause of these entries, because no column holds its code."""
        for chunk in chunks(numbers):
            query = sql.select(entries.c.number, entries.c.body).where(entries.c.number.in_(chunk))
            for number, body in self._connection.execute(query):
                yield number, msgspec.json.decode(compression.unpack(body).record, type=wire.Snapshot).causes[0]

    def _snapshot(self, state: sql.Row[*tuple[Any, ...]], whole_cause: wire.Cause | None) -> wire.Snapshot:
        code, fault = (whole_cause.code, whole_cause.fault) if whole_cause else (None, None)
        cause = wire.Cause(state.cause_kind, "", state.cause, "", node=state.node, code=code, fault=fault)
        root = self.roots[state.root]
        resource = wire.Resource(
            cluster=root.cluster,
            group=root.api_group,
            kind=root.kind,
            namespace=root.namespace,
            name=root.name,
            uid=root.uid,
            created=None,
            owner=None,
            labels=self.labels[state.label_set],
        )
        return wire.Snapshot(
            resource=resource,
            status=state.status,
            health=Health(state.health),
            reason=state.reason,
            causes=[] if state.cause is None else [cause],
            stuck=state.stuck,
            flapping=state.flapping,
            recent_crash=wire.Cause("Pod", "", "", "") if state.crashed else None,
            # No column holds the rest.
            message="",
            details={},
            truncated=False,
            first_seen="",
            since="",
            updated="",
            sequence=1,
            version=1,
        )
