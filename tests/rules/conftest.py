import pytest

from tests.rules.support import Folder


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "rules")
