"""A real PostgreSQL on loopback, in a folder of its own; its streaming replica; and a PgBouncer in front of it."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from statusflow.kafka.broker import free_ports
from tests.support.programs import missing, wait_for

USER = "nobody" if os.getuid() == 0 else None  # it refuses to run as root


def program(name):
    """Debian keeps the server's programs off the PATH."""
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    return shutil.which(name, path=os.pathsep.join(folders)) or missing(f"{name}, of PostgreSQL")


class PostgreSQL:
    def __init__(self, replica_of=None, **settings):
        maker = program("pg_basebackup" if replica_of else "initdb")
        self.folder, [self.port] = Path(tempfile.mkdtemp(prefix="statusflow-pg-")), free_ports(1)
        self._numbers, self._process = itertools.count(), None
        self._settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""} | settings
        self.own(self.folder)
        arguments = ["--no-sync", "--auth=trust", "--username=statusflow", "--encoding=UTF8", "--locale=C", "data"]
        if replica_of:
            source = f"--dbname={replica_of.url('postgres')}"
            arguments = ["--no-sync", "--checkpoint=fast", "--write-recovery-conf", source, "--pgdata=data"]
        subprocess.run([maker, *arguments], user=USER, cwd=self.folder, check=True, capture_output=True)

    def own(self, folder):
        if USER:
            shutil.chown(folder, USER)

    def start(self):
        options = [f"--{name}={value}" for name, value in self._settings.items()]
        with (self.folder / "log").open("ab") as log:
            command = [program("postgres"), "-D", "data", *options]
            self._process = subprocess.Popen(command, user=USER, cwd=self.folder, stdout=log, stderr=log)
        wait_for(self._answers, lambda: f"PostgreSQL:\n{(self.folder / 'log').read_text()}")
        return self

    def _answers(self):
        with suppress(psycopg.OperationalError):
            self.execute("SELECT 1")
            return True

    def url(self, database):
        return f"postgresql://statusflow@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def stop_replicating(self):
        """Of a replica. What the primary commits from now on does not reach it."""
        self.execute("ALTER SYSTEM SET primary_conninfo = ''")
        self.execute("SELECT pg_reload_conf()")
        wait_for(lambda: not self.execute("SELECT pid FROM pg_stat_wal_receiver"), "the end of the replication")

    def promote(self):
        assert self.execute("SELECT pg_promote()") == [(True,)]

    def new_database(self, folder=None):
        """Its URL. Its tables lie in `folder`, if one is given."""
        name = f"history_{next(self._numbers)}"
        if folder:
            self.own(folder)
            self.execute(f"CREATE TABLESPACE {name} LOCATION '{folder}'")
        self.execute(f"CREATE DATABASE {name} TABLESPACE {name if folder else 'pg_default'}")
        return self.url(name)

    @property
    def processes(self):
        server = psutil.Process(self._process.pid)
        return [server, *server.children(recursive=True)]

    def kill(self):
        self._process.send_signal(signal.SIGSTOP)  # so that it starts no more
        for process in (family := self.processes):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()
        wait_for(lambda: not any(map(_is_alive, family)), "the end of PostgreSQL")

    def close(self):
        if self._process and self._process.poll() is None:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()
        shutil.rmtree(self.folder)


@contextmanager
def replicated():
    """A primary, its streaming replica, and the URL of a database on the primary."""
    with closing(PostgreSQL()) as primary:
        place = primary.start().new_database()
        with closing(PostgreSQL(replica_of=primary)) as replica:
            yield primary, replica.start(), place


@contextmanager
def pgbouncer(server):
    """Its port. It pools by transaction, and hands out its sessions in turn."""
    path = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or missing("pgbouncer")
    [port] = free_ports(1)
    (settings := server.folder / f"pgbouncer-{port}.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port} user=statusflow\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
    )

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(f"postgresql://statusflow@127.0.0.1:{port}/postgres"):
            return True

    with subprocess.Popen([path, "--quiet", settings], user=USER, cwd=server.folder) as process:
        try:
            wait_for(answers, "PgBouncer")
            yield port
        finally:
            process.kill()


def url_of(database, *servers):
    """One that names several servers. `database` is its URL on any."""
    hosts = ",".join(f"127.0.0.1:{server.port}" for server in servers)
    return f"postgresql://statusflow@{hosts}/{database.rpartition('/')[2]}"


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
