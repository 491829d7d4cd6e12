import pytest

from tests.custom_rules.support import Folder

WRITE_CEL = ("test_cel", "test_commands", "test_end_to_end", "test_finding", "test_limits")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "rules")


@pytest.fixture(autouse=True)
def cel_where_it_is_written(request):
    if request.path.stem in WRITE_CEL:
        request.getfixturevalue("cel")
