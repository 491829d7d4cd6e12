"""The page and the commands say the same, in Chromium."""

import json
import time

from statusflow.cli.answers import explanation, queue, rows
from statusflow.cli.reading import RootReader
from statusflow.history.remote import RemoteHistory
from statusflow.records import events
from statusflow.records.filters import Filter
from statusflow.records.text import queue_wording, wording
from statusflow.settings import load
from tests.history.support import events_in
from tests.records.support import typed
from tests.support.objects import Replayed
from tests.support.programs import DATA
from tests.web import two_teams
from tests.web.browser import expect

ROWS = """rows => rows.map((row) => ({
  id: row.dataset.id,
  health: row.querySelector(".badge").textContent,
  status: row.querySelector(".status .line").textContent,
  flags: [...row.querySelectorAll(".flag")].map((flag) => flag.textContent),
  why: [...row.querySelector(".why").children].map((line) => line.textContent),
}))"""
CHANGES = "links => links.map((link) => ['b', '.detail'].map((part) => link.querySelector(part)?.textContent ?? ''))"


def test_the_page_words_real_recordings_as_the_commands_do(site, page, monkeypatch):
    flags_of = wording.flags_of
    monkeypatch.setattr(wording, "flags_of", lambda record: [*flags_of(record), "a new flag"])
    for story in sorted((DATA / "recordings" / "stories").iterdir()):
        lines = story.read_text().splitlines()
        # Cut short, as most stories end well.
        replayed = Replayed(json.loads(line) | {"cluster": story.stem} for line in lines[: len(lines) * 2 // 3])
        site.put(*replayed.current.values())
        site.store(events=[json.dumps(change).encode() for change in replayed.changes])
    records = {root["id"]: typed(root) for root in site.get("/api/v1/roots", limit=500)["items"]}
    page.goto(f"{site.url}/?all=true")
    expect(page.locator("#changes a").first).to_be_visible()

    shown = page.locator("#roots tr").evaluate_all(ROWS)
    for row in shown:
        state, _, _, _, why = rows.root_cells(records[row["id"]], time.time())
        assert state == (f"{row['health']} ({row['status']})" if row["status"] else row["health"])
        assert why == rows.printable(f"({', '.join(row['flags'])}) {': '.join(row['why'])}".rstrip())
    assert sum(len(row["why"]) == 2 for row in shown) >= 2

    stored = map(events.decode, events_in(site.recorder.database, order="newest", initial=False))
    printed = [list(rows.change_cells(event)[1:]) for event in stored][:40]
    assert [list(map(rows.printable, cells)) for cells in page.locator("#changes a").evaluate_all(CHANGES)] == printed
    assert len(printed) >= 10

    worst = records[shown[0]["id"]]
    page.locator("#roots a").first.click()
    expect(page.locator("dialog .flag")).to_have_text(wording.flags_of(worst))
    facts = explanation.facts(worst, time.time())
    expect(page.locator(".causes small").first).to_contain_text(facts["Where"])
    expect(page.locator("dialog dd[data-key='It says']")).to_have_text(list(filter(None, [facts["It says"]])))

    # What the commands pass on from a server has none of its words.
    passed_on = RemoteHistory(load(server=site.url)).model_at(time.time(), Filter()).roots()
    assert {"words" in json.loads(root.json) for root in passed_on} == {False}


def test_the_page_words_a_queue_as_why_does(start_site, page, monkeypatch):
    for name in ("place", "holders", "others"):
        usual = getattr(queue_wording, name)
        monkeypatch.setattr(queue_wording, name, lambda found, usual=usual: f"{usual(found)} (reworded)")
    site = two_teams.start(start_site)
    (waiter,) = site.get("/api/v1/roots", headers=two_teams.OWN, name="own-waiter")["items"]
    _, sentence, table = queue.of_root(RootReader(load(server=site.url, token=two_teams.OWN_TOKEN)), typed(waiter))

    page.set_extra_http_headers(two_teams.OWN)
    page.goto(f"{site.url}/?root={waiter['id']}")

    expect(page.locator("#root .queue p")).to_have_text(sentence.text)
    expect(page.locator("#root .queue td:first-child")).to_have_text([row[0] for row in table.rows])
    assert (sentence.text.count("(reworded)"), table.rows[-1][0]) == (2, "2 other workloads (reworded)")
