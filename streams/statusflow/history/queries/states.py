"""The records as they were at one moment."""

import sqlalchemy as sql
from sqlalchemy import Connection

from statusflow.engine.policy import Policy
from statusflow.errors import StatusflowError
from statusflow.history.coverage import StoredCoverage
from statusflow.history.ingest import missing_roots
from statusflow.history.queries.selecting import alive_within, latest_entry, roots_that_fit, scope_within
from statusflow.history.storage import compression
from statusflow.history.storage.schema import EntryForm, entries, milliseconds, number_of, roots
from statusflow.model.times import format_time
from statusflow.records.filters import Filter
from statusflow.records.read_model import ReadModel
from statusflow.records.scope import Scope


class Forgotten(StatusflowError):
    """The moment lies before what the history has kept."""


def scope_at(connection: Connection, moment: float) -> Scope:
    """Returns the connection's scope as it applies to a model of all roots at that moment."""
    time = milliseconds(moment)
    return scope_within(connection, time - milliseconds(Policy.retention), time)


def model_at(connection: Connection, moment: float, wanted: Filter, id: str | None = None) -> ReadModel:
    """Returns a read model with at least the roots that match.

    A deleted root is included if the filter names it, or if a worker would still have kept it at that moment.
    """
    time = milliseconds(moment)
    if time < (expired := StoredCoverage(connection).expired):
        raise Forgotten(f"the history before {format_time(expired / 1000)} has expired")
    conditions = roots_that_fit(connection, wanted)
    if id:
        conditions.append(roots.c.number == number_of(id))
    elif not wanted.names_roots:
        conditions += alive_within(time - milliseconds(Policy.retention), time)
    latest = roots.join(entries, entries.c.number == latest_entry(before=time + 1))
    model = ReadModel()
    # The entry of a root that vanished has no body.
    earlier = entries.alias().c
    last_with_body = latest_entry(before=time + 1, forms=[EntryForm.EVENT, EntryForm.REVISION])
    body = sql.func.coalesce(
        entries.c.body, sql.select(earlier.body).where(earlier.number == last_with_body).scalar_subquery()
    )
    query = sql.select(roots.c.id, entries.c.form, entries.c.time, body).select_from(latest).where(*conditions)
    for root, form, since, stored in connection.execute(query).all():
        record = compression.unpack(stored).record
        model.apply_root(root, missing_roots.record_after(record, since) if form == EntryForm.VANISHED else record)
    model.mark_caught_up()
    return model
