"""The worked examples, in `replay` and through Kafka, and the documentation's commands as they are printed."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.custom_rules.support import EXAMPLES, HEALTHY, MISBEHAVING, blamed, widget
from tests.support.objects import deployment
from tests.support.programs import ROOT, environment, statusflow

RECORDING = EXAMPLES / "rules" / "recording.jsonl"
MANUAL = (ROOT / "docs/reference/rules.md").read_text()
STATUSES = {"lua": ("Progressing", "Healthy"), "cel": ("Progressing", "Healthy"), "plugin": ("Building", "Serving")}


@pytest.fixture(scope="module")
def with_plugin(tmp_path_factory):
    """The environment of a Python in which pip has installed the example."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLES / "plugin", folder / "source")
    options = ["--quiet", "--disable-pip-version-check", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "--target", folder / "site", source], check=True)
    return {"PYTHONPATH": str(folder / "site")}


@pytest.mark.parametrize("form", STATUSES)
def test_each_form_gives_a_status_and_blames_the_pod_in_replay_and_through_kafka(form, pipeline, with_plugin):
    env = with_plugin if form == "plugin" else {"STATUSFLOW_RULES": str(EXAMPLES / "rules" / form)}

    def story(changes):
        return [(data["status"], data["health"], blamed(data)) for data in (change["data"] for change in changes)]

    building, serving = STATUSES[form]
    expected = [
        (building, "Progressing", []),
        (serving, "Healthy", []),
        (serving, "Degraded", [("docs-0", "OOMKilled")]),
    ]
    replayed = statusflow("replay", RECORDING, "--output", "changes", env=env)
    assert story(map(json.loads, replayed.stdout.splitlines())) == expected

    # One partition keeps the Pod's events in their place among the root's.
    env = env | {"STATUSFLOW_PARTITIONS": "1"}
    pipeline.run("feed", RECORDING, env=env)
    pipeline.worker(env=env)
    pipeline.drain()
    assert story(pipeline.changes()) == expected


def test_a_worker_outlasts_every_bad_script_and_a_relist_applies_the_repair(pipeline, folder):
    def health():
        pipeline.feed(events)
        worker = pipeline.worker("--rules", folder.path)
        pipeline.drain()
        assert worker.stop() == 0
        return {record["resource"]["name"]: record["reason"] for record in pipeline.current().values()}

    for kind, (script, _) in MISBEHAVING.items():
        folder.lua(script, f"example.com/{kind}")
    folder.lua(HEALTHY)
    events = [*(widget(kind, kind) for kind in MISBEHAVING), widget(), deployment()]
    others = {"w": "Healthy", "web": "Available"}
    assert health() == dict.fromkeys(MISBEHAVING, "ScriptError") | others

    for kind in MISBEHAVING:
        folder.lua(HEALTHY, f"example.com/{kind}")
    assert health() == dict.fromkeys(MISBEHAVING, "Healthy") | others
    assert len(pipeline.changes()) == 2 * len(MISBEHAVING) + len(others)


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)


@pytest.mark.process
def test_the_manual_shows_what_its_commands_print(with_plugin):
    steps = [step.split("\n", 1) for block in blocks("console") for step in re.split(r"^\$ ", block, flags=re.M)[1:]]
    assert len(steps) >= 6
    env = {}
    for command, printed in steps:
        if command == "pip install ../plugin":
            env = with_plugin
            continue
        done = statusflow(*shlex.split(command)[1:], env=env, cwd=EXAMPLES / "rules", check=False)
        assert (done.stdout + done.stderr).split() == printed.split(), command


@pytest.mark.process
def test_the_manual_shows_the_examples_as_they_are(with_plugin):
    assert (EXAMPLES / "rules/lua/example.com/VectorIndex/health.lua").read_text() in blocks("lua")
    assert (EXAMPLES / "rules/cel/vector-index.yaml").read_text() in blocks("yaml")
    plugin, test = blocks("python")
    assert plugin == (EXAMPLES / "plugin/vector_index_plugin.py").read_text()
    program = f"{test}\ntest_a_crashing_shard_is_blamed()"
    subprocess.run([sys.executable, "-c", program], cwd=EXAMPLES / "rules", env=environment(), check=True)
