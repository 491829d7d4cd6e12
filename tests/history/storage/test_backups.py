"""Backing up a history that is being written, and restoring it."""

import shutil
from contextlib import closing

import pytest

from statusflow.errors import StatusflowError
from statusflow.history.ingest.batch import Heard, HistoryBatch, ReadPosition
from statusflow.history.ingest.writing import store
from statusflow.history.storage import backups, schema
from statusflow.history.storage.database import Database, NoRoom
from tests.history.support import events_at, events_in, flips
from tests.support.objects import START
from tests.support.programs import DATA, statusflow


def contents(database):
    with database.reading() as connection:
        tables = {
            name: [row._asdict() for row in connection.execute(table.select().order_by(*table.primary_key))]
            for name, table in schema.metadata.tables.items()
        }
    for row in tables[schema.entries.name]:
        del row["number"]
    return tables


@pytest.mark.slow
@pytest.mark.parametrize("into", ["sqlite", pytest.param("postgresql", marks=pytest.mark.server)])
def test_a_backup_is_one_moment_of_a_live_history_and_goes_on_after_a_restore(database, into, tmp_path, request):
    events, file = flips(2), tmp_path / "backup.db"
    places = {("changes", 0): ReadPosition(200, 0, START)}
    store(database, HistoryBatch(events[:200], heard=[Heard("default", START + 400, START)], places=places))
    before = contents(database)

    count = backups.back_up(database, file, lambda _: store(database, HistoryBatch(events)))
    assert (count, events_in(database)) == (200, events)
    assert [path.name for path in tmp_path.iterdir() if "backup" in path.name] == ["backup.db"]
    assert file.stat().st_mode & 0o077 == 0

    place = str(tmp_path / "new.db") if into == "sqlite" else request.getfixturevalue("postgresql").new_database()
    backups.restore(file, place, lambda _: None)
    with closing(Database.open(place, create=True)) as restored:
        assert contents(restored) == before
        store(restored, HistoryBatch(events))
        assert events_in(restored) == events


@pytest.mark.slow
def test_nothing_is_replaced_and_a_backup_that_breaks_off_leaves_no_file(database, place, tmp_path):
    store(database, HistoryBatch(flips(1)))
    (folder := tmp_path / "backups").mkdir()

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        backups.back_up(database, folder / "a.db", interrupt)
    assert list(folder.iterdir()) == []

    backups.back_up(database, folder / "a.db", lambda _: None)
    (folder / "notes.txt").write_text("no database" * 100)
    refused = {
        "exists already": lambda: backups.back_up(database, folder / "a.db", print),
        "No such file or directory": lambda: backups.back_up(database, folder / "no" / "b.db", print),
        "holds a history already": lambda: backups.restore(folder / "a.db", place, print),
        "not a database": lambda: backups.restore(folder / "notes.txt", str(folder / "new.db"), print),
    }
    for words, attempt in refused.items():
        with pytest.raises(StatusflowError, match=words):
            attempt()
    assert not (folder / "new.db").exists()


@pytest.mark.process
@pytest.mark.parametrize("small_disk", ["3m"], indirect=True)
def test_a_backup_on_a_nearly_full_volume_is_whole_or_absent(small_disk, tmp_path):
    with closing(Database.open(str(tmp_path / "history.db"), create=True)) as database:
        store(database, HistoryBatch(flips(18)))
        database.checkpoint()
        size = (tmp_path / "history.db").stat().st_size
        assert size < shutil.disk_usage(small_disk).free < 2 * size

        backups.back_up(database, small_disk / "first.db", lambda _: None)
        with pytest.raises(NoRoom):
            backups.back_up(database, small_disk / "second.db", lambda _: None)

        assert [file.name for file in small_disk.iterdir()] == ["first.db"]
        assert events_at(str(small_disk / "first.db")) == events_in(database)


@pytest.mark.process
def test_the_commands_carry_the_oldest_format_over(tmp_path):
    old = shutil.copy(DATA / "formats" / "history-1.sqlite", tmp_path / "old.db")
    statusflow("backup", tmp_path / "backup.db", env={"STATUSFLOW_HISTORY": str(old)})
    statusflow("restore", tmp_path / "backup.db", "--history", tmp_path / "new.db")
    assert events_at(str(tmp_path / "new.db")) == events_at(str(old)) != []
