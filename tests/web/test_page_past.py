"""Incidents, the feed, the timeline and the report, in Chromium."""

import csv
import io
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from statusflow.history.coverage import EXPIRED
from statusflow.history.ingest.batch import LostSpan, PresenceCheck
from statusflow.model.times import parse_time
from tests.diagnosis.story import Story, replicas
from tests.history.support import Run, keep, pages
from tests.support.objects import START, deployment, pod
from tests.web.browser import PHONE, expect, names

HOUR = 3600
THAT_DAY = "since=2026-03-02T09:00:00Z&until=2026-03-02T19:00:00Z"


@pytest.fixture
def bad_deploy(site):
    """Of ten hours, `web` is Degraded from the fourth to the sixth, after an edit. The ninth is a gap."""
    story = Story()
    story.add("Deployment", "calm", labels={"team": "ads"}, **replicas(1, 1))
    root, _, [its_pod] = story.service()
    root.metadata["labels"] = {"team": "nlp"}
    for image, wait in (("server:1", 4 * HOUR), ("server:2", 0)):
        root.set(spec={"replicas": 1, "template": {"spec": {"containers": [{"name": "app", "image": image}]}}})
        story.wait(wait)
    its_pod.pending("ErrImagePull")
    story.wait(2 * HOUR)
    its_pod.run()
    story.wait(4 * HOUR)
    keep(site.recorder.database, story.events)
    site.store(losses=[LostSpan(START + 8 * HOUR, START + 9 * HOUR, "Kafka lost its changes")])
    return site


def test_a_lost_node_is_one_incident_that_keeps_its_place_and_leads_to_its_workloads(site, page):
    story = Story()
    node = story.node("node-1")
    services = [story.service(name=f"app-{n:02}") for n in range(20)]
    node.ready("Unknown")
    for root, _, [its_pod] in services:
        root.metadata["labels"] = {"team": "nlp"}
        its_pod.ready(False), root.set(**replicas(1, 0))
    site.feed(*story.events, deployment("other"), pod("other-1", of="other", waiting="ErrImagePull"), ago=600)
    page.set_viewport_size(PHONE)
    page.goto(site.url)

    expect(page.locator("#incidents-title")).to_have_text("2 incidents")
    lost = page.locator("#incidents > ol > li").first
    expect(lost.locator("summary")).to_contain_text("node-1 is NotReady: 20 workloads")
    lost.locator("summary").click()
    last = lost.get_by_role("link", name="app-19")
    expect(lost.locator("li", has_text="app-19")).to_contain_text("Deployment · ml · team nlp")
    last.focus()
    assert lost.locator("ul").evaluate("list => list.scrollTop") > 0

    def update(number):
        story.events.clear()
        services[number][0].delete()
        site.feed(*story.events)

    update(0)
    expect(lost.locator("li", has_text="app-00")).to_contain_text("Over")
    expect(last).to_be_focused()
    assert lost.locator("ul").evaluate("list => list.scrollTop") > 0

    page.get_by_role("searchbox").fill("node/node-1")
    page.locator("#roots").get_by_role("link", name="node-1").click()
    expect(page.locator("#root-place")).to_have_text("Node in cluster default")
    expect(page.locator(".workloads a")).to_have_count(19)
    page.locator(".workloads a").last.focus()
    update(1)
    expect(page.locator(".workloads a")).to_have_count(18)
    expect(page.locator(".workloads a").last).to_be_focused()
    for part in (".workloads li:last-child a", "#close"):
        expect(page.locator(part)).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator("#root-place")).to_have_text("Deployment in namespace ml, cluster default")
    expect(page.locator("#root-place")).to_be_in_viewport()
    expect(page.locator(".causes")).to_contain_text("NodeNotReady")


def test_a_root_that_was_made_again_leads_to_its_namesakes(site, page):
    def made(number, **more):
        return deployment(uid=f"uid-{number}", creationTimestamp=f"2026-03-0{number}T09:00:00Z", **more)

    # Only the history still has the first.
    Run(site.recorder.database, 0, made(2)).at(HOUR, made(2, type="DELETED"))
    site.feed(made(3), deployment(namespace="other"), ago=600)
    site.feed(made(3, type="DELETED"), ago=300)
    site.feed(made(4), ago=60)
    page.goto(f"{site.url}/?namespace=ml")
    names(page).click()

    for name, number in (("Replaces", 3), ("Replaces", 2), ("Replaced by", 3), ("Replaced by", 4)):
        page.locator(f"dd[data-key='{name}']").get_by_role("link", name=f"created Mar {number}").click()
        expect(page.locator("dd[data-key=UID]")).to_have_text(f"uid-{number}")
    expect(page.locator("dialog")).not_to_contain_text("Replaced by")


