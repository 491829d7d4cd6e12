"""The fleet, a root's detail and the header, in Chromium."""

import json
import re
from urllib.parse import urlsplit

from tests.diagnosis.story import Story
from tests.records.support import NEW_IMAGE, as_released, cause, change, crashed, edited, node, record, top_of
from tests.support.objects import Replayed, deployment, pod
from tests.web.browser import PHONE, expect, names, tile

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><b>bold</b> &amp;'


def test_a_change_arrives_live_and_markup_in_it_stays_text(site, page):
    site.feed(deployment("api"), deployment("web"), ago=600)
    site.hear()
    page.goto(site.url)
    expect(names(page)).to_have_text(["api", "web"])
    expect(page.locator("#connection")).to_have_text("Live")

    site.feed(pod(waiting="ErrImagePull", message=MARKUP + "\u202e"))
    expect(names(page)).to_have_text(["web", "api"])
    expect(tile(page, "Degraded").locator("b")).to_have_text("1")
    expect(page.locator("#roots .why").first).to_contain_text(MARKUP)
    expect(page.locator("#changes li").first).to_contain_text("ErrImagePull")
    expect(page.locator("#changes li").first).to_contain_text("Healthy -> Degraded, still serving")
    expect(page.locator("#roots .status .line").first).to_be_empty()  # its own Healthy would contradict the badge

    names(page).first.click()
    expect(page.locator(".causes small")).to_contain_text("Pod web-1, container app")
    expect(page.locator(".causes .message")).to_have_text(MARKUP + "\\u202e")
    expect(page.locator(".past li")).to_have_count(2)
    assert page.locator("main img, main script, dialog img, dialog script").count() == 0
    assert page.evaluate("window.ran") is None

    site.feed(pod())
    expect(page.locator(".past li")).to_have_count(3)
    expect(page.locator("dialog .badge")).to_have_text("Healthy")
    expect(page.locator(".causes")).to_have_count(0)
    expect(page.locator(".past li").nth(1)).to_contain_text(re.compile("^Degraded.*Pod web-1.*: ErrImagePull"))
    page.keyboard.press("Escape")
    expect(page).to_have_url(f"{site.url}/")


def test_markup_in_any_other_field_stays_text(site, page):
    for available, ago in ((1, 600), (0, 0)):
        made = deployment(MARKUP, available=available, namespace=MARKUP, labels={"team": MARKUP})
        site.feed(made | {"cluster": MARKUP}, ago=ago)
    page.goto(site.url)
    page.get_by_label("Namespace").select_option(index=1)
    expect(names(page)).to_have_text([MARKUP])
    page.locator("#changes a").click()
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
    expect(page.locator("#no-roots")).to_contain_text("No root fits these filters.")


def test_a_chain_is_one_row_whose_detail_tells_the_story(site, page):
    edit = {"time": "2026-03-02T09:10:00Z", "generation": 2, "changes": [NEW_IMAGE]}
    oom = cause(node=MARKUP, container="app", change=edit)
    past = {"status": "Healthy", "health": "Healthy", "reason": "", "time": "2026-03-02T09:00:00Z"}
    broken = {"health": "Degraded", "available": True, "causes": [oom], "causes_total": 12}
    top = record(
        "chat",
        kind="LLMInferenceService",
        **broken,
        health_since="2026-03-02T09:12:00Z",
        chain=[{"kind": "Deployment", "name": "engine"}],
        last_change=edit,
        history=[
            past,
            past | {"time": "2026-03-02T09:11:00Z", "crash": True, "cause": oom},
            past | {"time": "2026-03-02T09:12:00Z", "health": "Degraded", "cause": oom},
        ],
    )
    part = record("engine", part_of=top_of(top), **broken)
    site.put(top, part, node("gpu-1"), as_released(record("old")))
    events = [edited(top), crashed(top), change(part), change(top)]
    for number, event in enumerate(events, 1):
        event["id"], event["data"]["sequence"] = str(number), number
    site.store(events=[json.dumps(event).encode() for event in events])
    page.goto(site.url)
    expect(names(page)).to_have_text(["chat", "old"])
    expect(tile(page, "Degraded").locator("b")).to_have_text("1")
    culprit = f"Pod web-1 [app] on {MARKUP}"
    expect(page.locator("#roots tr").first).to_contain_text(f"still serving{culprit}OOMKilled (+11 more)")
    crash = "Pod web-1 [app] on gpu-1: OOMKilled: exit code 137"
    expect(page.locator("#changes .detail")).to_have_text(
        [f"{culprit}: OOMKilled (+11 more)", crash, "image server:1 -> server:2"]
    )

    names(page).first.click()
    for text in ("Deployment engine", "Degraded 2 min after image server:1", f"on Node {MARKUP}", "And 11 more"):
        expect(page.locator("dialog")).to_contain_text(text)
    expect(page.locator("dialog")).not_to_contain_text("Last change")
    expect(page.locator(".chain").last).to_contain_text("Pod web-1, container app")
    expect(page.locator(".past [data-type$='container.failed']", has_text=crash)).to_have_count(1)
    page.keyboard.press("Escape")

    expect(page.locator("#left-out")).to_contain_text("2 hidden")
    page.get_by_role("button", name="Show all").click()
    expect(names(page)).to_have_text(["engine", "chat", "old", "gpu-1"])
    names(page).first.click()
    page.locator("dialog").get_by_role("link", name="LLMInferenceService chat").click()
    expect(names(page)).to_have_text(["chat"])


