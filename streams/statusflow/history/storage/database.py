"""Opens the database, brings its schema up to date, and gives transactions whose errors name their cause."""

import errno
import os
import stat
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from operator import itemgetter
from pathlib import Path
from typing import Any

import sqlalchemy as sql
import tenacity
from sqlalchemy import Connection, Engine, exc
from sqlalchemy.dialects import postgresql, sqlite

from statusflow.errors import StatusflowError, UsageError
from statusflow.history.storage.schema import (
    READABLE,
    REPORT_INDEX,
    REPORT_INDEX_COLUMNS,
    VERSION,
    VERSION_TABLE,
    entries,
)
from statusflow.history.storage.volume import MOST_RESERVED, Volume

BUSY_SECONDS = 30
_MOST_PAGES = 2**32 - 2
_CHECKPOINT_PAGES = 10_000
_WRITERS_LOCK = 0x73746174666C6F77
_NO_JIT = "SET LOCAL jit = off"  # compiling would take longer than any of our statements
_BY_INDEX = ("SET LOCAL enable_hashjoin = off", "SET LOCAL enable_mergejoin = off")
"""Our joins look up a few entries for each root. The planner expects far more, and would read the whole table."""
_ADD_REPORT_INDEX = f"CREATE INDEX IF NOT EXISTS {REPORT_INDEX} ON {entries.name} ({', '.join(REPORT_INDEX_COLUMNS)})"
_FORMS = "give the path of a SQLite file, or a URL such as postgresql://user@host/database"


class DatabaseError(StatusflowError):
    """The database is unreachable, is full or refused a statement. Nothing was committed, so a retry is safe."""


class NoRoom(DatabaseError):
    """The database's volume is full, or is down to its reserve."""


class Busy(DatabaseError):
    """Another process holds the lock of the SQLite file."""


class OtherCopy(StatusflowError):
    """Another copy of the database answers, which may lack the last commits. The transaction was not made."""


