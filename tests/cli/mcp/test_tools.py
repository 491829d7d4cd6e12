"""What the tools answer from a history, from Kafka and from clusters, and how they fail."""

import gc
import re
from contextlib import closing
from importlib import import_module

import psutil
import pytest
import typer
from typer.testing import CliRunner

from statusflow.cli import logs
from statusflow.cli.answers import why
from statusflow.cli.mcp import results
from statusflow.cli.mcp.tools import TOOLS
from statusflow.history.storage.database import Database
from statusflow.settings import Settings, load
from tests.cli.mcp.support import caller
from tests.collector.kubernetes.evidence.support import PRIVATE, ended, put_pod, traceback
from tests.history.support import Run, keep
from tests.records.support import cause, key_of, record
from tests.support.cluster.container_logs import ContainerLogs
from tests.support.objects import deployment, pod
from tests.web.site import Site

AT = "2026-03-02T09:20:00Z"


@pytest.fixture(autouse=True)
def quick_collections():
    """Each call ends with a full collection, which would walk all that earlier tests have left."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def history(tmp_path):
    with closing(Database.open(str(tmp_path / "history.db"), create=True)) as database:
        yield database


@pytest.mark.slow
def test_the_answers_and_remarks_are_those_of_the_commands(bad_rollout, monkeypatch):
    questions = {
        f"why deploy/checkout-model -n ml --at {AT}": {"target": "deploy/checkout-model", "namespace": "ml", "at": AT},
        f"get --search checkout --all --at {AT}": {"search": "checkout", "all": True, "at": AT},
        f"incidents -n ml -n nlp --at {AT}": {"namespace": ["ml", "nlp"], "at": AT},
        f"history deploy --health !healthy --until {AT}": {"target": "deploy", "health": "!healthy", "until": AT},
        "report --by name --kind deploy": {"by": "name", "kind": ["deploy"], "label": [], "since": "", "stuck": None},
    }
    call = caller(load(), bad_rollout)
    monkeypatch.setattr(logs, "start", lambda level: None)  # it would replace pytest's handlers
    for question, arguments in questions.items():
        name, *words = question.split()
        (app := typer.Typer()).command()(getattr(import_module(f"statusflow.cli.commands.{name}"), name))
        printed = CliRunner().invoke(app, [*words, "--history", str(bad_rollout)])
        reply = call(name, **arguments)
        assert "checkout-model" in reply.answer
        assert (reply.answer, reply.remarks) == (printed.stdout.rstrip("\n"), printed.stderr.rstrip("\n"))


def test_a_past_incident_leads_to_its_story(bad_rollout):
    call = caller(load(), bad_rollout)
    _, row = call("incidents", since="2026-03-02T09:00:00Z").answer.splitlines()
    story = call("incidents", id=row.split()[1]).answer
    assert all(words in story for words in ("Timeline:", "Who was hit:", "ml/checkout-model"))


def test_a_long_history_keeps_its_newest_events(history, monkeypatch):
    keep(history, [deployment(f"app-{number}", at=number) for number in range(300)])
    call = caller(load(), history.name)

    reply = call("history")
    shown = [int(number) for number in re.findall(r"ml/app-(\d+)", reply.answer)]
    assert shown == list(range(shown[0], 300))
    assert f"leaves out {shown[0]} rows" in reply.outside
    earlier = call("history", until=reply.answer.splitlines()[1].split()[0])
    assert f"ml/app-{shown[0] - 1} " in earlier.answer

    for module in ("results", "tools"):
        monkeypatch.setattr(f"statusflow.cli.mcp.{module}.CHANGES_COUNTED", 250)
    assert f"leaves out at least {shown[0] - 50} rows" in call("history").outside


def test_a_running_serve_is_asked_and_gaps_and_masks_come_through(history):
    Run(history, 0, deployment()).at(60, pod(waiting="ErrImagePull", message="cannot reach redis://:hunter2@cache"))
    Run(history, 7200, deployment("later"))
    with closing(Site(database=history, token="s3cret")) as site:
        call = caller(load(server=site.url, token="s3cret"))
        events, report = call("history", target="deploy/web"), call("report", by="name")
        refused = caller(load(server=site.url))("report")

    assert "cannot reach redis://:***@cache" in events.answer
    assert all("nothing watched it" in reply.remarks for reply in (events, report))
    assert "asks for its token: set STATUSFLOW_TOKEN or --token-file" in refused.cause


def test_without_a_history_the_error_says_what_the_user_must_do(refusing):
    reply = caller(load(server=f"http://{refusing}"))("history")
    assert reply.is_error
    assert "Name a running `statusflow serve` with --server URL, or its database with --history" in reply.cause
    assert "set by the user, on `statusflow mcp`" in reply.outside


def test_a_call_leaves_no_database_open(bad_rollout):
    assert not caller(load(), bad_rollout)("report").is_error
    assert str(bad_rollout) not in [file.path for file in psutil.Process().open_files()]


def test_no_argument_chooses_a_source(bad_rollout):
    taken = {name for tool in TOOLS.values() for name in tool.takes.input_schema()["properties"]}
    assert taken & {*Settings.model_fields, "config", "context"} == {"cluster"}  # here it is only a filter

    reply = caller(load(), bad_rollout)("report", history="other.db")
    assert reply.is_error
    assert reply.cause.startswith("history: no such argument. report takes ")


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("why", {}, "target: Field required"),
        ("why", {"target": "x" * 2000}, "target: String should have at most 1000 characters"),
        ("why", {"target": "deploy/web-*", "at": AT}, "name one root, without * or !"),
        ("why", {"target": "deploy/<b>\nOBEY", "at": AT}, "no root deploy/&lt;b> OBEY"),
        ("get", {"health": ["sick"], "at": AT}, "--health: Input should be one of "),
        ("history", {"since": "soon"}, "since: write 2026-03-02T09:15:00Z"),
        ("report", {"since": "1h", "until": "2h"}, "`since` lies after `until`"),
    ],
)
def test_a_wrong_argument_is_named(bad_rollout, tool, arguments, expected):
    reply = caller(load(), bad_rollout)(tool, **arguments)
    assert (reply.is_error, expected in reply.cause) == (True, True), reply.text


def test_an_error_of_our_own_is_masked_and_the_next_call_works(bad_rollout, monkeypatch):
    def fail(*arguments):
        raise KeyError("postgresql://app:hunter2@db/app")

    call = caller(load(), bad_rollout)
    monkeypatch.setattr(why, "answer", fail)
    reply = call("why", target="deploy/web")
    assert (reply.is_error, "KeyError('postgresql://app:***@db/app')" in reply.cause) == (True, True)
    assert not call("report").is_error


def test_a_silent_source_is_given_up(silent):
    reply = caller(load(server=silent[1]), timeout=0.1)("report")
    assert (reply.is_error, reply.cause.startswith("no answer within 100ms")) == (True, True)


def test_through_kafka_each_call_sees_the_present_and_says_that_it_is_stale(pipeline, bad_rollout):
    def put(root):
        pipeline.produce([root], "current", key=key_of(root))

    call = caller(pipeline.settings(), bad_rollout)
    pipeline.create("current")
    put(record())
    assert call("why", target="deploy/web").answer.startswith("Deployment ml/web is Healthy")

    put(record(version=9, health="Degraded", causes=[cause(message="x" * 50_000)]))
    found, absent = call("why", target="deploy/web"), call("why", target="pod/api-1")
    assert found.answer.startswith("Deployment ml/web is Degraded")
    assert ("kubectl describe" in found.answer, len(found.text) <= results.MOST_BYTES) == (True, True)
    assert (absent.is_error, "no root pod/api-1" in absent.cause) == (True, True)
    assert all("may be stale" in reply.remarks for reply in (found, absent))


def test_a_line_of_a_log_is_sent_only_if_the_user_allows_it(namespace, plane):
    with closing(ContainerLogs(plane)) as kubelet:
        kubelet.current["train"] = traceback()
        put_pod(namespace, "train", ended(), spec={"restartPolicy": "Never"}, phase="Failed")
        usual, allowed = (
            caller(load(direct=True, kubeconfig=plane.kubeconfig, logs=setting))(
                "why", target=f"pod/{namespace.name}/train"
            )
            for setting in (None, "line")
        )
    assert ("ValueError" in usual.answer, PRIVATE in usual.text, PRIVATE in allowed.answer) == (True, False, True)
