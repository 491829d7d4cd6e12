"""The commands that ask about the past, of a database and of a running server."""

import csv
import io
import json
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from statusflow.history.storage.database import Database
from statusflow.model.times import parse_time
from statusflow.records.moments import parse_moment
from tests.support.cases import json_lines
from tests.support.objects import deployment, pod
from tests.support.programs import statusflow
from tests.web.site import Site

FORMULAS = ["=cmd|' /c calc'!A1", "+1", "-1", "@SUM(A1)", " =1", "a;=1"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A history's path, and the events that `replay` printed as it made it. `web` is broken from 10:00 to 11:00."""
    path = tmp_path_factory.mktemp("history") / "history.db"
    events = [
        deployment(at=0, labels={"team": "nlp"}),
        *(deployment(f"odd-{n}", at=0, namespace="odd", labels={"team": team}) for n, team in enumerate(FORMULAS)),
        pod("blip", of="odd-0", namespace="odd", waiting="ErrImagePull", at=100),
        pod("blip", of="odd-0", namespace="odd", at=130),
        pod(waiting="ErrImagePull", at=3600),
        pod(at=7200),
        deployment("last", at=14400),
    ]
    lines = "".join(json.dumps(event) + "\n" for event in events)
    printed = [statusflow("replay", "-", "--history", path, "-o", "changes", input=lines).stdout for _ in range(2)]
    return path, printed[0]


@pytest.fixture(scope="module", params=["--history", "--server"])
def ask(request, recorded):
    path, _ = recorded
    with closing(Database.open(str(path))) as database, closing(Site(database=database, token="s3cret")) as site:
        source = [request.param, path if request.param == "--history" else site.url]
        env = {"TZ": "Europe/Berlin", "STATUSFLOW_TOKEN": "s3cret", "COLUMNS": "200"}
        yield lambda *arguments, **options: statusflow(*arguments, *source, env=env, **options)


@pytest.mark.process
def test_history_gives_the_events_as_they_were_published(ask, recorded):
    assert ask("history", "-o", "json").stdout == recorded[1]

    during = ask("history", "deploy/web", "--since", "2026-03-02 10:30", "--until", "2026-03-02T10:05:00Z").stdout
    assert [line.split("  ")[0] for line in during.splitlines()] == ["2026-03-02T10:00:00Z"]
    assert "Healthy -> Degraded" in during
    assert len(json_lines(ask("history", "--label", "team=nlp", "--health", "healthy", "-o", "json").stdout)) == 2
    assert "goes from 2026-03-02T09:00:00Z to 2026-03-02T13:00:00Z" in ask("history", "--since", "8h").stderr


@pytest.mark.process
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-n", "!o*"], ["web"]),
        (["-n", "!ml", "-n", "!odd"], []),
        (["deploy/odd-*", "--label", "team=*=1"], ["odd-4", "odd-5"]),
        (["*ment/!odd-*", "--cluster", "def*"], ["web"]),
        (["--health", "!healthy", "--fault", "workload", "--reason", "ImagePullFailed"], ["web"]),
    ],
    ids=str,
)
def test_get_takes_exclusions_and_wildcards(ask, arguments, expected):
    found = json_lines(ask("get", *arguments, "--at", "2026-03-02T10:10:00Z", "-o", "json").stdout)
    assert [record["resource"]["name"] for record in found] == expected


@pytest.mark.process
@pytest.mark.parametrize("arguments", [["why", "deploy/web-*"], ["wait", "deploy/web", "-n", "!ml"]], ids=str)
def test_a_command_about_one_root_refuses_a_pattern(arguments):
    done = statusflow(*arguments, check=False)
    assert (done.returncode, "name one root, without * or !" in done.stderr) == (2, True)


@pytest.mark.process
def test_get_why_and_incidents_at_a_moment(ask):
    def health(at):
        return [record["health"] for record in json_lines(ask("get", "deploy/web", "--at", at, "-o", "json").stdout)]

    assert (health("2026-03-02 10:59:59"), health("2026-03-02 11:00")) == (["Healthy"], ["Degraded"])
    why = ask("why", "deploy/web", "--at", "2026-03-02T10:10:00Z")
    assert all(words in why.stdout for words in ("is Degraded", "10 min ago", "ErrImagePull"))
    assert "ml/web" in ask("incidents", "--at", "2026-03-02T10:10:00Z").stdout
    assert "ml/web" in ask("incidents", "--at", "2026-03-02T10:10:00Z", "-n", "ml", "-n", "ads").stdout
    assert "The filters leave out" in ask("incidents", "--at", "2026-03-02T10:10:00Z", "--label", "tema=nlp").stderr
    assert "The history goes from" in ask("get", "--at", "2026-03-05T10:10:00Z").stderr


