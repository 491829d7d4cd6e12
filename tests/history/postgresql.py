"""A real PostgreSQL on loopback, in a folder of its own."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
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
    def __init__(self, **settings):
        initdb = program("initdb")
        self.folder, [self.port] = Path(tempfile.mkdtemp(prefix="statusflow-pg-")), free_ports(1)
        self._numbers, self._process = itertools.count(), None
        self._settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""} | settings
        self.own(self.folder)
        arguments = ["--no-sync", "--auth=trust", "--username=statusflow", "--encoding=UTF8", "--locale=C", "data"]
        subprocess.run([initdb, *arguments], user=USER, cwd=self.folder, check=True, capture_output=True)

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
            connection.execute(statement)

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


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
