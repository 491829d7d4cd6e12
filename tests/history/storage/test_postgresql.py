"""PostgreSQL as it is run in production: with a replica that takes over, and behind a pooler."""

import subprocess
from contextlib import closing, suppress

import pytest

from statusflow.errors import StatusflowError, UsageError
from statusflow.history.ingest.batch import HistoryBatch
from statusflow.history.ingest.writing import store
from statusflow.history.storage.database import Database, DatabaseError
from statusflow.history.storage.postgresql import name_of, parameters_of
from tests.history.ingest.test_from_kafka import holds_exactly, publish, serve
from tests.history.postgresql import PostgreSQL, pgbouncer, program, replicated, url_of
from tests.history.support import events_at, events_in, flips, gaps_in
from tests.support.programs import wait_for
from tests.web.site import Client


@pytest.fixture
def servers():
    with replicated() as started:
        yield started


def has_replicated(place, count):
    with suppress(StatusflowError):
        return len(events_at(place)) == count


def test_what_a_failover_loses_comes_back_from_kafka(pipeline, servers):
    primary, replica, place = servers
    pipeline.run("topics", "--partitions", 2)
    changes = flips(2)
    for _ in range(2):
        serve(pipeline, url_of(place, replica, primary))
    publish(pipeline, changes[:100])
    wait_for(lambda: has_replicated(url_of(place, replica), 100))
    replica.stop_replicating()
    publish(pipeline, changes[100:200])
    holds_exactly(place, changes[:200])

    primary.kill()
    publish(pipeline, changes[200:])
    replica.promote()

    holds_exactly(url_of(place, replica), changes)
    with closing(Database.open(url_of(place, replica))) as database:
        assert gaps_in(database) == []


def test_what_an_older_dump_lacks_comes_back_from_kafka(pipeline, postgresql, tmp_path):
    pipeline.run("topics", "--partitions", 2)
    changes, place, dump = flips(1), postgresql.new_database(), tmp_path / "dump"
    serve(pipeline, place)
    publish(pipeline, changes[:100])
    holds_exactly(place, changes[:100])
    subprocess.run([program("pg_dump"), "--format=custom", "--file", dump, place], check=True)
    publish(pipeline, changes[100:])
    holds_exactly(place, changes)

    restore = [program("pg_restore"), "--clean", "--single-transaction", "--dbname", place, dump]
    wait_for(lambda: subprocess.run(restore, check=False).returncode == 0)  # it can lose a deadlock to the writer

    holds_exactly(place, changes)


def test_serve_starts_while_postgresql_is_down_and_fills_the_history_when_it_is_up(pipeline):
    pipeline.run("topics", "--partitions", 2)
    publish(pipeline, changes := flips(0))
    with closing(PostgreSQL()) as postgresql:
        site = Client(serve(pipeline, place := postgresql.url("postgres")).url)
        site.get("/api/v1/roots"), site.get("/api/v1/history", expect=503)
        wait_for(lambda: site.get("/api/v1/freshness")["history"]["behind"])

        postgresql.start()

        wait_for(lambda: has_replicated(place, len(changes)))
        holds_exactly(place, changes)


@pytest.mark.parametrize(
    ("database", "error"),
    [("misspelt", 'database "misspelt" does not exist'), ("postgres?sslmode=require", "does not support SSL")],
)
def test_a_server_that_answers_and_refuses_still_fails_the_start(postgresql, database, error):
    with pytest.raises(DatabaseError, match=error):
        Database.open(postgresql.url(database), create=True, may_defer=True)


@pytest.mark.server
def test_a_writer_leaves_a_server_that_has_become_read_only(servers):
    primary, replica, place = servers
    changes = flips(0)
    with closing(Database.open(url_of(place, primary, replica), create=True)) as database:
        wait_for(lambda: has_replicated(url_of(place, replica), 0))
        primary.execute("ALTER SYSTEM SET default_transaction_read_only = on")
        primary.execute("SELECT pg_reload_conf()")
        wait_for(lambda: primary.execute("SHOW transaction_read_only") == [("on",)])
        replica.promote()

        with pytest.raises(DatabaseError, match="read-only"):
            store(database, HistoryBatch(changes))
        store(database, HistoryBatch(changes))

    assert events_at(url_of(place, replica)) == changes


def test_writers_and_readers_share_the_sessions_of_a_pooler(postgresql):
    changes = flips(2)
    with pgbouncer(postgresql) as port:
        place = postgresql.new_database().replace(f":{postgresql.port}/", f":{port}/")
        with closing(Database.open(place, create=True)) as one, closing(Database.open(place, create=True)) as other:
            for start in range(0, len(changes), 20):
                for database in (one, other):
                    store(database, HistoryBatch(changes[start : start + 20]))
                    assert events_in(database) == changes[: start + 20]


@pytest.mark.parametrize(
    ("url", "name", "password"),
    [
        ("postgresql://me@a:1,b:2/past", "postgresql://me@a:1,b:2/past", None),
        ("postgres://me:x%40y@a,[::1]:2/past?sslmode=require", "postgresql://me@a,[::1]:2/past", "x@y"),
        ("postgresql://me:x/y?z%@a/past", "postgresql://me@a/past", "x/y?z%"),
        ("postgresql:///past?host=a,b&port=1&password=x", "postgresql://a:1,b:1/past", "x"),
        ("postgresql://db:5432/x?user=svc@proj.iam", "postgresql://svc@proj.iam@db:5432/x", None),
        ("postgresql://db:5432/x?user=svc@proj.iam&password=y", "postgresql://svc@proj.iam@db:5432/x", "y"),
        ("postgresql://me@db:5432/x?password=y@z", "postgresql://me@db:5432/x", "y@z"),
        ("postgresql://[::1]/x?password=y@z", "postgresql://[::1]/x", "y@z"),
        ("postgresql://db?password=y@z", "postgresql://db/", "y@z"),
        ("postgresql+psycopg://me@corp:x/y@a/past", "postgresql://me@corp@a/past", "x/y"),
        ("postgresql://me:1?y=z@a/past?application_name=b@c", "postgresql://me@a/past", "1?y=z"),
    ],
)
def test_a_url_is_read_as_libpq_does_and_named_without_its_password(url, name, password):
    parameters = parameters_of(url)
    assert (name_of(parameters), parameters.get("password")) == (name, password)


def test_a_user_with_an_at_sign_in_the_query_logs_in(postgresql):
    postgresql.execute('CREATE ROLE "svc@proj.iam" LOGIN SUPERUSER')
    place = postgresql.new_database().replace("statusflow@", "") + "?user=svc@proj.iam&password=hunter2"

    with closing(Database.open(place, create=True)) as database, database.reading() as connection:
        assert connection.exec_driver_sql("SELECT current_user").scalar() == "svc@proj.iam"
        assert "hunter2" not in database.name


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:x@hunter2@a/past",
        "postgresql://a/past?password=hunter2%zz",
        "postgresql://a:1/past?pasword=x@hunter2",
        "postgresql://a:1?usr=me@corp&password=hunter2",
    ],
)
def test_a_malformed_url_is_not_quoted(url):
    with pytest.raises(UsageError, match="--history") as refusal:
        parameters_of(url)
    assert "hunter2" not in str(refusal.value)
