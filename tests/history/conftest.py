from contextlib import closing

import pytest

from statusflow.history.storage.database import Database
from tests.history.postgresql import PostgreSQL


@pytest.fixture(scope="session")
def postgresql():
    with closing(PostgreSQL()) as server:
        yield server.start()


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, tmp_path):
    """What `--history` is given."""
    if request.param == "sqlite":
        return str(tmp_path / "history.db")
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture
def database(place):
    with closing(Database.open(place, create=True)) as opened:
        yield opened
