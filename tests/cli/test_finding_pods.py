"""A Pod or a Node leads to its root, however many Pods of that root fail and however briefly."""

import json
from contextlib import closing

import pytest

from statusflow.cli import render
from statusflow.cli.answers import get, why
from statusflow.cli.reading import RootReader
from statusflow.history.storage.database import Database
from statusflow.records.selection import RootSelection
from statusflow.settings import Settings
from tests.diagnosis.story import Story, agents
from tests.history.support import keep
from tests.support.objects import START

EVERYTHING = RootSelection(None, None, None, None)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    story, place = Story(), str(tmp_path_factory.mktemp("finding") / "history.db")
    agent, (_, _, (server,)) = story.add("DaemonSet", "agent", status=agents(200, 0)), story.service()
    for number in range(200):
        story.pod(f"agent-{number}", agent, f"gpu-{number}").pending("ErrImagePull")
    _, ranks = story.training(40)
    story.wait(1000), server.restart(137, "OOMKilled")
    for number, rank in enumerate(ranks):
        story.node(f"node-{number + 1}", "Unknown") if number else rank.set()
    story.wait(4000)
    with closing(Database.open(place, create=True)) as database:
        keep(database, story.events)
    return place


@pytest.fixture
def ask(history, capsys):
    def ask(target=None, *, at=1100, as_json=False, **filters):
        reader = RootReader(Settings(log_level="WARNING"), START + at, history, for_a_terminal=False)
        if target:
            render.print_answer(why.answer(reader, target, None, None))
        else:
            render.print_answer(get.answer(reader, EVERYTHING, filters, everything=False, as_json=as_json))
        return capsys.readouterr().out

    return ask


@pytest.fixture
def names(ask):
    return lambda **more: [json.loads(line)["resource"]["name"] for line in ask(as_json=True, **more).splitlines()]


@pytest.mark.parametrize(
    "filters", [{"node": ["gpu-199"]}, *({"q": q} for q in ("gpu-199", "node/gpu-199", "agent-199", "pod/agent-199"))]
)
def test_a_filter_finds_a_pod_past_the_first_ten_causes(names, filters):
    assert names(**filters) == ["agent"]


def test_why_finds_a_pod_and_a_node_past_the_first_ten_causes(ask):
    assert ask("pod/agent-199").startswith(
        "Pod agent-199 has the cause ImagePullFailed on Node gpu-199, which is not among the first 10 of DaemonSet"
    )
    assert "1 workload with another cause on it" in (answer := ask("node/gpu-199"))
    assert "Pod agent-199: ImagePullFailed" in answer
    assert "It took down 1 workload" in (answer := ask("node/node-9"))
    assert "Pod rank-8: NodeNotReady" in answer


def test_a_crash_marks_a_healthy_root_for_an_hour(ask, names):
    assert "(crashed recently) Pod web-0 [app] on node-1: OOMKilled: exit code 137" in ask(crashed=True)
    assert names(crashed=True) == names(q="OOMKilled") == names(q="crashed", at=4599) == ["web"]
    assert "web" not in names(crashed=False)
    assert names(crashed=True, at=999) == names(crashed=True, at=4600) == names(q="OOMKilled", at=4600) == []

    answer = ask("deploy/web")
    assert answer.startswith("Deployment ml/web is Healthy, crashed recently\n")
    assert "Crash:   Pod web-0 [app] on node-1: OOMKilled: exit code 137, at 2026-03-02T09:16:40Z" in answer


def test_the_history_is_closed_after_each_question(ask, monkeypatch):
    opened, closed, open_, close = [], [], Database.open, Database.close
    monkeypatch.setattr(Database, "open", lambda place: opened.append(open_(place)) or opened[-1])
    monkeypatch.setattr(Database, "close", lambda database: closed.append(database) or close(database))
    ask("deploy/web")
    assert opened
    assert closed == opened