class Database:
    """A SQLite or PostgreSQL database. Its methods block, and any thread may call them."""

    def __init__(self, engine: Engine, name: str, *, file: Path | None = None, is_in_memory: bool = False) -> None:
        self.name, self.is_in_memory = name, is_in_memory
        self._engine, self._is_sqlite = engine, engine.dialect.name == "sqlite"
        self.can_lose_commits = not self._is_sqlite
        """Whether commits can be lost while this process runs. See `copy_of`."""
        # A database in memory has only one connection, which all threads share.
        self._connection_lock: AbstractContextManager[Any] = threading.Lock() if is_in_memory else nullcontext()
        self._file = file
        self.is_deferred = False
        """Whether the database has yet to be checked, created or migrated. See `open`."""
        self._opening = threading.Lock()

    @classmethod
    def open(cls, place: str, *, create: bool = False, may_defer: bool = False) -> "Database":
        """Opens the SQLite file or the PostgreSQL URL in `place`. With `create`, it is created or migrated as needed.

        With `may_defer`, a full volume or an unreachable server is no error here, because it can pass. Each transaction
        then first tries to finish the opening. A server that answers and refuses the login is still an error.
        """
        if "://" not in place or place.startswith("sqlite:///"):
            path = Path(place.removeprefix("sqlite:///")).expanduser()
            database = cls(_sqlite_file(path), str(path), file=path)
        else:
            database = cls(*_postgresql_server(place, create))
        try:
            database._prepare(create=create)
        except DatabaseError as error:
            if not (create and may_defer and (isinstance(error, NoRoom) or _is_unreachable(place))):
                raise
            database.is_deferred = True
        return database

    @classmethod
    def in_memory(cls) -> "Database":
        arguments = {"check_same_thread": False, "isolation_level": None}
        engine = sql.create_engine("sqlite://", poolclass=sql.StaticPool, connect_args=arguments)
        database = cls(engine, "the history in memory", is_in_memory=True)
        database._check_version(may_migrate=True)
        return database

    def close(self) -> None:
        with self._connection_lock:
            self._engine.dispose()

    def reading(self) -> AbstractContextManager[Connection]:
        """Opens a transaction that sees one snapshot of the database."""
        self._finish_opening()
        return self._reading()

    @contextmanager
    def writing(self, *, may_use_reserve: bool = False) -> Iterator[Connection]:
        """Opens a transaction for writing. Writers take turns, so that each sees all that the others have stored.

        It raises `NoRoom` if a SQLite file would grow into its volume's reserve, which is there for removing entries.
        """
        self._finish_opening()
        with self._writing() as connection:
            if self._file:
                volume = None if may_use_reserve else self.volume()
                pages = volume.largest_file // _pragma(connection, "page_size") if volume else _MOST_PAGES
                _pragma(connection, f"max_page_count = {min(max(pages, 1), _MOST_PAGES)}")
            yield connection

    @contextmanager
    def without_log(self) -> Iterator[None]:
        """Lets commits go straight into a SQLite file that nothing else uses, so that each is whole there or fails."""
        self._set_journal_mode("DELETE")
        yield
        self._set_journal_mode("WAL")

    def _set_journal_mode(self, mode: str) -> None:
        """SQLite refuses this at once, whatever its busy timeout, if another process is changing the mode too."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Busy),
            wait=tenacity.wait_random(0, 0.1),
            stop=tenacity.stop_after_delay(BUSY_SECONDS),
            reraise=True,
        )
        for attempt in retrying:
            with attempt, self._transaction(f"PRAGMA journal_mode = {mode}"):
                pass

    def volume(self) -> Volume | None:
        """Measures the volume of a SQLite file."""
        return Volume.of(self._file) if self._file else None

    def checkpoint(self) -> None:
        """Moves what a SQLite file's log holds into the file, so that the log's room can be used again."""
        if self._file:
            with self._transaction() as connection:
                _pragma(connection, "wal_checkpoint(PASSIVE)")

    def spare_bytes(self, volume: Volume) -> int:
        """Tells how much more the SQLite file can hold without the reserve."""
        with self.reading() as connection:
            pages, unused, size = (_pragma(connection, name) for name in ("page_count", "freelist_count", "page_size"))
        return unused * size + max(volume.largest_file - pages * size, 0)

    def add_report_index(self) -> None:
        """Gives a SQLite file the index that speeds reports up, if it lacks it and has ample room. Writers wait."""
        if not self._file:
            return
        with self.reading() as connection:
            if sql.inspect(connection).has_index(entries.name, REPORT_INDEX):
                return
        # The index takes an eighth of the file's size, and as much again in the log while it is built.
        if (volume := self.volume()) and self.spare_bytes(volume) < volume.file_size // 2:
            return
        with self.writing() as connection:
            connection.exec_driver_sql(_ADD_REPORT_INDEX)

    def _finish_opening(self) -> None:
        if not self.is_deferred:
            return
        if not self._is_sqlite:
            # An unreachable server takes long to fail, and callers must not wait for that one after another.
            with self._transaction():
                pass
        with self._opening:
            if self.is_deferred:
                self._prepare(create=True)
                self.is_deferred = False

    def _prepare(self, *, create: bool) -> None:
        if self._file:
            _check_file(self._file, create)
        self._check_version(may_migrate=create)

    def _reading(self) -> AbstractContextManager[Connection]:
        if self._is_sqlite:
            return self._transaction("BEGIN")
        return self._transaction("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", *_BY_INDEX, _NO_JIT)

    def _writing(self) -> AbstractContextManager[Connection]:
        if self._is_sqlite:
            return self._transaction("BEGIN IMMEDIATE")
        # A replica that freezes here must not hold up the others for good.
        patience = f"SET LOCAL idle_in_transaction_session_timeout = '{BUSY_SECONDS}s'"
        return self._transaction(patience, *_BY_INDEX, _NO_JIT, f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")

    @contextmanager
    def _transaction(self, *opening: str) -> Iterator[Connection]:
        try:
            with self._connection_lock, self._engine.begin() as connection:
                for statement in opening:
                    connection.exec_driver_sql(statement)
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            # SQLAlchemy's own text would quote the statement and its values.
            raise self._explained(getattr(error, "orig", error)) from None

    def _explained(self, error: BaseException) -> DatabaseError:
        text = f"{self.name}: " + str(error).strip().partition("\n")[0]
        code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""
        volume = self.volume()
        is_low = volume is not None and volume.free <= volume.reserve
        # SQLite reports a quota, and a lack of room for the files beside the database, as errors of other kinds.
        if (
            code in ("SQLITE_FULL", "53100")
            or code.startswith("SQLITE_IOERR")
            or (code == "SQLITE_CANTOPEN" and is_low)
        ):
            return NoRoom(text + (f" (it needs {volume.reserve / 2**20:.1f} MiB of its volume free)" if volume else ""))
        return Busy(text) if code == "SQLITE_BUSY" else DatabaseError(text)

    def _check_version(self, *, may_migrate: bool) -> None:
        with self._reading() as connection:
            tables = sql.inspect(connection).get_table_names()
            stored = sql.select(sql.column("version_num", sql.Text)).select_from(sql.table(VERSION_TABLE))
            version = connection.scalar(stored) if VERSION_TABLE in tables else None
        if version == VERSION or (version in READABLE and not may_migrate):
            return
        if version and int(version) > int(VERSION):
            raise UsageError(f"{self.name} has format {version}, and this release reads {VERSION}. Run a newer one")
        if not version and tables and self._is_sqlite:
            raise UsageError(f"{self.name} is the database of something else")
        if not may_migrate:
            raise UsageError(f"{self.name} holds no history in this release's format. `serve --history` creates one")
        self._migrate(is_new=not version)

    def _migrate(self, *, is_new: bool) -> None:
        from alembic import command, config  # slow to import, and seldom needed

        if self._is_sqlite:
            self._set_journal_mode("WAL")  # readers and the writer do not wait for each other
        with self._writing() as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "statusflow.history:migrations")
            command.upgrade(settings, VERSION)
            # For a file that has entries this takes long, so the recorder does it later.
            if is_new and self._file:
                connection.exec_driver_sql(_ADD_REPORT_INDEX)


def copy_of(connection: Connection) -> str:
    """Names the copy of the database that answers. While the name stays the same, no commit has been lost.

    A failover, a crash and a restore from a base backup all lead to another server process. Loading a dump makes the
    tables anew. A SQLite file loses commits only when the machine fails, and this process with it.
    """
    if connection.dialect.name == "sqlite":
        return ""
    query = f"SELECT extract(epoch FROM pg_postmaster_start_time()) || '/' || '{VERSION_TABLE}'::regclass::oid"
    return str(connection.exec_driver_sql(query).scalar_one())


def columns_in(connection: Connection, table: sql.Table) -> set[str]:
    """Returns the names of the columns that the table has in this database. An earlier format has fewer."""
    return set(connection.execute(sql.select(sql.text("*")).select_from(table).limit(0)).keys())


def insert(connection: Connection, table: sql.Table) -> postgresql.Insert | sqlite.Insert:
    """Returns the dialect's own INSERT, which can say what to do on a conflict."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def insert_new(connection: Connection, table: sql.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Inserts the rows, and skips those that exist already."""
    _insert_many(connection, table, rows, "ON CONFLICT DO NOTHING")


