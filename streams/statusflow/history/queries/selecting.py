"""Translates the API's filters and a person's scope to SQL, and looks up a root's latest entry."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

from statusflow.history.contract import RangeQuery
from statusflow.history.ingest.pending_entries import storable
from statusflow.history.scoping import scope_of
from statusflow.history.storage.schema import ROOT_ORDER, EntryForm, entries, label_sets, milliseconds, roots
from statusflow.records.filters import Filter
from statusflow.records.patterns import Patterns, Values
from statusflow.records.scope import Grant, Scope

END_OF_TIME = 2**53
_NUMBERS_AT_ONCE = 1000
_AS_GLOB = str.maketrans({"[": "[[]", "?": "[?]"})
_AS_LIKE = str.maketrans({"*": "%", "%": "/%", "_": "/_", "/": "//"})

Conditions = list[ColumnElement[bool]]


def chunks(numbers: Iterable[int]) -> Iterator[list[int]]:
    """Splits the numbers into chunks, because a statement takes a limited number of parameters."""
    rest = iter(numbers)
    while chunk := list(islice(rest, _NUMBERS_AT_ONCE)):
        yield chunk


def range_of(query: RangeQuery) -> tuple[int, int]:
    """Returns the query's range in milliseconds. Both ends belong to it."""
    return milliseconds(query.since or 0), END_OF_TIME if query.until is None else milliseconds(query.until)


def latest_entry(*, before: int | None = None, forms: Collection[EntryForm] = ()) -> sql.ScalarSelect[int]:
    """Selects the number of the latest entry for each row of `roots` in the enclosing query.

    It is one index look-up.
    """
    of_root = entries.alias().c
    query = sql.select(of_root.number).where(of_root.root == roots.c.number)
    if before is not None:
        query = query.where(of_root.time < before)
    if forms:
        query = query.where(of_root.form.in_([sql.literal_column(str(int(form))) for form in forms]))
    latest_first = (of_root[column.name].desc() for column in ROOT_ORDER)
    return query.order_by(*latest_first).limit(1).correlate(roots).scalar_subquery()


def roots_that_fit(connection: Connection, wanted: Filter) -> Conditions:
    """Returns the conditions on the fields of a root that never change, and those of the connection's scope."""
    conditions, scope = _of_fields(connection, wanted), scope_of(connection)
    if not scope.is_everything:
        conditions.append(sql.or_(sql.false(), *(_granted(connection, grant) for grant in scope.grants)))
    return conditions


def scope_within(connection: Connection, since: int, until: int) -> Scope:
    """Returns the connection's scope, with the ids of those roots of this range that it may see."""
    if (scope := scope_of(connection)).is_everything:
        return scope
    visible = sql.select(roots.c.id).where(*alive_within(since, until), *roots_that_fit(connection, Filter()))
    return replace(scope, ids=frozenset(connection.scalars(visible)))


def _granted(connection: Connection, grant: Grant) -> ColumnElement[bool]:
    """Returns the condition that a root is covered by the grant.

    A root must have the grant's labels at its latest entry, and must never have had another value for one of them. So
    neither team sees the past of a root that moved between teams, but a root that was labelled late keeps its past.
    """
    conditions = _of_fields(connection, grant.filter)
    as_json = sql.type_coerce if connection.dialect.name == "sqlite" else sql.cast
    for name, typed in grant.labels.items():
        sets, latest, earlier = label_sets.alias().c, entries.alias().c, entries.alias().c
        value = as_json(sets.labels, sql.JSON)[name].as_string()
        fits = sql.and_(*_allowed(connection, value, Values.of(typed)))
        own, foreign = (sql.select(sets.number).where(value.is_not(None), test) for test in (fits, ~fits))
        conditions += [
            sql.exists().where(latest.number == latest_entry(), latest.label_set.in_(own)).correlate(roots),
            ~sql.exists().where(earlier.root == roots.c.number, earlier.label_set.in_(foreign)).correlate(roots),
        ]
    return sql.and_(sql.true(), *conditions)


def _of_fields(connection: Connection, wanted: Filter) -> Conditions:
    columns = roots.c
    given = {
        columns.cluster: wanted.cluster,
        columns.api_group: wanted.group,
        columns.namespace: wanted.namespace,
        columns.name: wanted.name,
        columns.uid: wanted.uid,
    }
    conditions = [one for column, typed in given.items() for one in _allowed(connection, column, Values.of(typed))]
    if wanted.kind:
        known = connection.execute(sql.select(columns.api_group, columns.kind).where(*conditions).distinct())
        kinds = [(group, kind) for group, kind in known if wanted.allows_kind(group, kind)]
        fits = ((columns.api_group == group) & (columns.kind == kind) for group, kind in kinds)
        conditions.append(sql.or_(sql.false(), *fits))
    return conditions


def _allowed(connection: Connection, column: ColumnElement[str], values: Values) -> Conditions:
    conditions = [_fits(connection, column, values.wanted)] if values.wanted else []
    if values.excluded:
        conditions.append(~_fits(connection, column, values.excluded))
    return conditions


def _fits(connection: Connection, column: ColumnElement[str], patterns: Patterns) -> ColumnElement[bool]:
    fits: Conditions = [column.in_([*map(storable, patterns.exact)])] if patterns.exact else []
    for pattern in map(storable, patterns.wild):
        if connection.dialect.name == "sqlite":  # whose LIKE ignores case
            fits.append(column.bool_op("GLOB")(pattern.translate(_AS_GLOB)))
        else:
            fits.append(column.like(pattern.translate(_AS_LIKE), escape="/"))
    return sql.or_(*fits)


def alive_within(since: int, until: int) -> Conditions:
    return [roots.c.began <= until, roots.c.ended.is_(None) | (roots.c.ended >= since)]