@pytest.mark.process
def test_why_before_the_history_points_to_the_time(ask):
    done = ask("why", "deploy/web", "--at", "2026-03-01T10:10:00Z", check=False)
    assert (done.returncode, "no root deploy/web at that time" in done.stderr) == (1, True)


@pytest.mark.process
def test_a_day_as_both_ends_is_that_whole_day(ask, recorded):
    done = ask("history", "--since", "2026-03-02", "--until", "2026-03-02", "-o", "json")

    assert len(json_lines(done.stdout)) == len(json_lines(recorded[1]))
    assert "From 2026-03-01T23:00:00Z to 2026-03-02T22:59:59Z" in done.stderr


@pytest.mark.process
def test_a_report_in_each_form(ask):
    [row] = json_lines(ask("report", "--by", "team", "--label", "team=nlp", "-o", "json").stdout)
    assert (row["team"], row["healthy_share"], row["incidents"]) == ("nlp", 0.75, 1)
    assert ask("report").stdout.splitlines()[1].split()[:3] == ["nlp", "1", "75.00%"]

    compared = ask("report", "--label", "team=nlp", "--since", "2026-03-02T11:00:00Z")
    assert ("100.00% (was 50.00%)" in compared.stdout, "from 2026-03-02T09:00:00Z" in compared.stderr) == (True, True)

    strict = ask("report", "-n", "odd", "--by", "namespace", "--hold", "10s", "-o", "json")
    assert (json_lines(strict.stdout)[0]["incidents"], "The history goes from" in strict.stderr) == (1, True)

    sheet = ask("report", "-n", "odd", "-o", "csv").stdout
    assert len(list(csv.DictReader(io.StringIO(sheet)))) == len(FORMULAS)
    for separator in ",;":
        cells = [cell for line in csv.reader(io.StringIO(sheet), delimiter=separator) for cell in line]
        assert [cell for cell in cells if cell.strip().startswith(tuple("=+-@"))] == []


@pytest.mark.process
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["history", "--since", "soon"], "how long ago"), (["report", "--since", "1h", "--until", "2h"], "lies after")],
)
def test_a_wrong_time_is_named(ask, arguments, cause):
    done = ask(*arguments, check=False)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


@pytest.fixture
def in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    time.tzset()
    yield parse_time("2026-03-30T08:00:00Z")  # a Monday, a day after summer time began
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "meant"),
    {
        "2026-03-02T09:15:00Z": "03-02 09:15",
        "2026-03-02t09:15:00+05:30": "03-02 03:45",
        "2026-03-02T09:15:00 05:30": "03-02 03:45",
        "2026-03-02 09:15 UTC+2": "03-02 07:15",
        "2026-03-02 09:15": "03-02 08:15",
        "2026-03-30": "03-29 22:00",
        "02:15": "03-30 00:15",
        "11pm": "03-29 21:00",
        "yesterday 22:00": "03-29 20:00",
        "saturday 10:00": "03-28 09:00",
        "28 March 10:00": "03-28 09:00",
        "28.3.2026 10:00": "03-28 09:00",
        "8h": "03-30 00:00",
        " 90 minutes ago ": "03-30 06:30",
        "1w": "03-23 08:00",
        "now": "03-30 08:00",
    }.items(),
)
def test_times_as_people_type_them(in_berlin, typed, meant):
    assert f"{datetime.fromtimestamp(parse_moment(typed, in_berlin), UTC):%m-%d %H:%M}" == meant


@pytest.mark.parametrize(
    "typed", ["", "8", "03/04/2026", "25:00", "10:00 XYZ", "2026-02-30", "9" * 100, "1h30", "2 hours 30", "1M"]
)
def test_a_time_that_could_mean_several_or_none_is_refused(in_berlin, typed):
    with pytest.raises(ValueError, match="write"):
        parse_moment(typed, in_berlin)


@pytest.mark.process
def test_past_incidents_and_the_story_of_one(ask):
    [_, row] = ask("incidents", "--since", "2026-03-02").stdout.splitlines()
    severity, id, began, lasted = row.split()[:4]
    assert (severity, began, lasted) == ("warning", "2026-03-02T10:00:00Z", "60m")
    assert "2026-03-02T11:00:00Z  recovery  Deployment ml/web is well again" in ask("incidents", id).stdout
    assert ask("incidents", id, "-o", "markdown").stdout.startswith("# Deployment ml/web was Degraded\n")
    unknown = ask("incidents", f"00000000{id[8:]}", check=False)
    assert (unknown.returncode, "which began at 2026-03-02T10:00:00Z" in unknown.stderr) == (1, True)
