import json

import jsonschema
import pytest

from statusflow.model.wire import encode_json
from tests.records.support import cause, crashed, edited, node, record, top_of
from tests.support.objects import Replayed, deployment, pod
from tests.support.programs import DATA, http_get, statusflow

API = ["/api/v1/roots", "/api/v1/roots/any", "/api/v1/summary", "/api/v1/changes"]


@pytest.fixture
def fleet(site):
    site.feed(deployment("old"), pod("old-1", of="old", waiting="CrashLoopBackOff"), ago=3600)
    site.feed(
        deployment("fine", labels={"team": "nlp"}),
        deployment("api", namespace="search") | {"cluster": "arn:aws:eks/eu 1"},
        deployment("broken"),
        pod("broken-7", of="broken", waiting="ErrImagePull", message="Größe: no such tag"),
        pod("alone", of=None),
        deployment("gone"),
        deployment("gone", type="DELETED"),
    )
    return site


def record_of(event):
    return next(iter(Replayed([event]).current.items()))


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ({}, ["old", "broken", "api", "fine", "alone"]),
        ({"health": "Degraded"}, ["old", "broken"]),
        ({"health": ["deleted", "DEGRADED"]}, ["old", "broken", "gone"]),
        ({"cluster": "arn:aws:eks/eu 1"}, ["api"]),
        ({"kind": "pod"}, ["alone"]),
        ({"group": ""}, ["alone"]),
        ({"namespace": "search"}, ["api"]),
        ({"name": ["fine", "api"], "namespace": "ml"}, ["fine"]),
        ({"uid": "uid-gone"}, ["gone"]),
        ({"status": "Deleted", "health": "Deleted"}, ["gone"]),
        ({"status": "NoSuch"}, []),
        ({"label": "team=nlp"}, ["fine"]),
        ({"label": "team!=nlp", "namespace": "!s*", "kind": "!pod"}, ["old", "broken"]),
        ({"health": "!degraded"}, ["api", "fine", "alone"]),
        ({"uid": "!uid-old", "name": "*o*"}, ["broken", "alone"]),
        ({"fault": "workload", "reason": "ImagePullFailed"}, ["broken"]),
        ({"stuck": "true"}, ["old"]),
        ({"stuck": "false", "health": "Degraded"}, ["broken"]),
        ({"flapping": "true"}, []),
        ({"q": "BROKEN-7 größe"}, ["broken"]),
        ({"q": "search/api"}, ["api"]),
        ({"q": ".*"}, []),
    ],
    ids=str,
)
def test_filters_with_the_worst_first(fleet, query, names):
    assert fleet.names(**query) == names


@pytest.mark.parametrize(
    "query",
    [
        "helth=Degraded",
        "health=Sick",
        "limit=0",
        "limit=501",
        "limit=many",
        "limit=1&limit=2",
        "stuck=perhaps",
        "health=!Sick",
        "fault=mine",
        "label=team",
        "label=!team!=nlp",
        "label=te*=nlp",
        "cursor=%C3%A9",
        "cursor=WzFd",
        f"q={'x' * 201}",
    ],
    ids=lambda query: query[:20],
)
def test_a_wrong_parameter_is_named(site, query):
    assert site.get(f"/api/v1/roots?{query}", expect=400)["error"].startswith(f"{query.partition('=')[0]}: ")


def test_a_page_does_not_shift_when_earlier_roots_change(site):
    site.feed(*(deployment(f"app-{n}") for n in range(7)))
    first = site.get("/api/v1/roots", limit=3)
    site.feed(deployment("app-0", type="DELETED"), deployment("app-2", type="DELETED"))
    second = site.get("/api/v1/roots", limit=3, cursor=first["next"])
    assert [root["resource"]["name"] for root in second["items"]] == ["app-3", "app-4", "app-5"]
    assert (first["total"], second["total"], second["offset"]) == (7, 5, 1)
    assert site.names(cursor=second["next"]) == ["app-6"]
    assert site.get("/api/v1/roots", limit=1, cursor=second["next"])["next"] is None