def insert_or_replace(connection: Connection, table: sql.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """No two of the rows may have the same primary key."""
    key = ", ".join(column.name for column in table.primary_key)
    values = ", ".join(f"{column.name} = excluded.{column.name}" for column in table.c if not column.primary_key)
    _insert_many(connection, table, rows, f"ON CONFLICT ({key}) DO UPDATE SET {values}")


def _insert_many(connection: Connection, table: sql.Table, rows: Sequence[Mapping[str, Any]], ending: str) -> None:
    """Passes the rows straight to the driver, because binding each value in SQLAlchemy takes a tenth of the time."""
    if not rows:
        return
    names = list(rows[0])
    into, values = f"INSERT INTO {table.name} ({', '.join(names)})", map(itemgetter(*names), rows)
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"{into} VALUES ({', '.join('?' * len(names))}) {ending}", [*values])
    else:
        # One statement, with a binary array for each column. None is prepared, so one for each row would be slow.
        arrays = ", ".join(f"%b::{table.c[name].type.compile(connection.dialect)}[]" for name in names)
        columns = tuple(map(list, zip(*values, strict=True)))
        connection.exec_driver_sql(f"{into} SELECT * FROM unnest({arrays}) {ending}", columns)


def _pragma(connection: Connection, text: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {text}").scalar_one())


def _check_file(path: Path, create: bool) -> None:
    try:
        # Closing a descriptor drops this process's locks on the file, so it is only opened if it is missing.
        if create and not path.exists():
            os.close(os.open(path, os.O_CREAT, 0o600))
        elif stat.S_ISDIR(path.stat().st_mode):
            raise UsageError(f"{path} is a folder: {_FORMS}")
    except OSError as error:
        problem = NoRoom if error.errno in (errno.ENOSPC, errno.EDQUOT) else UsageError
        raise problem(f"{path}: {error.strerror}") from None


def _sqlite_file(path: Path) -> Engine:
    arguments = {"timeout": BUSY_SECONDS, "isolation_level": None}
    engine = sql.create_engine(sql.URL.create("sqlite", database=str(path.absolute())), connect_args=arguments)

    @sql.event.listens_for(engine, "connect")
    def tune(connection: Any, _: object) -> None:
        # A power cut may undo the last transactions. That is safe, because their read positions are undone with them.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA cache_size = -32000")
        # The log must fit in the reserve, and give back what it took beyond that while a reader held it up.
        reserve = volume.reserve if (volume := Volume.of(path)) else MOST_RESERVED
        [page_size] = connection.execute("PRAGMA page_size").fetchone()
        connection.execute(f"PRAGMA wal_autocheckpoint = {min(reserve // 4 // page_size + 1, _CHECKPOINT_PAGES)}")
        connection.execute(f"PRAGMA journal_size_limit = {reserve // 2}")

    return engine


def _postgresql_server(place: str, writes: bool) -> tuple[Engine, str]:
    from statusflow.history.storage.postgresql import engine_for, name_of, parameters_of  # the driver is slow to import

    if (parameters := parameters_of(place)) is None:
        raise UsageError(f"--history: {_FORMS}")
    return engine_for(parameters, writes=writes, silence=BUSY_SECONDS), name_of(parameters)


def _is_unreachable(place: str) -> bool:
    from statusflow.history.storage.postgresql import is_unreachable, parameters_of

    parameters = parameters_of(place)
    return parameters is not None and is_unreachable(parameters)
