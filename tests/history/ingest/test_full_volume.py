"""A SQLite history on a file system that is really too small for it."""

import asyncio
import shutil
from contextlib import closing

import pytest
import sqlalchemy as sql

from statusflow.history.ingest import expiry, writing
from statusflow.history.ingest.batch import HistoryBatch
from statusflow.history.ingest.recorder import Recorder
from statusflow.history.storage import schema
from statusflow.history.storage.database import Database, NoRoom
from statusflow.model.times import parse_time
from tests.history.support import ROOTS, YEAR, events_in, fill, flips, pages, records_at, report_of
from tests.support.objects import START

pytestmark = pytest.mark.parametrize("small_disk", ["3m"], indirect=True)


@pytest.fixture(scope="module")
def rounds():
    changes = flips(36)
    return [changes[start : start + ROOTS] for start in range(0, len(changes), ROOTS)]


@pytest.fixture
def database(small_disk):
    with closing(Database.open(str(small_disk / "history.db"), create=True)) as opened:
        yield opened


def record(database, rounds):
    async def store():
        for changes in rounds:
            await asyncio.wait_for(Recorder(database, YEAR).store(HistoryBatch(changes)), 30)

    asyncio.run(store())


@pytest.mark.process
def test_a_history_that_outgrows_its_volume_gives_up_only_its_oldest_entries(database, small_disk, rounds, caplog):
    record(database, rounds)

    begins = parse_time(next(pages(database, limit=1)).coverage.since)
    kept = [change for changes in rounds[int(begins - START) // 300 + 1 :] for change in changes]
    assert 10 < len(kept) / ROOTS < len(rounds) - 5
    assert sorted(events_in(database, since=begins)) == sorted(kept)
    assert len(records_at(database, begins + 1)) == ROOTS
    assert "expires early" in caplog.text
    database.close()
    assert shutil.disk_usage(small_disk).free >= 3 * 2**20 // 10


@pytest.mark.process
def test_nothing_is_given_up_for_the_sake_of_other_files(database, small_disk, rounds):
    record(database, rounds[:10])
    database.checkpoint()
    fill(small_disk, but=200_000)

    with pytest.raises(NoRoom):
        writing.store(database, HistoryBatch(rounds[10]))
    assert not expiry.make_room(database, 200_000)
    assert len(events_in(database)) == 10 * ROOTS


@pytest.mark.process
def test_room_is_made_even_where_far_less_than_the_reserve_is_left(database, small_disk, rounds):
    record(database, rounds[:20])
    database.close()
    fill(small_disk, but=128 * 1024)

    assert expiry.make_room(database, 500_000)
    record(database, [[change] for change in rounds[20]])
    assert {*rounds[19], *rounds[20]} <= set(events_in(database))


@pytest.mark.process
def test_the_index_for_reports_is_added_only_where_there_is_room_for_it(database, small_disk, rounds):
    def has_index():
        with database.reading() as connection:
            return sql.inspect(connection).has_index(schema.entries.name, schema.REPORT_INDEX)

    assert has_index()
    with database.writing() as connection:
        connection.exec_driver_sql(f"DROP INDEX {schema.REPORT_INDEX}")  # as in a file of an earlier release
    record(database, rounds[:10])
    database.checkpoint()
    without = report_of(database)

    ballast = fill(small_disk, but=500_000)
    database.add_report_index()
    assert not has_index()

    ballast.unlink()
    database.add_report_index()
    assert has_index()
    assert report_of(database) == without
    assert len(without) == ROOTS