def unvalued(field, path="template.spec.containers[app]"):
    return {"field": field, "path": path, "old": None, "new": None}


def test_a_cause_has_its_signature_and_hint_and_only_its_own_change_is_blamed(site, page):
    config = {"time": "2026-03-02T09:10:00Z", "generation": None, "changes": [unvalued("ConfigMap", MARKUP)]}
    edit = {"time": "2026-03-02T09:11:00Z", "generation": 2, "changes": [unvalued("restart")]}
    broken = {"health": "Degraded", "health_since": "2026-03-02T09:12:00Z", "last_change": edit}
    known = cause(signature=f"Known{MARKUP}", hint=f"Mend {MARKUP}", change=config)
    site.put(record("a", **broken, causes=[known]), record("b", **broken, causes=[cause()]))
    page.goto(site.url)
    expect(page.locator("#incidents .detail")).to_have_text(
        [f"Pod web-1: OOMKilled · Change: a change of ConfigMap {MARKUP}", "Pod web-1: OOMKilled"]
    )

    names(page).first.click()
    expect(page.locator(".causes dd")).to_have_text([f"Known{MARKUP}", f"Mend {MARKUP}"])
    for text in (f"ChangeDegraded 2 min after a change of ConfigMap {MARKUP}", "Last changea restart"):
        expect(page.locator("dialog")).to_contain_text(text)
    assert page.locator("main img, dialog img").count() == 0
    page.keyboard.press("Escape")

    names(page).last.click()
    expect(page.locator("#root-name")).to_have_text("b")
    expect(page.locator("dialog")).to_contain_text(re.compile(r"Changea restart, \d+ days ago"))
    expect(page.locator("dialog")).not_to_contain_text("min after")


def test_wrong_addresses_say_what_is_wrong(site, page):
    page.goto(f"{site.url}/?health=Sick")
    expect(page.locator("#refusal")).to_contain_text("health: Input should be")
    page.goto(f"{site.url}/?root=none")
    expect(page.locator("#root-name")).to_have_text("Not found")


def test_ten_thousand_roots_come_a_page_at_a_time_and_fit_a_phone(site, page):
    [record] = Replayed([deployment()]).current.values()

    def fill():
        for n in range(10_000):
            resource = record["resource"] | {"name": f"app-{n:04}-{'long' * 40}", "uid": str(n)}
            health = "Failed" if n == 9999 else "Healthy"
            site.state.apply_record(str(n), json.dumps(record | {"resource": resource, "health": health}).encode())

    site.call(fill)
    page.set_viewport_size(PHONE)
    page.goto(site.url)
    expect(page.locator("#range")).to_have_text(re.compile("^1.50 of 10,000"))
    expect(names(page)).to_have_count(50)
    expect(names(page).first).to_contain_text("app-9999")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Next").click()
    expect(names(page).first).to_contain_text("app-0049")
    expect(names(page).first).to_be_focused()
    expect(names(page).first).to_be_in_viewport()
    page.reload()
    expect(names(page).first).to_contain_text("app-0049")
    page.get_by_role("button", name="Previous").click()
    expect(names(page).first).to_contain_text("app-9999")


