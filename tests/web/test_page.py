import json
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.objects import Replayed, deployment, pod
from tests.view.support import NEW_IMAGE, as_released, cause, change, crashed, edited, node, record, top_of
from tests.web.browser import chromium

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><b>bold</b> &amp;'

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """Fails a test in which a script fails, or the page asks another host for anything."""
    opened, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
    opened.set_default_timeout(60_000)
    opened.on("pageerror", lambda error: faults.append(error.message))
    opened.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    opened.on("request", lambda request: urlsplit(request.url).hostname != "127.0.0.1" and faults.append(request.url))
    yield opened
    opened.close()
    assert faults == []


def names(page):
    return page.locator("#roots a")


def tile(page, health):
    return page.locator(f".tile[data-health={health}]")


def test_a_change_arrives_live_and_markup_in_it_stays_text(site, page):
    site.feed(deployment("api"), deployment("web"))
    page.goto(site.url)
    expect(names(page)).to_have_text(["api", "web"])
    expect(page.locator("#connection")).to_have_text("Live")
    assert "does not show that the collector" in page.locator("#connection").get_attribute("title")

    site.feed(pod(waiting="ErrImagePull", message=MARKUP + "\u202e"))
    expect(names(page)).to_have_text(["web", "api"])
    expect(tile(page, "Degraded").locator("b")).to_have_text("1")
    expect(page.locator("#roots .why").first).to_contain_text(MARKUP)
    expect(page.locator("#changes li").first).to_contain_text("ErrImagePull")
    expect(page.locator("#changes li").first).to_contain_text("Healthy → Degraded")
    expect(page.locator("#roots .status .line").first).to_be_empty()  # its own Healthy would contradict the badge

    names(page).first.click()
    expect(page.locator(".causes small")).to_have_text("Pod web-1, container app")
    expect(page.locator(".causes .message")).to_have_text(MARKUP + "\\u202e")
    expect(page.locator(".timeline li")).to_have_count(2)
    assert page.locator("main img, main script, dialog img, dialog script").count() == 0
    assert page.evaluate("window.ran") is None

    site.feed(pod())
    expect(page.locator(".timeline li")).to_have_count(3)
    expect(page.locator("dialog .badge")).to_have_text("Healthy")
    expect(page.locator(".causes")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(page).to_have_url(f"{site.url}/")


def test_markup_in_any_other_field_stays_text(site, page):
    site.feed(deployment(MARKUP, namespace=MARKUP, labels={"team": MARKUP}) | {"cluster": MARKUP})
    page.goto(site.url)
    page.get_by_label("Namespace").select_option(index=1)
    expect(names(page)).to_have_text([MARKUP])
    page.locator("#changes button").click()
    expect(page.locator("#root-name")).to_have_text(MARKUP)
    assert page.locator("main img, dialog img").count() == 0


def test_filters_are_kept_in_the_address(site, page):
    site.feed(deployment("old"), pod("old-1", of="old", waiting="CrashLoopBackOff"), ago=3600)
    site.feed(
        deployment("api", namespace="search"), deployment("web"), pod(waiting="ErrImagePull"), pod("solo", of=None)
    )
    page.goto(site.url)
    expect(names(page)).to_have_text(["old", "web", "api", "solo"])

    tile(page, "Degraded").click()
    expect(names(page)).to_have_text(["old", "web"])
    page.get_by_role("button", name="Stuck 1").click()
    expect(names(page)).to_have_text(["old"])
    page.reload()
    expect(names(page)).to_have_text(["old"])
    expect(tile(page, "Degraded")).to_have_attribute("aria-pressed", "true")
    page.go_back()
    expect(names(page)).to_have_text(["old", "web"])

    page.get_by_role("button", name="Clear filters").click()
    page.get_by_label("Kind").select_option("Pod")
    expect(names(page)).to_have_text(["solo"])
    page.get_by_label("Kind").select_option(index=0)
    page.get_by_role("searchbox").press_sequentially("errimage web-1")
    expect(names(page)).to_have_text(["web"])
    page.get_by_label("Namespace").select_option("search")
    expect(page.locator("#no-roots")).to_have_text("No root fits these filters.")


def test_a_chain_is_one_row_whose_detail_tells_the_story(site, page):
    oom = cause(node=MARKUP, container="app")
    past = {"status": "Healthy", "health": "Healthy", "reason": "", "time": "2026-03-02T09:00:00Z"}
    broken = {"health": "Degraded", "available": True, "causes": [oom], "causes_total": 12}
    top = record(
        "chat",
        kind="LLMInferenceService",
        **broken,
        health_since="2026-03-02T09:12:00Z",
        chain=[{"kind": "Deployment", "name": "engine"}],
        last_change={"time": "2026-03-02T09:10:00Z", "generation": 2, "changes": [NEW_IMAGE]},
        history=[
            past,
            past | {"time": "2026-03-02T09:11:00Z", "crash": True, "cause": oom},
            past | {"time": "2026-03-02T09:12:00Z", "health": "Degraded", "cause": oom},
        ],
    )
    part = record("engine", part_of=top_of(top), **broken)
    site.put(top, part, node("gpu-1"), as_released(record("old")))
    site.announce(edited(top), crashed(top), change(part), change(top))
    page.goto(site.url)
    expect(names(page)).to_have_text(["chat", "old"])
    expect(tile(page, "Degraded").locator("b")).to_have_text("1")
    expect(page.locator("#roots tr").first).to_contain_text(f"still servingOOMKilled on {MARKUP} Pod web-1 +11")
    expect(page.locator("#changes .detail")).to_have_text(
        [f"OOMKilled on {MARKUP}", "OOMKilled: Pod web-1 on gpu-1", "image server:1 → server:2"]
    )

    names(page).first.click()
    for text in ("Deployment engine", "server:2 2m before it was Degraded", f"on Node {MARKUP}", "And 11 more"):
        expect(page.locator("dialog")).to_contain_text(text)
    expect(page.locator(".timeline .crash")).to_contain_text("OOMKilled: Pod web-1")
    expect(page.locator(".timeline .length").last).to_have_text("12m")
    page.keyboard.press("Escape")

    expect(page.locator("#left-out")).to_contain_text("2 hidden")
    page.get_by_role("button", name="Show all").click()
    expect(names(page)).to_have_text(["engine", "chat", "old", "gpu-1"])
    names(page).first.click()
    page.locator("dialog").get_by_role("link", name="LLMInferenceService chat").click()
    expect(names(page)).to_have_text(["chat"])


def test_wrong_addresses_say_what_is_wrong(site, page):
    page.goto(f"{site.url}/?health=Sick")
    expect(page.locator("#notice")).to_contain_text("health: Input should be")
    page.goto(f"{site.url}/?root=none")
    expect(page.locator("#root-name")).to_have_text("Not found")


def test_ten_thousand_roots_come_a_page_at_a_time_and_fit_a_phone(site, page):
    [record] = Replayed([deployment()]).current.values()

    def fill():
        for n in range(10_000):
            resource = record["resource"] | {"name": f"app-{n:04}-{'long' * 40}", "uid": str(n)}
            health = "Failed" if n == 9999 else "Healthy"
            site.board.apply_record(str(n), json.dumps(record | {"resource": resource, "health": health}).encode())

    site.call(fill)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(site.url)
    expect(page.locator("#range")).to_have_text(re.compile("^1.50 of 10,000"))
    expect(names(page)).to_have_count(50)
    expect(names(page).first).to_contain_text("app-9999")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Next").click()
    expect(names(page).first).to_contain_text("app-0049")
    page.get_by_role("button", name="Previous").click()
    expect(names(page).first).to_contain_text("app-9999")


def test_the_page_says_when_it_is_not_live_and_recovers(start_site, page):
    site = start_site(caught_up=False)
    site.feed(deployment("before"))
    page.goto(site.url)
    expect(page.locator("#notice")).to_contain_text("catching up")
    site.call(site.board.mark_caught_up)
    expect(names(page)).to_have_text(["before"])
    site.call(site.board.mark_stale, "Kafka does not answer")
    expect(page.locator("#connection")).to_have_text("Stale")
    expect(page.locator("#connection")).to_have_attribute("title", "")

    site.close()
    expect(page.locator("#connection")).to_have_text("Offline")
    start_site(port=urlsplit(site.url).port).feed(deployment("after"))
    expect(names(page)).to_have_text(["after"])
    expect(page.locator("#notice")).to_be_hidden()


def test_the_page_asks_for_the_token(start_site, page):
    site = start_site(token="s3cret")
    page.goto(site.url)
    page.locator("#token").fill("guess")
    page.keyboard.press("Enter")
    expect(page.locator("#wrong-token")).to_be_visible()
    page.locator("#token").fill("s3cret")
    page.keyboard.press("Enter")
    expect(page.locator("#no-roots")).to_be_visible()
    site.feed(deployment())
    expect(names(page)).to_have_text(["web"])
    assert "s3cret" not in page.url
