"""What a limited person sees through each route."""

import base64
import csv
import io
import threading
import time
from contextlib import closing, contextmanager
from unittest.mock import Mock

import pytest

from statusflow.cli.answers import get, why
from statusflow.cli.answers.blocks import Table
from statusflow.cli.reading import RootReader
from statusflow.history.ingest.batch import Heard
from statusflow.history.ingest.recorder import Recorder
from statusflow.history.reader import StoredHistory
from statusflow.history.storage.database import Database, DatabaseError
from statusflow.metrics.direct import DirectMetrics
from statusflow.model.times import format_time
from statusflow.records import scope as scopes
from statusflow.records.filters import Filter
from statusflow.records.scope import EVERYTHING, Grant, Scope
from statusflow.records.selection import RootSelection
from statusflow.settings import load
from statusflow.web import past
from statusflow.web.app import application
from statusflow.web.http.access_file import AccessRules, LoginProxy
from statusflow.web.http.limits import ClientLimits
from statusflow.web.server_state import ServerState
from tests.support.objects import deployment
from tests.support.programs import wait_for
from tests.web import two_teams
from tests.web.scrapes import by, scrape
from tests.web.site import Site
from tests.web.two_teams import ADMIN, OWN

TOPS = ["own-api", "own-holder", "own-waiter", "own-web"]
NODE = "gpu-7 is NotReady: 1 workload of team nlp"
REGISTRY = "Registry hub.example.com is unavailable: 1 workload of team nlp"


@pytest.fixture(scope="module", params=two_teams.GRANTS)
def shared(request):
    with closing(two_teams.start(Site, request.param)) as site:
        yield site


def text_of(site, path, headers, **query):
    """A stream is read until it has nothing more to say."""
    with site.open(path, headers=headers, **query) as response:
        if response.headers["Content-Type"] != "text/event-stream":
            return response.read().decode()
        return b"".join(iter(response.readline, b": keep-alive\n")).decode()


def questions_for(site, path):
    """Asks a route in each way that the OpenAPI document offers, and for each id that exists."""
    parameters = site.get("/openapi.json")["paths"].get(path, {}).get("get", {}).get("parameters", [])
    ways = {
        "at": [{"at": "now"}, {"at": format_time(time.time() - 60)}],
        "name": [{"name": "private-a"}, {"namespace": "*", "q": "private"}, {"cluster": "private-cluster"}],
        "format": [{"format": form} for one in parameters for form in one["schema"].get("enum", ())[1:2]],
        "by": [{"by": by, "since": "5m"} for by in ("name", "namespace", "cluster", "node", "cause")],
        "recent": [{"recent": 1000}],
    }
    offered = {one["name"] for one in parameters}
    queries = [{}, *(query for name in ways.keys() & offered for query in ways[name])]
    if {"at", "name"} <= offered:
        queries.append({"at": "now", "name": "private-a"})
    lists = ("roots", "incidents", "history/incidents") if "{id}" in path else ()
    ids = {item["id"] for name in lists for item in site.get(f"/api/v1/{name}", headers=ADMIN)["items"]}
    return [(path.replace("{id}", id), query) for id in ids or [""] for query in queries]


@pytest.mark.slow
@pytest.mark.parametrize("scope", two_teams.GRANTS)
def test_no_route_of_the_application_leaks(start_site, scope):
    site = two_teams.start(start_site, scope, limits=ClientLimits(keep_alive_seconds=0.01))
    site.call(site.state.mark_stale, "private-cluster does not answer")
    app = application(ServerState(), Recorder(Database.in_memory(), 1))
    paths = {route.resource.canonical for route in app.router.routes()}
    assert {path for path in paths if path.startswith("/api/")} == set(site.get("/openapi.json")["paths"])

    for path in sorted(paths):
        questions, has_data = questions_for(site, path), path.startswith("/api/") or path == "/metrics"
        # Everything is asked for first, so that an answer which is kept would be given to the wrong person.
        if has_data:
            assert any("private" in text_of(site, one, ADMIN, **query) for one, query in questions), path
        for one, query in questions:
            assert "private" not in text_of(site, one, OWN, **query), (one, query)
        assert "private" not in text_of(site, questions[0][0], {}), path


@pytest.mark.parametrize("at", [{}, {"at": "now"}], ids=["present", "past"])
def test_lists_counts_and_menus_are_of_ones_own(shared, at):
    assert sorted(shared.names(headers=OWN, overview="true", **at)) == TOPS
    summary = shared.get("/api/v1/summary", headers=OWN, overview="true", **at)
    assert (sum(summary["health"].values()), summary["hidden"]) == (4, 2)
    assert [summary[menu] for menu in ("clusters", "namespaces", "kinds")] == [
        ["default"],
        ["ml"],
        ["Deployment", "Job", "Workload"],
    ]
    (theirs,), (own,) = (
        shared.get("/api/v1/roots", headers=ADMIN, name=name)["items"] for name in ("private-a", "own-web")
    )
    absent = shared.get(f"/api/v1/roots/{'0' * 20}", headers=OWN, expect=404, **at)
    for route in ("", "/queue"):
        assert shared.get(f"/api/v1/roots/{theirs['id']}{route}", headers=OWN, expect=404, **at) == absent
        shared.get(f"/api/v1/roots/{own['id']}{route}", headers=OWN, **at)