def test_a_press_on_a_lane_shows_the_fleet_as_it_was(bad_deploy, page):
    page.goto(f"{bad_deploy.url}/?view=timeline&{THAT_DAY}")
    expect(page.locator("#lanes a")).to_have_text(["web", "calm", "clock"])
    track = page.locator(".track").first
    expect(track.locator(".edit").last).to_have_attribute("title", re.compile("image server:1 -> server:2"))
    expect(page.locator("#coverage")).to_contain_text("Kafka lost its changes")
    whole = track.bounding_box()
    for part, place in (("[data-health=Degraded]", (0.4, 0.2)), (".gap", (0.8, 0.1))):
        box = track.locator(part).bounding_box()
        found = (box["x"] - whole["x"]) / whole["width"], box["width"] / whole["width"]
        assert found == pytest.approx(place, abs=0.01)

    track.locator("[data-health=Degraded]").click()
    expect(page.locator("#moment")).to_contain_text("As it was at Mar 2, 2026")
    expect(page.locator("#roots .badge")).to_contain_text(["Degraded", "Healthy"])
    expect(page.locator("#incidents-title")).to_have_text("1 incident")
    names(page).first.click()
    expect(page.locator("dialog")).to_contain_text("server:1 -> server:2")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Back to now").click()
    expect(names(page)).to_have_count(0)


def test_a_drag_narrows_the_range_and_a_moment_in_a_gap_says_so(bad_deploy, page):
    page.goto(f"{bad_deploy.url}/?view=timeline&{THAT_DAY}")
    box = page.locator(".track").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.1, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.3, box["y"] + 5)
    page.mouse.up()

    expect(page.locator(".track [data-health=Degraded]")).to_have_count(0)
    asked = parse_qs(urlsplit(page.url).query)
    hours = [(parse_time(asked[end][0]) - START) / HOUR for end in ("since", "until")]
    assert hours == pytest.approx([1, 3], abs=0.05)

    page.get_by_label("Moment").fill("2026-03-02T18:30:01")
    page.get_by_role("button", name="Show the fleet").click()
    expect(page.locator("#moment")).to_contain_text("This may be out of date. Gap from")


def test_the_report_has_charts_and_figures_by_any_group(bad_deploy, page):
    page.set_viewport_size(PHONE)
    page.goto(f"{bad_deploy.url}/?view=report&{THAT_DAY}")

    expect(page.locator("#report tbody tr").first).to_have_text(re.compile(r"^nlp177\.77%"))
    expect(page.locator(".chart", has_text="First causes").locator("ol li")).to_have_text(["ImagePullBackOff1"])
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.locator("#report .figures").evaluate("it => (it.scrollIntoView(), it.scrollTo(999, 0), it.scrollLeft)")
    expect(page.locator("#report tbody th").first).to_be_in_viewport(ratio=0.99)
    page.get_by_role("link", name="By node").click()
    expect(page.locator("#report tbody th")).to_have_text(["node-1"])


def test_the_feed_goes_back_in_time_and_shows_recoveries_under_a_filter(site, page):
    site.feed(deployment("listed") | {"time": "2026-03-03T09:00:00Z"}, ago=4 * HOUR)
    site.feed(deployment(at=0), ago=4 * HOUR)
    for number in range(50):
        site.feed(pod(waiting=None if number % 2 else "ErrImagePull"), ago=3 * HOUR - 200 * number)
    page.set_viewport_size(PHONE)
    page.goto(f"{site.url}/?health=Degraded")
    page.locator("#views").get_by_role("link", name="Changes").click()

    expect(page.locator("#changes a").first).to_be_in_viewport()
    expect(page.locator("#changes a")).to_have_count(40)
    page.get_by_role("button", name="Older changes").click()
    expect(page.locator("#older-changes")).to_be_hidden()
    moves = page.locator("#changes [data-type$='status.changed'] b")
    expect(moves).to_have_text(["Degraded -> Healthy", re.compile("^Healthy -> Degraded")] * 25)

    site.hear(watched=5 * HOUR)
    page.goto(f"{site.url}/?view=changes&name=listed")
    expect(page.locator("#feed .empty")).to_be_visible()


