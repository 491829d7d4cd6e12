import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from statusflow.history.storage.database import Database
from tests.history.postgresql import PostgreSQL
from tests.support.programs import missing


@pytest.fixture(scope="session")
def postgresql():
    with closing(PostgreSQL()) as server:
        yield server.start()


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.server)])
def place(request, tmp_path):
    """What `--history` is given."""
    if request.param == "sqlite":
        return str(tmp_path / "history.db")
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture
def database(place):
    with closing(Database.open(place, create=True)) as opened:
        yield opened


@pytest.fixture
def small_disk(request):
    size = getattr(request, "param", "48m")
    with tempfile.TemporaryDirectory(prefix="statusflow-disk-") as folder:
        if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], check=False).returncode:
            missing("the right to mount a tmpfs")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)
