"""What the commands show, and how they fail."""

import json
import os
import pty
import re
import signal
import socket
import subprocess
import sys

import pytest

from statusflow.kafka.broker import free_ports
from tests.support.cases import STORIES, json_lines
from tests.support.objects import deployment, event, pod
from tests.support.programs import STATUSFLOW, environment, statusflow

pytestmark = pytest.mark.process

HOSTILE = "\x1b[2J\x1b]0;owned\x07\x9b31m\u202e[bold red]x\nforged line"


def on_terminal(*arguments, env=None):
    """What a terminal of 100 columns is sent."""
    ours, theirs = pty.openpty()
    env = environment({"COLUMNS": "100", "TERM": "xterm"} | (env or {}))
    with subprocess.Popen([*STATUSFLOW, *map(str, arguments)], stdout=theirs, env=env):
        os.close(theirs)
        sent = b""
        while chunk := read(ours):
            sent += chunk
    return sent.decode()


def read(terminal):
    try:
        return os.read(terminal, 65536)
    except OSError:  # how Linux says that the other end is closed
        return b""


def without_colours(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text).replace("\r\n", "\n")


def assert_harmless(text):
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|\nforged", text)
    assert "[bold red]x" in text.replace("\n", " ") or "[bold" in text


def test_get_why_and_tail(pipeline):
    pipeline.worker()
    tail = pipeline.start("tail", "-o", "changes")
    tail.wait_until(lambda: "Following" in tail.stderr, "the start")
    pipeline.run("feed", *STORIES)
    pipeline.feed([deployment(), pod(waiting="ErrImagePull", message=HOSTILE), deployment(namespace="other", uid="2")])
    pipeline.drain()

    table = pipeline.run("get").stdout
    assert table.splitlines()[1].split()[:3] == ["Failed", "Job", "etl/embed-corpus"]
    assert "nightly-eval" not in table
    assert "nightly-eval" in pipeline.run("get", "jobs", "nightly-eval", "-A", "--all").stdout
    found = json_lines(pipeline.run("get", "isvc", "--health", "healthy", "-o", "current").stdout)
    assert [record["resource"]["name"] for record in found] == ["fraud"]

    why = pipeline.run("why", "Job/embed-corpus").stdout
    assert all(word in why for word in ("OOMKilled", "exit code 137", "BackoffLimitExceeded", "Progressing"))
    assert json.loads(pipeline.run("why", "deploy/tensorboard", "-o", "json").stdout)["status"] == "Healthy"
    for target, code, mention in (
        ("deploy/web", 2, "--namespace"),
        ("job/nope", 1, "no root"),
        ("web", 2, "KIND/NAME"),
    ):
        done = pipeline.run("why", target, check=False)
        assert (done.returncode, mention in done.stderr) == (code, True)

    for command in (("get",), ("why", "deploy/ml/web")):
        assert_harmless(pipeline.run(*command).stdout)
        assert_harmless(shown := without_colours(on_terminal(*command, env=pipeline.env)))
        assert max(map(len, shown.splitlines())) <= 100

    first = pipeline.records("changes")[0]
    pipeline.produce([first.value()], "changes", key=first.key(), partition=first.partition())
    pipeline.feed([deployment("last")])
    pipeline.drain()
    tail.wait_until(lambda: tail.stdout.count("\n") >= len(pipeline.changes()), "every change")
    assert tail.stop(signal.SIGINT) == 0
    assert sorted(change["id"] for change in json_lines(tail.stdout)) == sorted(
        change["id"] for change in pipeline.changes()
    )


@pytest.mark.parametrize("output", ["table", "changes", "current"])
def test_text_from_a_cluster_cannot_drive_the_terminal(tmp_path, output):
    (path := tmp_path / "events").write_text(json.dumps(pod(HOSTILE, of=None, waiting="ErrImagePull", message=HOSTILE)))

    assert_harmless(piped := statusflow("replay", path, "-o", output).stdout)
    assert_harmless(without_colours(on_terminal("replay", path, "-o", output)))
    if output == "current":
        assert json.loads(piped)["message"] == HOSTILE


def test_replay_hides_healthy_plumbing_from_its_lines_unless_asked():
    events = json.dumps(event("v1", "Service", "front")) + json.dumps(deployment())
    brief, whole = (statusflow("replay", "-", *flags, input=events) for flags in ((), ("--all",)))

    assert ("ml/front" in brief.stdout, "ml/web" in brief.stdout, brief.stderr[:15]) == (False, True, "1 change hidden")
    assert ("ml/front" in whole.stdout, whole.stderr) == (True, "")


def test_feed_reports_what_it_could_not_send_and_sends_the_rest(pipeline):
    pipeline.create("events", max_message_bytes=20_000)
    lines = [json.dumps(deployment("big", labels={"x": "x" * 30_000})), "junk", *[json.dumps(deployment())] * 200]

    done = pipeline.run("feed", "-", input="\n".join(lines), check=False)

    assert done.returncode == 1
    assert re.match(
        r"<stdin>:1: the event has \d+ bytes.*\n<stdin>:2: not JSON.*\n200 sent .* 2 rejected\n", done.stderr
    )
    assert [record.key() for record in pipeline.records("events")] == [b"default"] * 200


@pytest.mark.parametrize("command", ["run", "feed -", "tail", "get", "why a/b", "topics", "serve"])
def test_an_unreachable_broker_is_one_line(command):
    done = statusflow(*command.split(), "-b", f"127.0.0.1:{free_ports(1)[0]}", check=False)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert "connection refused" in done.stderr


def test_a_silent_broker_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        done = statusflow("get", "-b", f"127.0.0.1:{silent.getsockname()[1]}", check=False)
    assert (done.returncode, done.stderr.endswith("no answer within 8 s\n")) == (1, True)


def test_a_reader_creates_no_topic(pipeline):
    assert "does not exist" in pipeline.run("get", check=False).stderr
    assert pipeline.topic("current") not in pipeline.admin.list_topics(timeout=30).topics


@pytest.mark.parametrize(
    "arguments", ["replay no-such-file", "replay .", "replay - --output xml", "replay - --stuck-after soon"]
)
def test_a_wrong_call_exits_with_2(arguments):
    assert statusflow(*arguments.split(), check=False).returncode == 2


@pytest.mark.parametrize("arguments", [["--help"], ["replay", STORIES[0]]])
def test_help_and_replay_import_nothing_heavy(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *STATUSFLOW[1:], *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"faust", "aiokafka", "aiohttp", "kubernetes_asyncio", "lupa", "yaml"}
