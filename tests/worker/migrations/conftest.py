import pytest

from tests.support import release


@pytest.fixture(scope="session")
def releases(tmp_path_factory):
    """By version, the variables under which a process runs that release."""
    return {version: release.unpack(tmp_path_factory.mktemp("release"), version) for version in release.COMMITS}
