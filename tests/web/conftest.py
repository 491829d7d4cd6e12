from urllib.parse import urlsplit

import pytest

from tests.web.browser import chromium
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


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """Fails a test in which a script fails, or the page asks another host for anything."""
    context = browser.new_context(viewport={"width": 1400, "height": 900}, timezone_id="Europe/Berlin", locale="en-US")
    opened, faults = context.new_page(), []
    opened.set_default_timeout(60_000)
    opened.on("pageerror", lambda error: faults.append(error.message))
    opened.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    opened.on("request", lambda request: urlsplit(request.url).hostname != "127.0.0.1" and faults.append(request.url))
    yield opened
    context.close()
    assert faults == []
