import pytest

from tests.web.site import Site


@pytest.fixture
def start_site():
    started = []

    def start(**options):
        started.append(Site(**options))
        return started[-1]

    yield start
    for site in started:
        site.close()


@pytest.fixture
def site(start_site):
    return start_site()