def test_the_page_says_when_it_is_not_live_and_recovers(start_site, page):
    site = start_site(caught_up=False)
    site.feed(deployment("before"))
    page.goto(site.url)
    expect(page.locator("#notice")).to_contain_text("catching up")
    site.call(site.state.mark_caught_up)
    expect(names(page)).to_have_text(["before"])
    site.call(site.state.mark_stale, "Kafka does not answer")
    expect(page.locator("#connection")).to_have_text("Stale")

    site.close()
    expect(page.locator("#connection")).to_have_text("Offline")
    names(page).first.click()  # which must not throw
    page.go_back()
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
    expect(page.locator("#wrong-token")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.locator("#no-roots")).to_be_visible()
    site.feed(deployment())
    expect(names(page)).to_have_text(["web"])
    assert "s3cret" not in page.url

    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("#sign-in")).to_be_visible()
    expect(names(page)).to_have_count(0)


def test_a_page_whose_token_has_changed_holds_nothing_of_the_fleet(start_site, page):
    site = start_site(token="first")
    broken = deployment("private-name", namespace="private-space"), pod(of="private-name", namespace="private-space")
    site.feed(*(one | {"cluster": "private-cluster"} for one in broken), ago=600)
    site.put(record("private-down", health="Degraded"))
    page.goto(f"{site.url}/?view=timeline")
    page.locator("#token").fill("first")
    page.keyboard.press("Enter")
    expect(page.locator("#lanes a")).to_have_text(["private-name"])
    page.get_by_role("link", name="Fleet").click()
    names(page).first.click()
    expect(page.locator("#root-name")).to_have_text("private-down")
    expect(page).to_have_title("(1) statusflow")

    site.close()
    start_site(token="second", port=urlsplit(site.url).port)
    expect(page.locator("#sign-in")).to_be_visible()
    expect(page).to_have_title("statusflow")
    assert "private" not in page.content()
    assert page.locator(".tile b").all_text_contents() == [""] * 8


def test_each_clusters_age_stays_in_sight_on_a_scrolled_phone(site, page):
    site.feed(*(deployment(f"app-{n}") | {"cluster": ("east", "west")[n % 2]} for n in range(40)), ago=3600)
    site.hear("east"), site.hear("west", ago=600)
    page.set_viewport_size(PHONE)
    page.goto(site.url)
    names(page).last.scroll_into_view_if_needed()

    expect(page.locator("#notice")).to_have_text(re.compile("^The data of west is 10m old: what watches it has stop"))
    for part in ("#connection", "#notice", "#ages li.stale"):
        expect(page.locator(part)).to_be_in_viewport()
    expect(page.locator("#roots tr.stale")).to_have_count(20)
    site.hear("west")
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator("#ages li")).to_have_text([re.compile(rf"^{name}: \d+s old") for name in ("east", "west")])


def test_an_age_is_that_of_the_health_and_a_time_has_its_zone(site, page):
    site.feed(deployment(), ago=7200)
    site.feed(pod(waiting="ErrImagePull"), ago=3600)
    site.put(record("found", health="Degraded") | dict.fromkeys(("first_seen", "health_since"), "2026-03-03T09:00:00Z"))
    site.feed(deployment(available=0))
    page.goto(site.url)

    expect(page.locator("#roots .for")).to_have_text(["1h", re.compile(r"^>\d+d$")])
    expect(page.locator("#roots .for time").last).to_have_attribute("title", "Mar 3, 2026, 10:00:00 GMT+1")


def test_back_returns_to_each_search_and_to_the_filter_before_them(site, page):
    site.feed(deployment("api"), deployment("web"), deployment("work", namespace="search"))
    page.goto(site.url)
    page.get_by_label("Namespace").select_option("ml")
    page.get_by_role("searchbox").press_sequentially("web", delay=200)
    expect(names(page)).to_have_text(["web"])
    page.get_by_role("searchbox").fill("ap")
    expect(names(page)).to_have_text(["api"])
    page.keyboard.press("Enter")
    page.keyboard.type("ex")
    expect(names(page)).to_have_count(0)

    for found in ("api", "web"):
        page.go_back()
        expect(names(page)).to_have_text([found])
    page.go_back()
    expect(names(page)).to_have_text(["api", "web"])
    expect(page.get_by_role("searchbox")).to_be_empty()