def test_what_is_down_comes_before_what_has_failed_on_every_page(site):
    down, muting = {"health": "Degraded", "available": False}, {"until": None, "severity": None, "problem": None}
    in_order = [
        record("stuck-down", stuck=True, **down),
        record("down", **down),
        record("silenced", muting=muting | {"until": "2099-01-01T00:00:00Z"}, **down),
        record("experiment", group="batch", kind="Job", health="Failed", available=None),
        record("lowered", muting=muting | {"severity": "warning"}, **down),
        record("serving", health="Degraded", available=True),
        record("starting", health="Progressing", available=False),
    ]
    site.put(*in_order)
    expected, seen, page = [root["resource"]["name"] for root in in_order], [], {"next": ""}
    while page["next"] is not None:
        page = site.get("/api/v1/roots", limit=1, cursor=page["next"])
        seen += [root["resource"]["name"] for root in page["items"]]
    assert seen == site.names(sort="-health")[::-1] == expected


def test_one_root_is_its_record_with_an_id(fleet):
    [listed] = fleet.get("/api/v1/roots", name="broken")["items"]
    root = fleet.get(f"/api/v1/roots/{listed['id']}")
    record = fleet.engine.current["default/apps/Deployment/ml/broken/uid-broken"]
    assert root.pop("words").items() >= listed.pop("words").items()
    assert root == listed == json.loads(encode_json(record)) | {"id": listed["id"]}
    assert [change["health"] for change in root["history"]] == ["Healthy", "Degraded"]
    assert "no such root" in fleet.get("/api/v1/roots/0123", expect=404)["error"]
    assert "no such parameter" in fleet.get(f"/api/v1/roots/{listed['id']}", when="1h", expect=400)["error"]


def test_the_summary_counts_every_health_under_the_other_filters(fleet):
    summary = fleet.get("/api/v1/summary", kind="Deployment", health="Degraded")
    assert {health: n for health, n in summary["health"].items() if n} == {"Degraded": 2, "Healthy": 2, "Deleted": 1}
    assert (summary["stuck"], summary["flapping"], summary["stale"]) == (1, 0, None)
    assert (summary["kinds"], summary["namespaces"]) == (["Deployment", "Pod"], ["ml", "search"])


@pytest.mark.parametrize(
    ("typed", "kinds"),
    [
        *((typed, {"Deployment"}) for typed in ("DEPLOYMENT", "deployments", "deploy", "deploy.apps")),
        ("po", {"Pod"}),
        ("deployments.batch", set()),
        ("dep", set()),
    ],
)
def test_a_kind_is_named_as_for_kubectl(fleet, typed, kinds):
    assert {root["resource"]["kind"] for root in fleet.get("/api/v1/roots", kind=typed)["items"]} == kinds


def test_parts_and_healthy_plumbing_are_left_out_only_of_an_overview(site):
    lost = {"health": "Degraded", "stuck": True, "causes": [cause(node="gpu-1")]}
    top = record("chat", **lost)
    site.put(top, record("engine", part_of=top_of(top), **lost), node("gpu-1"), node("gpu-2"))

    def counts(**query):
        summary = site.get("/api/v1/summary", **query)
        return summary["health"]["Degraded"], summary["health"]["Healthy"], summary["stuck"], summary["hidden"]

    assert (site.names(), counts()) == (["chat", "engine", "gpu-1", "gpu-2"], (2, 2, 2, 0))
    assert (site.names(overview="true"), counts(overview="true")) == (["chat"], (1, 0, 1, 3))
    assert counts(overview="true", health="Degraded") == (1, 0, 1, 1)
    assert site.names(node="gpu-1") == ["chat", "engine", "gpu-1"]


def test_503_until_caught_up(start_site):
    site = start_site(caught_up=False)
    site.feed(deployment())
    assert [site.get(path, expect=503) for path in API] == [{"error": "catching up"}] * 4
    assert [http_get(site.url + path)[0] for path in ("/readyz", "/healthz", "/")] == [503, 200, 200]
    site.call(site.state.mark_caught_up)
    assert (site.names(), http_get(f"{site.url}/readyz")[0]) == (["web"], 200)


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_nothing_can_be_written(site, method):
    assert site.get("/api/v1/roots", method=method, expect=405) == {"error": "the API is read-only"}


def test_an_older_record_does_not_replace_a_newer_one(site):
    key, record = record_of(deployment())

    def status_after(**fields):
        site.call(site.state.apply_record, key, json.dumps(record | fields).encode())
        return site.get("/api/v1/roots")["items"][0]["status"]

    assert status_after(version=5, status="Five") == "Five"
    assert status_after(version=4, status="Four") == "Five"
    assert status_after(version=1, status="Again", first_seen="2026-03-02T09:00:00.500Z") == "Again"
    site.call(site.state.apply_record, key, None)
    assert site.names() == []