@pytest.mark.parametrize(
    ("route", "query"), [("incidents", {}), ("incidents", {"at": "now"}), ("history/incidents", {})], ids=str
)
def test_a_shared_incident_keeps_its_cause_and_id_and_counts_only_ones_own(shared, route, query):
    own, whole = (shared.get(f"/api/v1/{route}", headers=who, **query) for who in (OWN, ADMIN))
    assert {one["title"]: (one["total"], one["teams"]) for one in own["items"]} == {
        NODE: (1, ["nlp"]),
        REGISTRY: (1, ["nlp"]),
    }
    assert own["total"] == 2
    assert {one["id"] for one in own["items"]} == {one["id"] for one in whole["items"] if one["total"] == 3}


@contextmanager
def database_away(site, monkeypatch, until=None):
    def refuse():
        until and until.wait(60)
        raise DatabaseError("away")

    with monkeypatch.context() as patch:
        patch.setattr(site.recorder.database, "reading", refuse)
        yield


def test_a_notifications_link_leads_to_ones_own_share_even_without_the_history(shared, monkeypatch):
    ids = {one["title"].split()[0]: one["id"] for one in shared.get("/api/v1/incidents", headers=ADMIN)["items"]}

    def story(word, headers=OWN, **options):
        return shared.get(f"/api/v1/incidents/{ids[word]}", headers=headers, **options)

    def titles(word):
        return [one["title"] for one in story(word)["workloads"]]

    assert (titles("gpu-7"), titles("Registry")) == (["Deployment ml/own-web"], ["Deployment ml/own-api"])
    lost = [story("gpu-7", who)["incident"]["gpu_hours_lost"] for who in (OWN, ADMIN)]
    assert lost[0] == pytest.approx(lost[1] / 17, rel=0.01) != 0
    story("Job", expect=404), story("statusflow", expect=404)
    with database_away(shared, monkeypatch):
        assert (titles("gpu-7"), titles("Registry")) == (["Deployment ml/own-web"], ["Deployment ml/own-api"])
        story("Job", ADMIN), story("Job", expect=503)


def test_the_history_the_timeline_and_the_report_are_of_ones_own(shared):
    events = shared.get("/api/v1/history", headers=OWN, overview="true")["items"]
    assert sorted({one["event"]["data"]["resource"]["name"] for one in events}) == TOPS
    timeline = shared.get("/api/v1/timeline", headers=OWN, overview="true")
    assert (sorted(lane["name"] for lane in timeline["lanes"]), timeline["total"]) == (TOPS, 4)

    own, whole = (shared.get("/api/v1/report", headers=who, since="5m", cluster="default") for who in (OWN, ADMIN))
    assert own["rows"][0]["previous"]["incidents"] == 2
    figures = ("team", "roots", "incidents", "previous")
    assert [[row["previous"]["roots"], *map(row.get, figures[:3])] for row in own["rows"]] == [
        [row["previous"]["roots"], *map(row.get, figures[:3])] for row in whole["rows"] if row["team"] == "nlp"
    ]
    rows = csv.DictReader(io.StringIO(text_of(shared, "/api/v1/report", OWN, by="cluster", format="csv")[1:]))
    assert [(row["cluster"], row["roots"], row["incidents"]) for row in rows] == [("default", "4", "2")]


def test_recent_counts_only_the_changes_that_one_may_see(shared):
    with shared.stream(headers=ADMIN, recent=1) as whole, shared.stream(headers=OWN, recent=1) as own:
        assert (whole.name(), own.name()) == ("private-far", "own-api")


def test_freshness_tells_of_ones_own_clusters_without_the_collectors_words(shared):
    (cluster,) = shared.get("/api/v1/freshness", headers=OWN)["clusters"]
    assert (cluster["cluster"], cluster["warning"]) == ("default", "not all of it is being watched")


def test_the_queue_names_ones_own_holders_and_adds_up_the_others(shared):
    (waiter,) = shared.get("/api/v1/roots", headers=OWN, name="own-waiter")["items"]
    own, whole = (shared.get(f"/api/v1/roots/{waiter['id']}/queue", headers=who)["queue"] for who in (OWN, ADMIN))
    assert (own["kind"], own["name"], own["cluster_queue"], own["place"]) == ("LocalQueue", "q", "shared", 2)
    assert [(one["name"], one["team"], one["gpus"]) for one in own["holders"]] == [("own-holder", "nlp", 2)]
    assert own["others"] == {"workloads": 2, "gpus": 12}
    assert [one["name"] for one in whole["holders"]] == ["private-holder", "private-too", "own-holder"]
    assert waiter["causes"][0]["hint"].endswith("shared. Quota there is held by other workloads.")


