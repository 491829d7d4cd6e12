"""A message's `Next` command, as a shell reads it once it has been copied."""

import asyncio
import html
import re
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statusflow.notify import escaping, formatting
from statusflow.notify.formatting import MessageText
from tests.notify.receivers.test_receivers import HOSTILE, make, texts
from tests.notify.support import Service, notices

NODE = "ip-10-0-2-21.ec2.internal"
NAMES = [
    NODE,
    "www.example.com",
    "system:node:a.b",
    ".".join(84 * ["ab"]),
    "arn:aws:eks:us-east-1:123456789012:cluster/prod",
    "gke_my-project_europe-west4-a_ml",
    "kubernetes-admin@cluster.local",
    "jo@example.com@prod.eu-west-1.eksctl.io",
    "ml/api-example-com:6443/IAM#jo@example.com",
    "https://k8s.example.com:6443",
    "Zürich prod (old)",
]
ACTS = re.compile(r"[<*`~|\\\]]|[@#]\w|://|www\.|\w\.[a-z]{2}|:\w+:|\b_|_\b")


def message(*words, cause="OOMKilled"):
    return MessageText("title", {"Cause": cause, "Next": shlex.join(words)}, ["one", "two"], None)


def read_by_a_shell(command):
    script = f"printf '%s\\n' {command}"
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout.splitlines()


@pytest.mark.process
@pytest.mark.parametrize("with_hosts", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_a_shell_reads_the_same_words(name, with_hosts):
    words = ["kubectl", "--context", name, "describe", "node", name]
    command = escaping.facts(message(*words), with_hosts=with_hosts)["Next"]
    assert read_by_a_shell(command) == words
    assert not re.search(r"[@#]\w|://|www\.", command)
    assert not (with_hosts and ACTS.search(command))


def test_an_ordinary_command_is_left_as_it_is():
    plain = message("kubectl", "--context", "gke_a_b_c", "logs", "-n", "ml", "web-0", "--previous")
    assert escaping.facts(plain, with_hosts=True) == plain.facts


@given(st.lists(st.sampled_from([*"@#:/._ '\"\\$<*`~|[]()\n;", "www", "here", "com"]), min_size=1).map("".join))
def test_any_name_is_kept_and_cannot_act_or_else_the_command_is_left_out(name):
    if command := escaping.facts(message("kubectl", name), with_hosts=True).get("Next"):
        assert shlex.split(command) == ["kubectl", name]
        assert not ACTS.search(command)


@pytest.mark.parametrize("command", [shlex.join(["kubectl", HOSTILE]), "kubectl 'cut", "kubectl cu…", "n" * 2000])
def test_a_command_that_cannot_be_kept_is_left_out(command):
    assert escaping.body(MessageText("title", {"Cause": "x", "Next": command}, [], None)) == "Cause: x"


def test_slacks_blocks_show_a_dotted_name_unchanged(story, services, monkeypatch):
    web = Service(story)
    story.wait(100), web.crash(), story.wait(100)
    ((_, notice),) = notices(story.events)
    monkeypatch.setattr(formatting, "of_alert", lambda *_, **__: message("kubectl", "describe", "cache.ml.acme.io"))
    asyncio.run(make("slack", services).send(notice, ()))
    (sent,) = services.taken["slack"]
    assert "Next: kubectl describe cache.ml.acme.io" in sent["blocks"][1]["text"]["text"]


def test_shortening_keeps_the_whole_command_or_none_of_it():
    long, line = message("kubectl", "describe", "node", NODE, cause="x" * 200), f"Next: kubectl describe node {NODE}"
    for room in range(1, 300):
        text = escaping.body(long, room=room)
        assert len(text) <= room
        assert [one for one in text.splitlines() if one.startswith("N")] == ([line] if room >= 108 else [])


@pytest.mark.process
@pytest.mark.parametrize(("type", "copies"), [("slack", 2), ("apprise", 1), ("pagerduty", 1), ("alertmanager", 2)])
def test_each_receiver_is_sent_a_command_that_works(story, services, monkeypatch, type, copies):
    web = Service(story)
    story.wait(100), web.crash(), story.wait(100)
    ((_, notice),) = notices(story.events)
    words = ["kubectl", "--context", "jo@arn:aws:eks:eu-west-1:1:cluster/a_b", "describe", "node", NODE]
    monkeypatch.setattr(formatting, "of_alert", lambda *_, **__: message(*words, cause="x" * 5000))
    asyncio.run(make(type, services).send(notice, ()))

    found = re.findall(r"kubectl.*", html.unescape("\n".join(texts(services.taken[type]))))
    assert list(map(read_by_a_shell, found)) == copies * [words]
