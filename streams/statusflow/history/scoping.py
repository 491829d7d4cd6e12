"""A connection carries the scope of the person who asks, so that no query has to pass it on, or can forget to.

`selecting.roots_that_fit` applies it to the roots, and `StoredCoverage` to the clusters.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import Connection

from statusflow.records.scope import EVERYTHING, Scope


def scope_of(connection: Connection) -> Scope:
    scope: Scope = connection.get_execution_options().get("scope", EVERYTHING)
    return scope


@contextmanager
def limited(connection: Connection, scope: Scope) -> Iterator[Connection]:
    before = scope_of(connection)
    try:
        yield connection.execution_options(scope=scope)
    finally:
        connection.execution_options(scope=before)


def whole_clusters(connection: Connection) -> AbstractContextManager[Connection]:
    """Lets the queries within it read other people's roots too.

    That is only for learning which troubles are one incident. Nothing else of those roots may reach an answer.
    """
    return limited(connection, scope_of(connection).whole_clusters())
