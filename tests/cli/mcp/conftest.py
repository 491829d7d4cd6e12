import json
import os
import socket
from contextlib import closing

import pytest

from statusflow.history.storage.database import Database
from tests.history.support import keep
from tests.support.programs import DATA


@pytest.fixture(autouse=True)
def no_settings_of_the_developer(monkeypatch):
    for name in [name for name in os.environ if name.startswith("STATUSFLOW_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def bad_rollout(tmp_path_factory):
    """The path of its history."""
    path = tmp_path_factory.mktemp("mcp") / "history.db"
    with closing(Database.open(str(path), create=True)) as database:
        keep(database, map(json.loads, (DATA / "situations" / "bad-rollout.jsonl").read_text().splitlines()))
    return path


@pytest.fixture
def refusing():
    """An address of our own, at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def silent():
    """A socket that takes connections and never answers, with its URL."""
    with socket.create_server(("127.0.0.1", 0)) as held:
        held.settimeout(60)
        yield held, f"http://127.0.0.1:{held.getsockname()[1]}"