def test_what_is_typed_into_the_address_is_shown_and_columns_sort(site, page):
    spaces = {"api": "ml", "web": "search", "zoo": "other"}
    site.feed(*(deployment(name, namespace=space, labels={"team": "nlp"}) for name, space in spaces.items()))
    page.goto(f"{site.url}/?namespace=ml&namespace=search&label=team=nlp&health=healthy")
    expect(page.locator("#chips button")).to_contain_text(["namespace: ml", "namespace: search", "label: team=nlp"])
    expect(tile(page, "Healthy")).to_have_attribute("aria-pressed", "true")

    for order in (["api", "web"], ["web", "api"]):
        page.locator("[data-sort=name]").click()
        expect(names(page)).to_have_text(order)
    page.locator("#chips button").first.click()
    expect(names(page)).to_have_text(["web"])

    statuses = {"a": "Current", "b": "Scaled", "c": "Ready", "d": "Bound"}
    site.put(*(record(name, namespace="status", status=status) for name, status in statuses.items()))
    page.goto(f"{site.url}/?namespace=status")
    for shown in (["Bound", "Scaled", "", ""], ["Scaled", "Bound", "", ""]):
        page.locator("[data-sort=status]").click()
        expect(page.locator("#roots .status")).to_have_text(shown)


def test_exclusions_in_the_address_are_shown_and_outlast_a_press(site, page):
    broken = {"health": "Degraded", "causes": [cause()]}
    site.put(record("api", **broken), record("lab", namespace="dev-1", **broken), record("web"))
    page.goto(f"{site.url}/?namespace=!dev-*&health=!healthy&fault=workload&reason=OOM*")
    chips = ["health: !healthy", "fault: workload", "reason: OOM*"]
    expect(names(page)).to_have_text(["api"])
    expect(page.locator("select[name=namespace]")).to_have_value("!dev-*")

    tile(page, "Degraded").click()
    expect(tile(page, "Degraded")).to_have_attribute("aria-pressed", "true")
    for chip in chips:
        expect(page.locator("#chips")).to_contain_text(chip)


def test_a_search_finds_what_people_type(site, page):
    broken = {"health": "Degraded", "causes": [cause(node="gpu-7", container="trainer", signature="DiskFull")]}
    site.put(record("a-web", **broken), record("web"), record("export", kind="Job"), record("gone", health="Deleted"))
    page.goto(site.url)
    found = {
        "degraded": ["a-web"],
        "job/export": ["export"],
        "trainer": ["a-web"],
        "gone": ["gone"],
        "gpu-7": ["a-web"],
        "export": ["export"],
        "DiskFull": ["a-web"],
        "web": ["web", "a-web"],
    }
    for typed, expected in found.items():
        page.get_by_role("searchbox").fill(typed)
        expect(names(page)).to_have_text(expected)


def test_a_single_oom_kill_is_marked_counted_and_found(site, page):
    story = Story()
    _, _, [killed] = story.service(name="web")
    story.service(name="api")
    story.wait(1000), killed.restart(137, "OOMKilled")
    site.put(*Replayed(story.events).current.values())
    page.goto(f"{site.url}/?kind=Deployment")

    expect(page.locator("#roots .flag")).to_have_text(["crashed recently"])
    page.get_by_role("button", name="Crashed recently 1").click()
    expect(names(page)).to_have_text(["web"])
    page.locator("#roots a").click()
    expect(page.locator("dialog dd[data-key='Crash']")).to_contain_text("OOMKilled")
    assert site.names(q="oomkilled") == ["web"]


def test_a_selection_dragged_out_of_the_detail_leaves_it_open(site, page):
    site.feed(deployment())
    page.goto(site.url)
    names(page).click()
    page.locator("#root-name").hover()
    page.mouse.down()
    page.mouse.move(5, 400)
    page.mouse.up()
    expect(page.locator("dialog")).to_be_visible()

    page.mouse.click(5, 400)
    expect(page.locator("dialog")).to_be_hidden()


def test_eight_windows_all_follow(site, page):
    windows = [page, *(page.context.new_page() for _ in range(7))]
    for window in windows:
        window.goto(site.url)
    site.feed(deployment())
    for window in windows:
        expect(names(window)).to_have_text(["web"])
