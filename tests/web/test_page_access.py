"""A limited token in each view of the page, in Chromium."""

from tests.web import two_teams
from tests.web.browser import expect, names


def test_a_limited_token_sees_only_its_own_in_each_view(start_site, page):
    site = two_teams.start(start_site, "label")
    page.goto(site.url)
    page.locator("#token").fill(two_teams.OWN_TOKEN)
    page.keyboard.press("Enter")

    def shows(selector, text):
        expect(page.locator(selector)).to_contain_text(text)
        assert "private" not in page.content()

    def go_to(view):
        page.locator(f"#views [data-view={view}]").click()

    expect(names(page)).to_have_text(["own-api", "own-web", "own-holder", "own-waiter"])
    shows("#incidents", "gpu-7 is NotReady: 1 workload of team nlp")
    names(page).last.click()
    shows("#root .causes", "Quota there is held by other workloads")
    expect(page.locator("#root .queue tbody tr")).to_contain_text(["Job ml/own-holdernlp2", "2 other workloads12"])
    page.locator("#root .queue a").click()
    shows("#root-name", "own-holder")
    page.locator("#close").click()

    go_to("incidents")
    shows("#past-incidents", "Registry hub.example.com is unavailable: 1 workload of team nlp")
    page.locator("#past-incidents").get_by_role("link", name="gpu-7 is NotReady").click()
    shows("#story", "own-web")
    go_to("timeline")
    shows("#lanes", "own-web")
    go_to("report")
    shows("#report tbody", "nlp")
    go_to("changes")
    shows("#changes", "own-api")
