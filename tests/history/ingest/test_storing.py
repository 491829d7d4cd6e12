import json
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from statusflow.collector.kubernetes.inventory.announced import Inventory
from statusflow.errors import StatusflowError, UsageError
from statusflow.history.ingest.batch import HistoryBatch, PresenceCheck, ReadPosition
from statusflow.history.ingest.claims import DatabaseClaims
from statusflow.history.ingest.writing import store
from statusflow.history.storage import schema
from statusflow.history.storage.database import Database, DatabaseError
from statusflow.model.times import parse_time
from tests.history.support import events_in, keep, pages, records_at, report_of
from tests.records.support import as_released
from tests.support.cases import all_case_events
from tests.support.objects import START, Replayed, deployment, pod
from tests.support.programs import DATA, ROOT, statusflow

FIXTURE = DATA / "formats" / "history-1"


@pytest.fixture(scope="module")
def changes():
    with closing(Database.in_memory()) as database:
        return keep(database, all_case_events())


def in_time_order(changes):
    return sorted(changes, key=lambda change: parse_time(json.loads(change)["time"]))


@pytest.mark.slow
def test_events_come_back_byte_for_byte_in_time_order_whatever_the_page(database, changes):
    store(database, HistoryBatch(changes))

    assert events_in(database) == events_in(database, limit=97) == in_time_order(changes)
    assert events_in(database, order="newest", limit=97) == in_time_order(changes)[::-1]


@pytest.mark.slow
def test_repeats_are_stored_once_however_they_are_cut(database, changes):
    chance, start = random.Random(2), 0
    while start < len(changes):
        end = start + chance.randrange(1, 60)
        store(database, HistoryBatch(changes[max(0, start - chance.randrange(80)) : end] * 2))
        start = end
    store(database, HistoryBatch(changes))

    assert events_in(database) == in_time_order(changes)


@pytest.mark.slow
def test_replicas_that_start_and_write_at_once_store_each_event_once(place, changes):
    def replica(size):
        with closing(Database.open(place, create=True)) as database:
            for start in range(0, len(changes), size):
                store(database, HistoryBatch(changes[start : start + size]))

    with ThreadPoolExecutor() as threads:
        list(threads.map(replica, (23, 40, 71)))

    with closing(Database.open(place)) as database:
        assert events_in(database) == in_time_order(changes)


def test_the_position_is_stored_with_the_events_or_not_at_all(database, changes):
    with pytest.raises((DatabaseError, OverflowError)):
        store(database, HistoryBatch(changes, places={("changes", 0): ReadPosition(2**70, 0, 0)}))

    assert events_in(database) == []


def test_what_is_no_event_is_skipped_and_any_text_is_kept(database, caplog):
    nasty = "nul\0 ' \" ; -- \U0001f4a5" + "x" * 3000
    changes = Replayed([deployment(labels={"team": nasty}), pod(waiting="ErrImagePull", message=nasty)]).changes
    values = [json.dumps(change).encode() for change in changes]

    store(database, HistoryBatch([b"", b"\xff", b"{}", b'{"type": "x", "data": {}}', *values]))

    assert events_in(database) == values
    assert "skipped 4 messages" in caplog.text


def test_a_record_of_release_0_1_is_the_state_of_a_quiet_root_until_it_vanishes(database):
    [record] = map(as_released, Replayed([deployment(at=0)]).current.values())
    store(database, HistoryBatch(records=[json.dumps(record).encode()] * 2))
    store(database, HistoryBatch(presence=PresenceCheck(present=set(), last_heard={"default": START + 50})))

    assert records_at(database, START + 49) == {"uid-web": record}
    assert records_at(database, START + 50)["uid-web"]["reason"] == "Vanished"


def test_filters_choose_among_events(database):
    labels = {"labels": {"team": "nlp"}}
    keep(
        database,
        [deployment("api", at=0), deployment(at=0, **labels), pod(waiting="ErrImagePull", at=100), pod(at=200)],
    )

    def healths(**query):
        return [json.loads(event)["data"]["health"] for event in events_in(database, **query)]

    assert healths(label=["team=nlp"]) == healths(kind=["deploy"], name=["web"]) == ["Healthy", "Degraded", "Healthy"]
    assert healths(health=["Degraded"]) == healths(q="errimagepull") == ["Degraded"]
    assert healths(health=["Degraded"], recoveries=True) == healths(since=START + 100) == ["Degraded", "Healthy"]
    assert healths(name=["web"], until=START + 100) == ["Healthy", "Degraded"]
    assert healths(root=next(pages(database, name=["api"])).items[0].root) == ["Healthy"]
    assert healths(kind=["job"]) == []


def test_a_health_word_in_a_search_is_text_too(database):
    keep(database, [deployment(at=0), pod(waiting="ErrImagePull", message="failed to pull the image", at=100)])

    assert len(events_in(database, q="failed to pull")) == 1


def differences_from_schema(database):
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        found = compare_metadata(context, schema.metadata)
    return [one for one in found if getattr(one[1], "name", "") != schema.REPORT_INDEX]


def test_the_migrations_give_the_tables_that_the_code_expects(database):
    assert differences_from_schema(database) == []


@pytest.mark.slow
def test_a_database_of_format_1_is_migrated_with_its_events(place, changes):
    with closing(Database.open(place, create=True)) as database:
        store(database, HistoryBatch(changes))
        with database.writing() as connection:
            connection.exec_driver_sql(f"DROP INDEX IF EXISTS {schema.REPORT_INDEX}")
            for column in ("stands_alone", "crashed"):
                connection.exec_driver_sql(f"ALTER TABLE statusflow_entries DROP COLUMN {column}")
            connection.exec_driver_sql("DROP TABLE statusflow_claims")
            connection.exec_driver_sql("UPDATE statusflow_version SET version_num = '1'")
    with closing(Database.open(place)) as database:
        assert differences_from_schema(database) != []
        unmigrated = report_of(database, crashed=False)

    with closing(Database.open(place, create=True)) as database:
        assert (differences_from_schema(database), events_in(database)) == ([], in_time_order(changes))
        assert report_of(database) == unmigrated != {}