@pytest.mark.parametrize("is_past", [False, True])
def test_the_commands_show_what_a_server_shows_to_their_token(shared, is_past):
    reader = RootReader(load(server=shared.url, token=two_teams.OWN_TOKEN), at=time.time() if is_past else None)
    names = [root.name for root in reader.roots(RootSelection(None, None, None, None))]
    assert "own-web" in names
    assert "private" not in str([names, *reader.age(even_if_fresh=True)])
    tables = [block.rows for block in why.answer(reader, "job/own-waiter", None, None) if isinstance(block, Table)]
    holders = next([row[0], row[2]] for rows in tables for row in rows if row[0].endswith("other workloads"))
    assert holders == ["2 other workloads", "12"]


def test_a_state_in_place_of_a_kind_names_its_flag(shared):
    reader, stuck = RootReader(load(server=shared.url, token="s3cret")), RootSelection("stuck", None, None, None)
    assert next(iter(get.answer(reader, stuck, {}, everything=False))).text.endswith("give --stuck.")


def test_with_an_access_file_metrics_number_the_clusters_and_keep_their_series(start_site):
    direct = DirectMetrics(load())
    site = two_teams.start(start_site, more_metrics=[direct])
    for key, record in site.engine.current.items():
        direct.count(key, record)
    named = by(scrape(site, ADMIN), "roots", "cluster")
    for headers in (OWN, {}):
        assert "private" not in (text := scrape(site, headers))
        assert by(text, "roots", "cluster") == {"Hidden-1": named["default"], "Hidden-2": named["private-cluster"]}


def test_the_summary_lists_the_historys_clusters_and_never_waits_for_it(site, monkeypatch):
    monkeypatch.setattr(past, "CLUSTERS_SECONDS", 0)
    site.feed(deployment())
    site.store(heard=[Heard("retired", time.time(), None)])
    wait_for(lambda: site.get("/api/v1/summary")["clusters"] == ["default", "retired"])
    with database_away(site, monkeypatch, until=(answered := threading.Event())):
        for _ in range(4):
            assert site.get("/api/v1/summary")["clusters"] == ["default", "retired"]
        answered.set()


def test_many_summaries_ask_the_history_for_its_clusters_once(start_site, monkeypatch):
    monkeypatch.setattr(past, "CLUSTERS_SECONDS", 3600)
    monkeypatch.setattr(StoredHistory, "clusters", read := Mock(return_value=["retired"]))
    site = start_site()
    for _ in range(10):
        wait_for(lambda: site.get("/api/v1/summary")["clusters"] == ["retired"])
    assert read.call_count == 1


def test_a_grant_builds_its_filter_once_for_all_requests(start_site, monkeypatch):
    monkeypatch.setattr(scopes, "Filter", build := Mock(wraps=Filter))
    site = start_site(rules=AccessRules({two_teams.OWN_TOKEN: Scope((Grant(namespaces=["nlp"]),))}))
    site.feed(*(deployment(name, namespace=name) for name in ("ads", "nlp")))
    assert [site.names(headers=OWN, **at) for at in ({}, {}, {"at": "1h"})] == [["nlp"], ["nlp"], []]
    assert build.call_count == 1


SECRET = "proxy-0123456789abcdef"
GROUPS = {"nlp": Scope((Grant(namespaces=["nlp"]),)), "ads": Scope((Grant(namespaces=["ads"]),)), "ops": EVERYTHING}


def from_proxy(groups, password=SECRET, user="ann"):
    """The headers of oauth2-proxy with --basic-auth-password."""
    basic = base64.b64encode(f"{user}:{password}".encode()).decode()
    return {"Authorization": f"Basic {basic}", "X-Forwarded-Groups": groups}


def test_groups_are_believed_only_with_the_proxys_secret_and_give_their_union(start_site):
    site = start_site(rules=AccessRules({"nlp-token": GROUPS["nlp"]}, LoginProxy(SECRET, "X-Forwarded-Groups", GROUPS)))
    site.feed(*(deployment(name, namespace=name) for name in ("ads", "nlp", "vision")))
    assert site.names(headers=from_proxy("staff,nlp", user="urn:ann")) == ["nlp"]
    assert site.names(headers=from_proxy("nlp, ads")) == ["ads", "nlp"]
    assert site.names(headers=from_proxy("nlp,ops")) == ["ads", "nlp", "vision"]
    assert site.names(headers=from_proxy("ops") | {"Authorization": "Bearer nlp-token"}) == ["nlp"]
    for groups in ("", "staff", "OPS", "*"):
        site.get("/api/v1/roots", headers=from_proxy(groups), expect=403)
    site.get("/api/v1/roots", headers=from_proxy("nlp") | {"x-forwarded-groups": "ops"}, expect=403)

    claim = {"X-Forwarded-Groups": "ops"}
    wrong = ("", "Basic é", "Basic", f"Bearer {SECRET}", "Bearer ")
    for headers in (
        {},
        claim,
        claim | {"Host": "rebound.example"},
        *(from_proxy("ops", password) for password in ("", "nlp-token", SECRET[1:], f"x{SECRET}")),
        *(claim | {"Authorization": value} for value in wrong),
    ):
        site.get("/api/v1/roots", headers=headers, expect=401)
