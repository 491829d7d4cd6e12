"""The machine's own Chromium, kept off the network."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import need

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
PHONE = {"width": 360, "height": 740}

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    program = need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


def names(page):
    return page.locator("#roots a")


def tile(page, health):
    return page.locator(f".tile[data-health={health}]")