def test_the_claim_of_format_2_is_read(tmp_path):
    shutil.copy(FIXTURE.with_name("history-2.sqlite"), tmp_path / "history.db")
    source = SimpleNamespace(clusters=["default"], inventory=Inventory())

    with closing(Database.open(str(tmp_path / "history.db"), create=True)) as database:
        claim = DatabaseClaims(database, source, print).get("default")

    assert (claim.revision, claim.identity.uid) == (1, "5d1c0e52-7a40-4c0b-9a53-0b6a4f6e2c11")


def test_a_newer_format_is_refused(place, database):
    with database.writing() as connection:
        connection.exec_driver_sql("UPDATE statusflow_version SET version_num = '999'")

    with pytest.raises(UsageError, match=r"has format 999.*Run a newer one"):
        Database.open(place, create=True)


@pytest.mark.parametrize("writes", [False, True], ids=["reader", "writer"])
@pytest.mark.parametrize("format", range(1, int(schema.VERSION) + 1))
def test_each_format_opens_whole(tmp_path, format, writes):
    """The first fixture is what `replay --history` made of two situations. All hold the events that it printed."""
    shutil.copy(FIXTURE.with_name(f"history-{format}.sqlite"), tmp_path / "history.db")
    printed = list(map(json.loads, in_time_order(FIXTURE.with_suffix(".jsonl").read_text().splitlines())))

    with closing(Database.open(str(tmp_path / "history.db"), create=writes)) as database:
        assert not writes or differences_from_schema(database) == []
        assert list(map(json.loads, events_in(database))) == printed
        last = {event["data"]["resource"]["uid"]: event["data"]["health"] for event in printed}
        found = records_at(database, parse_time(printed[-1]["time"]))
        assert {uid: record["health"] for uid, record in found.items()} == last
        assert set(report_of(database, by="cause")) == {"NodeNotReady", "ImagePullBackOff"}


@pytest.mark.process
def test_a_wrong_place_is_named_and_left_as_it_was(tmp_path):
    (text := tmp_path / "notes.txt").write_text("not a database\n" * 100)
    with closing(sqlite3.connect(foreign := tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE mine (x)")
    wrong = {
        text: "is not a database",
        foreign: "the database of something else",
        tmp_path: "is a folder",
        tmp_path / "no" / "history.db": "No such file",
        "mysql://127.0.0.1/history": "postgresql://",
    }
    for place, cause in wrong.items():
        with pytest.raises(StatusflowError, match=cause):
            Database.open(str(place), create=True)
    assert text.read_text() == "not a database\n" * 100

    asked = statusflow("history", "--history", tmp_path / "typo.db", check=False)
    assert (asked.returncode, "No such file" in asked.stderr, (tmp_path / "typo.db").exists()) == (2, True, False)


def test_a_password_is_in_no_error(postgresql):
    done = statusflow("history", "--history", postgresql.url("none").replace("@", ":hunter2@"), check=False)

    assert 'database "none" does not exist' in done.stderr
    assert "hunter2" not in done.stderr


def test_a_root_that_is_back_unchanged_never_vanished(database):
    keep(database, [deployment(at=0)])
    id = next(pages(database)).items[0].root
    store(database, HistoryBatch(presence=PresenceCheck(present=set(), last_heard={"default": START + 50})))
    assert records_at(database, START + 60)["uid-web"]["health"] == "Deleted"

    store(database, HistoryBatch(appeared=[id]))

    assert records_at(database, START + 10**6)["uid-web"]["health"] == "Healthy"


def test_a_record_that_is_read_before_its_event_gives_way_to_it(database):
    for change in Replayed([deployment(at=0), pod(waiting="ErrImagePull", at=100)]).changes:
        record = {name: value for name, value in change["data"].items() if name not in ("previous", "initial")}
        store(database, HistoryBatch(records=[json.dumps(record | {"history": []}).encode()]))
        store(database, HistoryBatch([json.dumps(change).encode()]))

    with database.reading() as connection:
        forms = connection.exec_driver_sql("SELECT form FROM statusflow_entries").scalars().all()
    assert forms == [schema.EntryForm.EVENT] * 2


def test_the_sql_of_the_docs(database):
    keep(database, [pod(waiting="ErrImagePull", at=0), deployment(at=0, labels={"team": "nlp"})])
    query = (ROOT / "docs/reference/history.md").read_text().partition("```sql")[2].partition("```")[0]

    with database.reading() as connection:
        assert connection.exec_driver_sql(query).all() == [("nlp", "ErrImagePull", 1)]


def test_a_new_file_is_opened_although_another_process_is_about_to_write_it(tmp_path):
    """SQLite does not wait for that lock when it changes the journal mode."""
    other = sqlite3.connect(path := tmp_path / "history.db", isolation_level=None, check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    refusals, explained = [], Database._explained

    def let_go(database, error):
        refusals.append(error.sqlite_errorname), other.close()
        return explained(database, error)

    with patch.object(Database, "_explained", let_go):
        Database.open(str(path), create=True).close()
    with closing(sqlite3.connect(path)) as connection:
        (mode,) = connection.execute("PRAGMA journal_mode").fetchone()
    assert (refusals, mode) == (["SQLITE_BUSY"], "wal")