def test_unknown_fields_pass_through_and_what_is_no_record_is_skipped(site):
    key, record = record_of(deployment())
    later = json.dumps(record | {"later": "FIELD"}, indent=1).encode() + b"\n"
    for value in (later, b"", b"[]", b"{}", b"[" * 100_000, later.replace(b"FIELD", b"\xff")):
        site.call(site.state.apply_record, key, value)
        site.call(site.state.apply_change, value)
    assert [root["later"] for root in site.get("/api/v1/roots")["items"]] == ["FIELD"]
    assert site.state.recent.end == 0


@pytest.mark.slow
def test_answers_about_real_recordings_fit_the_openapi_document(site):
    for story in sorted((DATA / "recordings" / "stories").iterdir()):
        site.feed(*map(json.loads, story.read_text().splitlines()))
    document = site.get("/openapi.json")

    def check(value, schema):
        jsonschema.Draft202012Validator(schema | {"components": document["components"]}).validate(value)

    def schema_of(path, status="200"):
        [content] = document["paths"][path]["get"]["responses"][status]["content"].values()
        return content["schema"]

    page = site.get("/api/v1/roots")
    check(page, schema_of("/api/v1/roots"))
    check(site.get(f"/api/v1/roots/{page['items'][0]['id']}"), schema_of("/api/v1/roots/{id}"))
    check(site.get("/api/v1/roots/none", expect=404), schema_of("/api/v1/roots/{id}", "404"))
    check(site.get("/api/v1/summary"), schema_of("/api/v1/summary"))
    with site.stream(recent=20) as stream:
        for _ in range(20):
            check(stream.next()[1], schema_of("/api/v1/changes")["x-data"])
    with site.stream() as stream:
        for event in (edited(record()), crashed(record())):
            site.announce(event)
            assert stream.next() == ("message", event)
            check(event, schema_of("/api/v1/changes")["x-data"])
    with pytest.raises(jsonschema.ValidationError):
        check(page | {"items": [page["items"][0] | {"health": "Sick"}]}, schema_of("/api/v1/roots"))

    for path in ("/api/v1/roots", "/api/v1/summary", "/api/v1/changes"):
        documented = [one["name"] for one in document["paths"][path]["get"]["parameters"] if one["in"] == "query"]
        assert site.get(path, other=1, expect=400)["error"].endswith(f"there are {', '.join(documented)}")


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Bearer s3cre", "Basic s3cret", "Bearer \xe9"])
def test_the_api_needs_the_token(start_site, header):
    site = start_site(token="s3cret", caught_up=False)
    for path in API:
        site.get(path, headers={"Authorization": header} if header else {}, expect=401)


def test_the_token_opens_the_api_under_any_name_and_probes_need_none(start_site):
    site = start_site(token="s3cret")
    site.feed(deployment("private"))
    assert site.names(headers={"Authorization": "bearer s3cret", "Host": "status.example"}) == ["private"]
    for path in ("/", "/readyz", "/healthz", "/metrics", "/openapi.json"):
        status, body = http_get(site.url + path)
        assert (status, "private" in body) == (200, False)


@pytest.mark.parametrize(
    ("host", "allowed", "status"),
    [
        ("localhost:8080", [], 200),
        ("LOCALHOST.", [], 200),
        ("[::1]:8080", [], 200),
        ("status.localhost", [], 200),
        ("rebound.example:8080", [], 403),
        ("localhost.rebound.example", [], 403),
        ("127.0.0.1.rebound.example", [], 403),
        ("localhost:80@rebound.example", [], 403),
        ("status.example:443", ["Status.example"], 200),
        ("rebound.example", ["status.example"], 403),
        ("any.example", ["*"], 200),
    ],
)
def test_a_foreign_host_name_is_refused(start_site, host, allowed, status):
    answer = start_site(hosts=allowed).get("/api/v1/roots", headers={"Host": host}, expect=status)
    assert ("--allowed-host" in answer.get("error", "")) == (status == 403)


@pytest.mark.process
def test_serve_refuses_an_open_address_without_a_token():
    done = statusflow("serve", "--host", "0.0.0.0", "--port", 0, check=False)
    assert (done.returncode, "--allow-unauthenticated" in done.stderr) == (2, True)


@pytest.mark.process
@pytest.mark.parametrize("content", ["", "\n", "two words\n"])
def test_serve_refuses_a_file_that_holds_no_token(tmp_path, content):
    (tmp_path / "token").write_text(content)
    done = statusflow("serve", "--port", 0, "--token-file", tmp_path / "token", check=False)
    assert (done.returncode, "a token is one word" in done.stderr) == (2, True)
