"""`notify --dry-run`, `notify --test`, and the list of incidents."""

import json
import re

import pytest

from statusflow import custom_rules, settings
from statusflow.engine.local import for_replay
from statusflow.incidents.index import IncidentIndex
from statusflow.incidents.listing import listed
from statusflow.incidents.policy import IncidentPolicy
from statusflow.ingest.envelopes.decode import decode
from statusflow.model.wire import encode_json
from statusflow.records.filters import Filter
from statusflow.records.read_model import ReadModel
from statusflow.sources.engine_feed import EngineFeed
from tests.notify.stand_ins import TOKEN
from tests.notify.support import Service, failed_job, lose, on_one_node
from tests.support.objects import START
from tests.support.programs import DATA, ROOT, statusflow

BAD_ROLLOUT = DATA / "situations" / "bad-rollout.jsonl"


@pytest.mark.process
def test_a_dry_run_needs_no_secret_and_the_manuals_settings_work(tmp_path):
    manual = (ROOT / "docs/reference/notify.md").read_text()
    (tmp_path / "settings.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    done = statusflow("notify", "--dry-run", BAD_ROLLOUT, "--config", tmp_path / "settings.toml", "-o", "json")
    assert [json.loads(line)["receiver"] for line in done.stdout.splitlines()] == ["platform-chat"]


@pytest.mark.process
def test_a_dry_run_says_when_all_is_quiet_and_names_bad_input():
    done = statusflow(
        "notify", "--dry-run", DATA / "situations" / "quiet-drain.jsonl", "-", input="junk\n", check=False
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert re.fullmatch(r"<stdin>:1: .*\nNobody would have been told anything.\n", done.stderr)


@pytest.mark.process
@pytest.mark.parametrize("arguments", [["--dry-run"], [BAD_ROLLOUT], ["--test"], []])
def test_a_wrong_call(arguments):
    assert statusflow("notify", *arguments, check=False).returncode == 2


@pytest.mark.process
def test_a_test_reaches_each_receiver_and_names_the_one_that_fails(services, tmp_path):
    services.faults["slack"] = [(404, {})]
    env = services.configured(tmp_path, "slack", "apprise", "pagerduty", "webhook", "alertmanager")
    done = statusflow("notify", "--test", "--log-level", "debug", env=env, check=False)
    assert done.returncode == 1
    assert done.stdout == "slack: failed: HTTP 404\napprise: sent\npagerduty: sent\nwebhook: sent\nalertmanager: sent\n"
    assert [event["event_action"] for event in services.taken["pagerduty"]] == ["trigger", "resolve"]
    assert TOKEN not in done.stderr


def test_the_list_has_what_does_not_serve_first_and_says_what_is_held(story):
    (node, services), serving = on_one_node(story), Service(story, count=2)
    Service(story, "fine"), failed_job(story), failed_job(story, "gone").delete(), story.node("idle").ready("Unknown")
    story.wait(100), lose(node, services), story.wait(100), serving.crash()
    loaded, model = settings.load(), ReadModel()
    engine = for_replay(loaded.policy(), custom_rules.load([]), "default")
    for event in story.events:
        engine.receive(decode(encode_json(event)))
    EngineFeed(engine, model).catch_up()

    def titles(**wanted):
        found = listed(IncidentIndex(model, IncidentPolicy.of(loaded)), Filter(**wanted), START + 210)
        return [(one.described().value.title, one.is_held) for one in found]

    assert titles() == [
        ("gpu-7 is NotReady: 30 workloads of 3 teams", False),
        ("Deployment ml/web is Degraded, still serving", True),
        ("Job ml/train has Failed", False),
        ("Node idle is Degraded", False),
    ]
    assert titles(namespace=["ns0"], label=["team=ads"]) == [("gpu-7 is NotReady: 2 workloads of team ads", False)]


@pytest.mark.process
def test_a_node_that_rebooted_unmarked_is_not_said_to_be_not_ready():
    told = statusflow("notify", "--dry-run", DATA / "real" / "quick-reboot-job.jsonl").stdout
    assert "Warning: gpu-1 was rebooted: 1 workload" in told