def test_the_feed_has_clock_times_and_a_range_and_a_slip_leaves_each_form(bad_deploy, page):
    page.goto(f"{bad_deploy.url}/?view=changes&name=web")
    expect(page.locator("#changes .for > time").first).to_have_text(re.compile("^Mar 2, 16:0"))
    page.get_by_label("From").fill("2026-03-02T13:00")
    page.get_by_label("Until").fill("2026-03-02T15:00")
    page.get_by_role("button", name="Show", exact=True).click()
    expect(page.locator("#changes .for > time").first).to_have_text("Mar 2, 14:15:00")

    for view, part in (("Changes", "#feed"), ("Incidents", "#past-incidents"), ("Report", "#charts")):
        page.locator("#views").get_by_role("link", name=view).click()
        for until, is_refused in (("2026-03-01T15:00", True), ("2026-03-02T15:00", False)):
            page.get_by_label("Until").fill(until)
            page.keyboard.press("Enter")
            expect(page.locator("#refusal")).to_be_visible(visible=is_refused)
            expect(page.locator(part)).to_be_visible(visible=not is_refused)
            expect(page.get_by_label("Until")).to_be_focused()

    page.goto(f"{bad_deploy.url}/?view=timeline&cluster=gone&since=2026-03-02T12:00:00Z&until=2026-03-01T12:00:00Z")
    expect(page.locator("#refusal")).to_contain_text("`since` lies after `until`")
    expect(page.get_by_label("From")).to_have_value("2026-03-02T13:00")
    expect(page.get_by_label("Cluster", exact=True)).to_have_value("gone")
    page.get_by_role("link", name="24h").click()
    expect(page.locator("select[name=cluster] option")).to_contain_text(["All clusters", "gone"])

    bad_deploy.store(losses=[LostSpan(0, START + HOUR, EXPIRED)])
    page.get_by_label("Moment").fill("2026-03-02T10:30:01")
    page.get_by_role("button", name="Show the fleet").click()
    expect(page.locator("#pick input:invalid")).to_have_js_property("validity.customError", True)
    assert "view=timeline" in page.url


def test_a_stay_tells_each_of_its_causes_and_an_open_gap_is_marked(site, page):
    run = Run(site.recorder.database, 0, deployment(), pod())
    run.at(HOUR, pod(waiting="ErrImagePull")).at(HOUR + 60, pod(waiting="CreateContainerConfigError")).at(7 * HOUR)
    page.goto(f"{site.url}/?view=timeline&{THAT_DAY}")

    told = re.compile(r"^Degraded for 6h from .*\nCreateContainerConfigError for 5h 59m\nErrImagePull for 1m$")
    expect(page.locator(".track [data-health=Degraded]")).to_have_attribute("title", told)
    assert site.get("/api/v1/timeline")["lanes"][0]["stays"][-1]["cause"] == "CreateContainerConfigError"
    still_open = "Gap since Mar 2, 2026, 17:00:00 GMT+1, still open"
    expect(page.locator("#coverage")).to_contain_text(still_open)
    gap, whole = (page.locator(part).bounding_box() for part in (".track .gap", ".track"))
    assert gap["width"] / whole["width"] == pytest.approx(0.3, abs=0.01)

    page.locator("#lanes a").click()
    expect(page.locator(".past li").first).to_contain_text(still_open)
    expect(page.locator(".past .length", has_text="so far")).to_have_text("5h 59m so far")


def test_the_present_is_shown_while_the_database_is_away(site, page):
    site.feed(deployment())
    with site.recorder.database.writing() as connection:
        connection.exec_driver_sql("DROP TABLE statusflow_entries")
    page.goto(site.url)

    expect(page.locator("#changes")).to_have_text("The history cannot be read just now.")
    expect(names(page)).to_have_text(["web"])
    names(page).click()
    expect(page.locator("#root")).to_contain_text("The history cannot be read just now.")


def test_a_roots_past_leaves_out_a_gap_and_the_second_sight_after_it(site, page):
    Run(site.recorder.database, 0, deployment(), pod()).at(HOUR)
    second = Run(site.recorder.database, 4 * HOUR, deployment(), pod()).at(5 * HOUR)
    [id] = {item.root for item in next(pages(site.recorder.database)).items}
    assert len(second.engine.current) == 1
    page.goto(f"{site.url}/?root={id}&at=2026-03-02T14:00:00Z")

    expect(page.locator(".past li")).to_have_text([re.compile("^Gap in default"), re.compile("^Healthy2h so far")])
    titles = page.locator("#root .bar i").evaluate_all("shares => shares.map(share => share.title)")
    assert titles == ["Healthy, 1h", "Not observed, 3h", "Healthy, 1h"]


def test_a_root_that_was_deleted_in_a_gap_opens(site, page):
    Run(site.recorder.database, 0, deployment(), pod()).at(HOUR)
    site.store(presence=PresenceCheck(present=set(), last_heard={"default": START + HOUR}))
    page.goto(f"{site.url}/?view=timeline&{THAT_DAY}")

    page.locator("#lanes").get_by_role("link", name="web").click()

    expect(page.locator("#root .message")).to_contain_text("its deletion was not seen")
    expect(page.locator(".past li")).to_have_text([re.compile("^Deleted"), re.compile("^Healthy1h")])


def test_the_report_compares_with_the_period_before_and_downloads(bad_deploy, page):
    page.goto(f"{bad_deploy.url}/?view=report&since=2026-03-02T16:00:00Z&until=2026-03-02T19:00:00Z")
    expect(page.locator("#report tbody tr", has_text="nlp").locator("td").nth(1)).to_have_text("100.00%was 33.33%")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download as CSV").click()
    rows = {row["team"]: row for row in csv.DictReader(io.StringIO(saved.value.path().read_text("utf-8-sig")))}
    assert (rows["nlp"]["incidents"], rows["nlp"]["previous_incidents"]) == ("0", "1")
